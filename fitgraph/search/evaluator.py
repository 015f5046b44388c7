"""Fits a candidate once for each training set, and lets every study that wants it read the fits."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache
from math import ceil
from typing import Any, Protocol

from cachetools import LRUCache

from ..core.arrays import Array
from ..families.spaces.space import Candidate
from ..fitting.runners import Runner
from ..fitting.schedule import Part
from ..fitting.workspace import Job, OutOfTime, Predicted, Workspace
from .reading import Deadline, Reading
from .screening import Hurdle
from .trial import Trial, Validator, training_sets

_RECENT_BYTES = 150 * 2**20
_SLOW_SECONDS = 1.0  # a fit that takes longer gets a checkpoint of its own
_QUEUED_FITS = 2  # for each worker
_OVERLAPPED_CELLS = 10**8  # held by the open fits of one candidate

Order = tuple[Candidate, Sequence[Validator]]
Hurdles = Callable[[Candidate, Validator], Hurdle | None]


class Store(Protocol):
    """Finished work, kept across runs."""

    def get(self, key: str) -> Any: ...

    def __setitem__(self, key: str, value: Any) -> None: ...


class Evaluator:
    def __init__(self, runner: Runner, store: Store | None, cells: int) -> None:
        self.runner, self.store, self.cells = runner, store, cells
        self.fits = 0
        self._lock = threading.Lock()
        self._recent: Any = LRUCache(_RECENT_BYTES, lambda predictions: predictions.nbytes)

    def run(
        self, orders: Iterable[Order], deadline: Deadline, fits_each: int, hurdles: Hurdles = lambda *_: None
    ) -> Iterator[tuple[Order, list[Trial] | None]]:
        """Each order's trials, in order; None where time ran out first."""
        if self.runner.workers == 1:
            yield from ((order, self._trials(*order, deadline, hurdles)) for order in orders)
            return
        # Enough candidates at once to keep the workers busy, and no more: their predictions are large.
        window = ceil(_QUEUED_FITS * self.runner.workers / fits_each)
        if self.cells * fits_each < _OVERLAPPED_CELLS:
            window += 1
        pending: deque[tuple[Order, Future[list[Trial] | None]]] = deque()
        pool = ThreadPoolExecutor(window, "fitgraph-score")
        try:
            for order in orders:
                if order[0].python_bound and self.runner.is_warming_up and not pending:
                    yield order, self._trials(*order, deadline, hurdles)  # a second thread would only slow it down
                    continue
                pending.append((order, pool.submit(self._trials, *order, deadline, hurdles)))
                if len(running := [future for _, future in pending if not future.done()]) >= window:
                    futures.wait(running, return_when=futures.FIRST_COMPLETED)
                while pending and pending[0][1].done():
                    yield pending[0][0], pending.popleft()[1].result()
            yield from ((order, future.result()) for order, future in pending)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _trials(
        self, candidate: Candidate, validators: Sequence[Validator], deadline: Deadline, hurdles: Hurdles
    ) -> list[Trial] | None:
        key = repr((candidate.key, [validator.label for validator in validators]))
        if self.store and (stored := self.store.get(key)):
            return [replace(trial, candidate=candidate) for trial in stored]
        try:
            trials = self._evaluate(candidate, validators, deadline, hurdles)
        except OutOfTime:
            return None
        finally:
            for rows in training_sets(validators) if candidate.stops_early else ():
                self.runner.submit(rows, Workspace.forget, (candidate.key, rows))
        # A failure may be the doing of whatever stopped the run, such as Ctrl-C reaching an estimator's own processes.
        if self.store and not any(trial.error for trial in trials):
            self.store[key] = [replace(trial, candidate=None) for trial in trials]  # type: ignore[arg-type]
        return trials

    def _evaluate(
        self, candidate: Candidate, validators: Sequence[Validator], deadline: Deadline, hurdles: Hurdles
    ) -> list[Trial]:
        reading = Reading(candidate, self.start, deadline)
        screened = {validator: hurdle for validator in validators if (hurdle := hurdles(candidate, validator))}
        first_looks = reading.trials([hurdle.validator for hurdle in screened.values()])
        trials = {
            validator: trial.pruned()
            for (validator, hurdle), trial in zip(screened.items(), first_looks)
            if hurdle.prunes(trial)
        }
        survivors = [validator for validator in validators if validator not in trials]
        trials |= zip(survivors, reading.trials(survivors))
        return [trials[validator] for validator in validators]

    def start(self, job: Job, points: int) -> Callable[[], Predicted]:
        """Starts one fit, unless its predictions are known."""
        with self._lock:
            known = self._recent.get(job.key)
        if known is None and self.store:
            known = self.store.get(repr(job.key))
        if known is not None and len(known) >= points:
            return lambda: Predicted(known, 0.0, 0)
        wait = self.runner.submit(job.training_set.key, Workspace.predict, job, points)

        def finish() -> Predicted:
            predicted = wait()
            with self._lock, suppress(ValueError):  # too large to keep
                self.fits += predicted.fits
                self._recent[job.key] = predicted.predictions
            if self.store and predicted.seconds > _SLOW_SECONDS:
                self.store[repr(job.key)] = predicted.predictions
            return predicted

        return finish

    def predictions(self, candidate: Candidate, part: Part, point: int) -> Callable[[], Array]:
        points = point + 1 if candidate.stops_early else len(candidate.points)
        waits = [self.start(Job(candidate, part.training_set), points)]
        # The rest of the path is let go once this point is read.
        return cache(lambda: waits.pop()().predictions[point, part.scored].copy())
