"""Runs jobs against a workspace, on this machine's threads or on a Dask cluster."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

from .cluster import open_cluster
from .threads import one_openmp_thread, quiet_single_threads
from .workspace import Job, Workspace

T = TypeVar("T")


class Runner(Protocol):
    workers: int

    def submit(self, place: str, work: Callable[..., T], *args: Any) -> Callable[[], T]:
        """Starts `work(workspace, *args)`, and returns what waits for it. Like places share caches."""


class _Threads:
    def __init__(self, workspace: Workspace, pool: ThreadPoolExecutor, workers: int) -> None:
        self.workspace, self.pool, self.workers = workspace, pool, workers
        self.one_at_a_time = threading.Lock()
        self.cores = threading.Semaphore(workers)  # a fit outside the pool takes one too

    def submit(self, place: str, work: Callable[..., T], *args: Any) -> Callable[[], T]:
        def on_a_core() -> T:
            with self.cores:
                return work(self.workspace, *args)

        if isinstance(args[0], Job) and self._needs_the_pool(args[0]):
            return self.pool.submit(on_a_core).result
        future: Future[T] = Future()
        with self.one_at_a_time:
            try:
                future.set_result(on_a_core())
            except Exception as error:
                future.set_exception(error)
        return future.result

    def _needs_the_pool(self, job: Job) -> bool:
        # Ctrl-C lands in the calling thread, where some estimators catch it and pass off a half-trained model.
        if job.candidate.family.estimator is not None:
            return True
        return self.workers > 1 and not job.candidate.python_bound


@contextmanager
def open_runner(workspace: Workspace, jobs: int, dask: str | None) -> Iterator[Runner]:
    with quiet_single_threads():
        if dask:
            with open_cluster(workspace, dask) as cluster:
                yield cluster
            return
        pool = ThreadPoolExecutor(jobs, "fitgraph-fit", one_openmp_thread)
        try:
            yield _Threads(workspace, pool, jobs)
        finally:
            workspace.stopping.set()
            pool.shutdown(wait=False, cancel_futures=True)
