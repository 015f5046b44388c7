"""Holds the numerical libraries to one thread each."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def thread_pools() -> Any:
    return ThreadpoolController()


@contextmanager
def quiet_single_threads() -> Iterator[None]:
    """Fits run side by side, so each gets one BLAS thread; that also fixes the order of their sums."""
    with thread_pools().limit(limits=1), warnings.catch_warnings(action="ignore"):
        yield


def one_openmp_thread() -> None:
    thread_pools().limit(limits=1, user_api="openmp")  # this limit is per thread
