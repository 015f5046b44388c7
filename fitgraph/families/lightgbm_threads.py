"""LightGBM's settings for threads and logging, which it keeps outside any one model."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

_THREAD, _LOCK = threading.local(), threading.Lock()
_outer_limits: list[int] = []  # one for each fit under way; the first is the user's own


@contextmanager
def one_quiet_thread() -> Iterator[None]:
    """Holds LightGBM to one thread, whatever other calls in this process ask for meanwhile.

    Any call resets the count for all models. Linear leaves size their buffers once, and crash if it then grows.
    """
    import lightgbm
    from lightgbm.basic import _LIB  # type: ignore[attr-defined]  # its documented C interface

    with _LOCK:
        _LIB.LGBM_GetMaxThreads(ctypes.byref(limit := ctypes.c_int()))
        _outer_limits.append(limit.value)
        _LIB.LGBM_SetMaxThreads(1)
    try:
        # The log level is per thread, and only parsing parameters sets it. A fit may move between threads.
        if not hasattr(_THREAD, "is_quiet"):
            _THREAD.is_quiet = bool(lightgbm.Dataset(np.zeros((1, 1)), params={"verbosity": -1}).construct())
        yield
    finally:
        with _LOCK:
            _LIB.LGBM_SetMaxThreads(_outer_limits.pop())
