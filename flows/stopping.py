"""Ctrl-C and SIGTERM."""

import signal
import threading
from types import FrameType

# A library may swallow the interrupt, or turn it into an error of its own. This still tells.
requested = threading.Event()


def _interrupt(number: int, frame: FrameType | None) -> None:
    requested.set()
    raise KeyboardInterrupt


def listen() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)


def stop_if_requested() -> None:
    if requested.is_set():
        raise KeyboardInterrupt
