"""Where fits happen: one copy of the data, in this process or on each Dask worker."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import psutil
from cachetools import LRUCache

from ..core.arrays import Array, mean
from ..families.base import Path, Training, Walk
from ..families.spaces.space import Candidate
from ..model.member import Classes, Constant, Member
from ..model.preparation import Preparation, relevance
from ..model.response import Period, Response
from ..model.schema import Inputs, Schema
from .augment import with_function, with_noise
from .schedule import TrainingSet

_PREPARED_BYTES = 400 * 2**20
_OPEN_FITS = 256


class OutOfTime(Exception):
    """The time limit passed."""


class Stopped(CancelledError):
    """The run is being stopped, so whatever is unfinished says nothing about its candidate."""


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
    predictions: Array  # points by watched rows
    seconds: float
    fits: int  # 0 where an earlier fit was read further


@dataclass(frozen=True)
class _Prepared:
    preparation: Preparation | None
    x: Any
    watched: Any
    y: Array
    weights: Array | None
    classes: Classes
    ranking: list[Array] = field(default_factory=list)

    def __sizeof__(self) -> int:
        return int(8 * (self.x.size + self.watched.size)) + 10_000


@dataclass
class _Fit:
    preparation: Preparation | None
    kept: Array | None
    classes: Classes
    path: Path
    deadline: list[float]
    response: Response | None
    lengths_beyond: Array | None  # of the watched rows, past the response's period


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
        fit.deadline[0] = job.deadline
        return fit, False

    def _check_time(self, deadline: float) -> None:
        if self.stopping.is_set():
            raise Stopped
        if time.time() > deadline:
            raise OutOfTime

    def _fit(self, job: Job) -> _Fit:
        family, params, deadline = job.candidate.family, job.candidate.params, [job.deadline]
        data = self._prepare(job.training_set, family.takes_frame)
        x, watched, y, weights, kept = data.x, data.watched, data.y, data.weights, None
        quantities, sources = 0, np.arange(x.shape[1])
        if data.preparation:
            quantities, sources = data.preparation.quantities, data.preparation.sources
        if "features" in params and len(sources):
            kept = np.flatnonzero(np.isin(sources, self._ranking(data, sources)[: params["features"]]))
            x, watched = x.take(kept, axis=1), watched.take(kept, axis=1)
            quantities, sources = int(np.count_nonzero(kept < quantities)), sources[kept]
        if params.get("noise"):
            x = with_noise(x, quantities, params["noise"], self.seed)
            y, weights = np.tile(y, 2), None if weights is None else np.tile(weights, 2)

        classes, response = len(data.classes.present), None
        period = Period.of(x, self._clocks(data, kept)) if job.candidate.bounded else None
        if not classes:
            response = Response.of(y, job.candidate.log_link, period)
            y = response.link(y)
        if classes == 1 or not x.shape[1]:
            shares = np.bincount(y, weights) / len(y) if classes else mean(y, weights)
            constant = Constant(shares if classes > 2 or not classes else shares[-1])
            path: Path = Walk(((constant, None) for _ in job.candidate.points), watched)
        else:
            order, flagged = np.argsort(sources, kind="stable"), sources[quantities:]
            categories = np.intersect1d(flagged, self.schema.sources("category") if data.preparation else [])
            levels = [quantities + np.flatnonzero(flagged == source) for source in categories]
            training = Training(
                x, y, weights, watched, quantities, classes, self.seed, self.quantile, levels, order,
                lambda: self._check_time(deadline[0]), period,
            )  # fmt: skip
            path = family.fit(training, job.candidate.own_params, job.candidate.path)
        lengths_beyond = response.lengths_beyond(watched) if response else None
        return _Fit(data.preparation, kept, data.classes, path, deadline, response, lengths_beyond)

    def _clocks(self, data: _Prepared, kept: Array | None) -> Array:
        """The prepared columns that measure time."""
        assert data.preparation
        clocks = np.flatnonzero(np.isin(data.preparation.varying, self.schema.clocks))
        return clocks if kept is None else np.flatnonzero(np.isin(kept, clocks))

    def _ranking(self, data: _Prepared, sources: Array) -> Array:
        """The table's columns, by how much the target explains of the best of their encodings."""
        if not data.ranking:
            strength = relevance(data.x, data.y, len(data.classes.present), data.weights)
            ranked = sources[np.argsort(-strength, kind="stable")]
            data.ranking.append(ranked[np.sort(np.unique(ranked, return_index=True)[1])])
        return data.ranking[0]

    def _prepare(self, rows: TrainingSet, as_frame: bool) -> _Prepared:
        with self._lock:
            known: _Prepared | None = self._prepared.get((rows.key, as_frame))
        if known:
            return known
        inputs, y, watched = self.inputs.take(rows.train), self.y[rows.train], self.inputs.take(rows.watched)
        weights = None if self.weights is None else self.weights[rows.train]
        if self.function:
            inputs, y, weights = with_function(self.function, self.schema, self.labels, (inputs, y, weights), self.seed)
        weights = None if weights is None else weights / weights.mean()
        classes = Classes(0, np.empty(0, dtype=int), len(y))
        if self.labels is not None:
            present, y = np.unique(y, return_inverse=True)
            classes = Classes(len(self.labels), present, len(y))
        if as_frame:
            prepared = _Prepared(None, inputs.frame, watched.frame, y, weights, classes)
        else:
            preparation = Preparation()
            x = preparation.fit_transform(self.schema, inputs, y, len(classes.present), weights, self.seed)
            watched_x = preparation.transform(watched) if len(watched) else x[:0]
            prepared = _Prepared(preparation, x, watched_x, y, weights, classes)
        with self._lock:
            if prepared.__sizeof__() < _PREPARED_BYTES / 4:
                self._prepared[rows.key, as_frame] = prepared
            else:  # it would be pushed out before its next use, and its fit needs the room
                self._prepared.clear()
                if hasattr(psutil, "heap_trim"):  # not with musl
                    psutil.heap_trim()
        return prepared
