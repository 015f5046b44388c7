"""Ctrl-C and SIGTERM."""

import os
import signal
import sys
import threading
import time
from types import FrameType

MESSAGE = "fitgraph: stopped."
_GRACE_SECONDS = 25  # an orderly stop takes a few, even on a busy machine

# A library may swallow the interrupt, or turn it into an error of its own. This still tells.
requested = threading.Event()


def _interrupt(number: int, frame: FrameType | None) -> None:
    requested.set()
    raise KeyboardInterrupt


def _exit_if_stuck() -> None:
    """An interrupt can land inside a lock, and leave it held. A run survives a kill, so it is safe to end it so."""
    requested.wait()
    time.sleep(_GRACE_SECONDS)
    os.write(sys.stderr.fileno(), f"{MESSAGE}\n".encode())  # not print, whose lock may be that one
    os._exit(1)


def listen() -> None:
    threading.Thread(target=_exit_if_stuck, daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)


def stop_if_requested() -> None:
    if requested.is_set():
        raise KeyboardInterrupt
