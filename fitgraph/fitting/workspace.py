"""Where fits happen: one copy of the data, in this process or on each Dask worker."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, fields
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import psutil
from cachetools import LRUCache

from ..core.arrays import Array, mean
from ..core.errors import InputError, ServiceError
from ..families.base import Path, Training, Walk
from ..families.spaces.modifiers import Matrix, modifiers_in
from ..families.spaces.space import Candidate
from ..model.member import Classes, Constant, Member
from ..model.preparation import Preparation, relevance
from ..model.response import Period, Response
from ..model.schema import Inputs, Schema
from .augment import with_function
from .schedule import TrainingSet

_PREPARED_BYTES = 400 * 2**20
_OPEN_FITS = 256


class OutOfTime(Exception):
    """The time limit passed."""


class Stopped(CancelledError):
    """The run is being stopped, so whatever is unfinished says nothing about its candidate."""


# Any other error in a fit is the candidate's own.
NOT_ITS_FAULT = (OutOfTime, CancelledError, ServiceError, InputError, MemoryError, OSError)


@dataclass(frozen=True)
class Job:
    candidate: Candidate
    training_set: TrainingSet
    deadline: float = np.inf  # on the wall clock, which workers share
    keep: bool = False  # whether the fit may be read further

    @property
    def key(self) -> tuple[str, str]:
        return self.candidate.key, self.training_set.key


@dataclass(frozen=True)
class Predicted:
    predictions: Array  # points by evaluated rows
    seconds: float
    fits: int  # 0 where an earlier fit was read further


@dataclass(frozen=True)
class _Prepared:
    preparation: Preparation | None
    matrix: Matrix
    classes: Classes

    def __sizeof__(self) -> int:
        return int(8 * (self.matrix.x.size + self.matrix.evaluated.size)) + 10_000


@dataclass
class _Deadline:
    """That of the job which is reading a fit. A later job may read the same fit further."""

    at: float


@dataclass
class _Fit:
    preparation: Preparation | None
    kept: Array | None
    classes: Classes
    path: Path
    deadline: _Deadline
    response: Response | None
    lengths_beyond: Array | None  # of the evaluated rows, past the response's period


@dataclass
class Workspace:
    schema: Schema
    inputs: Inputs
    y: Array
    weights: Array | None
    labels: Array | None
    seed: int
    quantile: float | None
    function: Callable[..., Any] | None
    poisson: bool = False

    def __post_init__(self) -> None:
        self.stopping, self._lock = threading.Event(), threading.Lock()
        self._prepared: Any = LRUCache(_PREPARED_BYTES, _Prepared.__sizeof__)
        self._fits: Any = LRUCache(_OPEN_FITS)

    def __reduce__(self) -> tuple[Any, ...]:
        return Workspace, tuple(getattr(self, part.name) for part in fields(self))

    def predict(self, job: Job, points: int) -> Predicted:
        began = time.perf_counter()
        fit, is_new = self._take(job)
        predictions = fit.classes.complete(fit.path.predictions(points))
        if fit.response:
            predictions = fit.response(predictions, fit.lengths_beyond)
        if job.keep:
            with self._lock:
                self._fits[job.key] = fit
        return Predicted(predictions, time.perf_counter() - began, int(is_new))

    def member(self, job: Job, point: int) -> Member:
        fit = self._fit(job)
        return Member(fit.preparation, fit.kept, fit.path.predictor(point), fit.classes, response=fit.response)

    def forget(self, key: tuple[str, str]) -> None:
        with self._lock:
            self._fits.pop(key, None)

    def _take(self, job: Job) -> tuple[_Fit, bool]:
        """Out of the cache, so that no two threads advance one fit, and a broken one is gone."""
        self._check_time(job.deadline)
        with self._lock:
            fit: _Fit | None = self._fits.pop(job.key, None)
        if fit is None:
            return self._fit(job), True
        fit.deadline.at = job.deadline
        return fit, False

    def _check_time(self, deadline: float) -> None:
        if self.stopping.is_set():
            raise Stopped
        if time.time() > deadline:
            raise OutOfTime

    def _fit(self, job: Job) -> _Fit:
        candidate, deadline = job.candidate, _Deadline(job.deadline)
        prepared = self._prepare(job.training_set, candidate.family.takes_frame)
        matrix, classes = prepared.matrix, len(prepared.classes.present)
        for modifier, value in modifiers_in(candidate.params):
            matrix = modifier.apply(matrix, value, self.seed)
        period = Period.of(matrix.x, self._clocks(prepared, matrix.kept)) if candidate.bounded else None
        response = None if classes else Response.of(matrix.y, candidate.log_link, period)
        y = response.link(matrix.y) if response else matrix.y
        if classes == 1 or not matrix.x.shape[1]:
            shares = np.bincount(y, matrix.weights) / len(y) if classes else mean(y, matrix.weights)
            constant = Constant(np.asarray(shares if classes > 2 or not classes else shares[-1]))
            path: Path = Walk(((constant, None) for _ in candidate.points), matrix.evaluated)
        else:
            training = Training(
                x=matrix.x,
                y=y,
                weights=matrix.weights,
                evaluated=matrix.evaluated,
                quantities=matrix.quantities,
                classes=classes,
                seed=self.seed,
                quantile=self.quantile,
                levels=self._level_flags(matrix),
                table_order=np.argsort(matrix.sources, kind="stable"),
                column_names=partial(self._column_names, prepared.preparation, matrix.kept),
                check_time=lambda: self._check_time(deadline.at),
                period=period,
                poisson=self.poisson and not candidate.log_link and bool(y.min() >= 0 and y.any()),
            )
            path = candidate.family.fit(training, candidate.own_params, candidate.path)
        lengths_beyond = response.lengths_beyond(matrix.evaluated) if response else None
        return _Fit(prepared.preparation, matrix.kept, prepared.classes, path, deadline, response, lengths_beyond)

    def _level_flags(self, matrix: Matrix) -> list[Array]:
        """For each category that became flags, their columns."""
        flagged = matrix.sources[matrix.quantities :]
        categories = np.intersect1d(flagged, self.schema.sources("category"))
        return [matrix.quantities + np.flatnonzero(flagged == source) for source in categories]

    def _column_names(self, preparation: Preparation | None, kept: Array | None) -> list[str]:
        names = preparation.names(self.schema) if preparation else self.schema.names
        return names if kept is None else [names[column] for column in kept]

    def _clocks(self, prepared: _Prepared, kept: Array | None) -> Array:
        """The prepared columns that measure time."""
        assert prepared.preparation
        clocks = np.flatnonzero(np.isin(prepared.preparation.varying, self.schema.clocks))
        return clocks if kept is None else np.flatnonzero(np.isin(kept, clocks))

    def _prepare(self, rows: TrainingSet, as_frame: bool) -> _Prepared:
        with self._lock:
            known: _Prepared | None = self._prepared.get((rows.key, as_frame))
        if known:
            return known
        inputs, y, evaluated = self.inputs.take(rows.train), self.y[rows.train], self.inputs.take(rows.evaluated)
        weights = None if self.weights is None else self.weights[rows.train]
        if self.function:
            inputs, y, weights = with_function(self.function, self.schema, self.labels, (inputs, y, weights), self.seed)
        weights = None if weights is None else weights / weights.mean()
        classes = Classes(0, np.empty(0, dtype=int), len(y))
        if self.labels is not None:
            present, y = np.unique(y, return_inverse=True)
            classes = Classes(len(self.labels), present, len(y))
        if as_frame:
            preparation, x, evaluated_x = None, inputs.frame, evaluated.frame
            quantities = len(self.schema.columns)
            sources = np.arange(quantities)
        else:
            preparation = Preparation()
            x = preparation.fit_transform(self.schema, inputs, y, len(classes.present), weights, self.seed)
            evaluated_x = preparation.transform(evaluated) if len(evaluated) else x[:0]
            quantities, sources = preparation.quantities, preparation.sources
        ranking = cache(partial(_ranking, x, y, len(classes.present), weights, sources))
        prepared = _Prepared(preparation, Matrix(x, y, weights, evaluated_x, quantities, sources, ranking), classes)
        with self._lock:
            if prepared.__sizeof__() < _PREPARED_BYTES / 4:
                self._prepared[rows.key, as_frame] = prepared
            else:  # it would be pushed out before its next use, and its fit needs the room
                self._prepared.clear()
                if hasattr(psutil, "heap_trim"):  # not with musl
                    psutil.heap_trim()
        return prepared


def _ranking(x: Any, y: Array, classes: int, weights: Array | None, sources: Array) -> Array:
    """The table's columns, by how much the target explains of the best of their encodings."""
    ranked = sources[np.argsort(-relevance(x, y, classes, weights), kind="stable")]
    return np.asarray(pd.unique(ranked))
