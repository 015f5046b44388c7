"""Runs jobs against a workspace, on this machine's cores or on a Dask cluster."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import Any, Protocol

from .cluster import open_cluster
from .helpers import Helper
from .threads import one_openmp_thread, quiet_single_threads
from .workspace import Job, Workspace

# A helper takes about a second to start, so a run gets none until the fits that could use one come to this long.
_SECONDS_BEFORE_HELPERS = 0.7
_MOST_HELPERS = 14  # a candidate usually has 15 fits
_HELPED_CELLS = 5_000_000  # each helper holds the table; on a larger one, few fits hold the lock
_BACKLOG = 2  # jobs for each helper, so that it has work while this process does one itself


class Runner(Protocol):
    workers: int

    @property
    def is_warming_up(self) -> bool:
        """Whether fits that hold the interpreter's lock have so far been too few to be worth another core."""

    def expect(self, bound_seconds: float) -> None:
        """Tells of fits to come that hold the interpreter's lock, so that there is time to prepare for them."""

    def submit[T](self, place: str, work: Callable[..., T], *args: Any) -> Callable[[], T]:
        """Starts `work(workspace, *args)`, and returns what waits for it. Like places share caches."""


class _Cores:
    def __init__(self, workspace: Workspace, workers: int) -> None:
        self.workspace, self.workers = workspace, workers
        self._pool = ThreadPoolExecutor(workers, "fitgraph-fit", one_openmp_thread)
        self._cores = threading.Semaphore(workers)  # a fit outside the pool takes one too
        self._one_at_a_time, self._choosing = threading.Lock(), threading.Lock()
        self._helpers: list[Helper] = []
        self._homes: dict[tuple[str, str], Helper | None] = {}  # of the fits that may be read further
        self._bound_seconds = 0.0
        is_small = len(workspace.y) * len(workspace.schema.columns) <= _HELPED_CELLS
        # The user's function may not survive the journey.
        self._unstarted = min(workers - 1, _MOST_HELPERS) if is_small and not workspace.function else 0

    def submit[T](self, place: str, work: Callable[..., T], *args: Any) -> Callable[[], T]:
        def on_a_core() -> T:
            with self._cores:
                return work(self.workspace, *args)

        is_fit = isinstance(args[0], Job)
        if is_fit and self._needs_the_pool(args[0]):
            return self._pool.submit(on_a_core).result
        with self._choosing:
            helper = self._helper_for(args[0]) if is_fit else self._homes.pop(args[0], None)
            if helper:
                return helper.submit(work, *args).result
        future: Future[T] = Future()
        with self._one_at_a_time:
            began = time.thread_time()
            try:
                future.set_result(on_a_core())
            except Exception as error:
                future.set_exception(error)
            self._bound_seconds += time.thread_time() - began
        return future.result

    @property
    def is_warming_up(self) -> bool:
        return self._bound_seconds <= _SECONDS_BEFORE_HELPERS

    def expect(self, bound_seconds: float) -> None:
        if bound_seconds > _SECONDS_BEFORE_HELPERS:
            self._bound_seconds += bound_seconds
            with self._choosing:
                self._start_helpers()

    def _start_helpers(self) -> None:
        while self._unstarted and not self.is_warming_up:
            self._unstarted -= 1
            with suppress(OSError):  # where no process may be started, the run is only slower
                self._helpers.append(Helper(self.workspace, self._cores))

    def _needs_the_pool(self, job: Job) -> bool:
        # Ctrl-C lands in the calling thread, where some estimators catch it and pass off a half-trained model.
        if job.candidate.family.estimator is not None:
            return True
        return self.workers > 1 and not job.candidate.python_bound

    def _helper_for(self, job: Job) -> Helper | None:
        """None for this process."""
        if not job.candidate.family.uses_helpers:
            return None
        self._start_helpers()
        if job.key in self._homes:
            return self._homes[job.key]
        free = (helper for helper in self._helpers if helper.is_ready and helper.backlog < _BACKLOG)
        helper = min(free, key=lambda helper: helper.backlog, default=None)
        if job.keep:
            self._homes[job.key] = helper
        return helper

    def close(self) -> None:
        self.workspace.stopping.set()
        self._pool.shutdown(wait=False, cancel_futures=True)
        with self._choosing:
            self._unstarted = 0
        for helper in self._helpers:
            helper.close()


@contextmanager
def open_runner(workspace: Workspace, jobs: int, dask: str | None) -> Iterator[Runner]:
    with quiet_single_threads():
        if dask:
            with open_cluster(workspace, dask) as cluster:
                yield cluster
            return
        with closing(_Cores(workspace, jobs)) as cores:
            yield cores
