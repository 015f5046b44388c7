"""Runs jobs against a workspace: in this thread, on a pool of threads, or on a Dask cluster."""

import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, Protocol, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from ..errors import InputError, ServiceError
from .workspace import Job, Workspace

T = TypeVar("T")


class Runner(Protocol):
    workers: int

    def submit(self, place: str, work: Callable[..., T], *args: Any) -> Callable[[], T]:
        """Starts `work(workspace, *args)`, and returns what waits for it. Like places share caches."""


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


@contextmanager
def quiet_single_threads() -> Iterator[None]:
    """Fits run side by side, so each gets one BLAS thread; that also fixes the order of their sums."""
    with _thread_pools().limit(limits=1), warnings.catch_warnings(action="ignore"):
        yield


def _one_openmp_thread() -> None:
    _thread_pools().limit(limits=1, user_api="openmp")  # this limit is per thread


class _Inline:
    workers = 1

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def submit(self, place: str, work: Callable[..., T], *args: Any) -> Callable[[], T]:
        future: Future[T] = Future()
        try:
            future.set_result(work(self.workspace, *args))
        except Exception as error:
            future.set_exception(error)
        return future.result


class _Threads(_Inline):
    def __init__(self, workspace: Workspace, pool: ThreadPoolExecutor, workers: int) -> None:
        super().__init__(workspace)
        self.pool, self.workers, self.one_at_a_time = pool, workers, threading.Lock()
        self.cores = threading.Semaphore(workers)  # a fit outside the pool takes one too

    def submit(self, place: str, work: Callable[..., T], *args: Any) -> Callable[[], T]:
        def on_a_core() -> T:
            with self.cores:
                return work(self.workspace, *args)

        if isinstance(args[0], Job) and not args[0].candidate.python_bound:
            return self.pool.submit(on_a_core).result
        with self.one_at_a_time, self.cores:
            return super().submit(place, work, *args)


def _on_worker(work: Callable[..., Any], workspace: Workspace, *args: Any) -> tuple[Any, Exception | None]:
    _thread_pools().limit(limits=1)
    try:
        with np.errstate(all="ignore"):
            return work(workspace, *args), None
    except Exception as error:
        return None, error


class _Dask:
    def __init__(self, workspace: Workspace, client: Any) -> None:
        client.wait_for_workers(1, timeout=60)
        threads = client.nthreads()
        self.client, self.addresses, self.workers = client, sorted(threads), sum(threads.values())
        self.workspace = client.scatter(workspace, broadcast=True, hash=False)
        self.places: dict[str, int] = {}

    def submit(self, place: str, work: Callable[..., T], *args: Any) -> Callable[[], T]:
        address = self.addresses[self.places.setdefault(place, len(self.places)) % len(self.addresses)]
        future = self.client.submit(
            _on_worker, work, self.workspace, *args, workers=[address], allow_other_workers=True, pure=False
        )

        def wait() -> T:
            try:
                value, error = future.result()
            except BaseException as failure:
                if isinstance(failure, KeyboardInterrupt | SystemExit):
                    raise
                raise ServiceError(f"The Dask cluster failed: {failure!r}") from failure
            if error:
                raise error
            return value  # type: ignore[no-any-return]

        return wait


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('dask needs the extra of that name: in the checkout, pip install ".[dask]".') from None
    try:
        return Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call,unused-ignore]
    except (OSError, ValueError) as error:
        raise ServiceError(f"No Dask scheduler answers at {address}: {error}.") from None


@contextmanager
def open_runner(workspace: Workspace, jobs: int, dask: str | None) -> Iterator[Runner]:
    with quiet_single_threads():
        if dask:
            with _connect(dask) as client:
                yield _Dask(workspace, client)
        elif jobs == 1:
            yield _Inline(workspace)
        else:
            pool = ThreadPoolExecutor(jobs, "fitgraph-fit", _one_openmp_thread)
            try:
                yield _Threads(workspace, pool, jobs)
            finally:
                workspace.stopping.set()
                pool.shutdown(wait=False, cancel_futures=True)
