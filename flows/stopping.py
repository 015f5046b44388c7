"""Ctrl-C and SIGTERM."""

import os
import signal
import sys
import threading
import time
from _thread import interrupt_main
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from types import FrameType
from typing import Any

MESSAGE = "fitgraph: stopped."
_GRACE_SECONDS = 25  # an orderly stop takes a few, even on a busy machine
_FINALIZER_SECONDS = 0.05  # for the main thread to leave the finalizer that lost an interrupt

# A library may swallow the interrupt, or turn it into an error of its own. This still tells.
requested = threading.Event()
# Python drops an interrupt that lands in a finalizer or in a weak reference's callback. A queue is safe to use there.
_lost: SimpleQueue[None] = SimpleQueue()


def _interrupt(number: int, frame: FrameType | None) -> None:
    requested.set()
    raise KeyboardInterrupt


def _quiet_once_stopped(report: Callable[[Any], object]) -> Callable[[Any], None]:
    """A stop leaves objects half made and threads without their server. Their errors would only mislead."""

    def hook(error: Any) -> None:
        if not requested.is_set():
            report(error)
        elif error.exc_type is KeyboardInterrupt:
            _lost.put(None)

    return hook


def _see_the_stop_through() -> None:
    requested.wait()
    ends = time.monotonic() + _GRACE_SECONDS
    with suppress(Empty):
        while True:
            _lost.get(timeout=max(0, ends - time.monotonic()))
            time.sleep(_FINALIZER_SECONDS)
            interrupt_main()
    # An interrupt can land inside a lock, and leave it held. A run survives a kill, so it is safe to end it so.
    os.write(sys.stderr.fileno(), f"{MESSAGE}\n".encode())  # not print, whose lock may be that one
    os._exit(1)


def listen() -> None:
    threading.Thread(target=_see_the_stop_through, daemon=True).start()
    sys.unraisablehook = _quiet_once_stopped(sys.unraisablehook)
    threading.excepthook = _quiet_once_stopped(threading.excepthook)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)


def stop_if_requested() -> None:
    if requested.is_set():
        raise KeyboardInterrupt
