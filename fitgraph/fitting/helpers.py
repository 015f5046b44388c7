"""Other processes for the fits that hold the interpreter's lock, which threads cannot run side by side."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.children import start_script
from .workspace import Workspace

_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
_GONE = (OSError, EOFError, ValueError, pickle.PickleError)  # how a dead process shows through its pipes


class Helper:
    """One process, with its own copy of the table. If it dies, its jobs are done in this one."""

    def __init__(self, workspace: Workspace, cores: threading.Semaphore) -> None:
        self._workspace, self._cores = workspace, cores
        self._queue = ThreadPoolExecutor(1, "fitgraph-helper")
        self._jobs: list[Future[Any]] = []
        self.is_ready = False
        environment = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        script = Path(__file__).with_name("helper_process.py")
        self._process = start_script(script, [], environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self._queue.submit(self._hand_over)

    @property
    def backlog(self) -> int:
        return sum(not job.done() for job in self._jobs)

    def submit(self, work: Callable[..., Any], *args: Any) -> Future[Any]:
        future = self._queue.submit(self._run, work, args)
        self._jobs = [*(job for job in self._jobs if not job.done()), future]
        return future

    def _hand_over(self) -> None:
        self._ask(self._workspace)
        self.is_ready = True

    def _run(self, work: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        with self._cores:
            try:
                value, error = self._ask((work, args))
            except _GONE:
                self.is_ready = False
                self._process.kill()
                return work(self._workspace, *args)
        if error:
            raise error
        return value

    def _ask(self, message: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        pickle.dump(message, self._process.stdin, protocol=5)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def close(self) -> None:
        self._queue.shutdown(wait=False, cancel_futures=True)
        with suppress(*_GONE), self._process:
            self._process.kill()
