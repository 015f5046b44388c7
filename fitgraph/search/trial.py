"""One candidate's scores in one study."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..families.spaces.space import Candidate
from ..fitting.schedule import Part
from ..model.decision import Decision, calibrate
from ..planning.problem import Problem, truth_of
from ..scoring.intervals import standard_error
from ..scoring.measured import Truth
from ..scoring.scorer import Scorer
from ..scoring.temperature import inverse_temperature
from ..splits.schemes import Study

_LEAST_STEPS = 30  # rounds or epochs; before that a fit may only be slow to start
_PROGRESS = 0.9995
_SOUND_PROBABILITIES = 1.02  # times the least log loss on a path
_SMOOTH_ROWS, _SLOW_ROWS = 1000, 20_000


@dataclass
class Trial:
    candidate: Candidate
    number: int = 0
    error: str | None = None
    seconds: float = 0.0
    validation: Array = field(default_factory=lambda: np.empty(0))  # for each point read; NaN if it failed
    train: Array = field(default_factory=lambda: np.empty(0))
    spread: Array | None = None  # standard errors of `validation`
    decision: Decision = field(default_factory=Decision)
    calibration: Array | None = None  # on the log-odds of a class, or on a number fitted through a log link
    best: int = 0
    was_cut: bool = False  # the time limit ended its path while it was still improving
    loss: float = np.inf  # at the best point
    predictions: Array | None = None  # pooled, at the best point; dropped once the trial is outclassed
    outer: Array | None = None  # for the outer fold, at the best point, where a shared fit gave them
    screening: Array | None = None  # a pruned trial has only these scores, on one split

    @property
    def is_scored(self) -> bool:
        """Neither failed nor pruned."""
        return len(self.validation) > 0

    def pruned(self) -> Trial:
        """What is kept of a trial on a screening split."""
        return Trial(self.candidate, seconds=self.seconds, best=self.best, screening=self.validation)

    @property
    def score(self) -> float:
        return float(self.validation[self.best])


@dataclass(eq=False)
class Validator:
    """Scores fits for one study, on that study's rows alone."""

    problem: Problem
    study: Study
    parts: list[Part]
    label: str  # unique within a run
    outer: Part | None = None

    @property
    def scorer(self) -> Scorer:
        return self.problem.scorer

    @cached_property
    def truth(self) -> Truth:
        return truth_of(self.problem, [part.training_set.evaluated[part.scored] for part in self.parts])

    @cached_property
    def _training_truth(self) -> Truth:
        return truth_of(self.problem, [part.training_set.evaluated[part.trained] for part in self.parts], False)

    def pooled(self, fitted: dict[str, Array], points: Any, trained: bool = False) -> Array:
        pieces = [fitted[p.training_set.key][points, p.trained if trained else p.scored] for p in self.parts]
        return np.concatenate(pieces, axis=1)

    def points_wanted(self, candidate: Candidate, fitted: dict[str, Array], read: int) -> int:
        """How far along the path this study reads, going by the `read` points that it has seen."""
        total = len(candidate.points)
        if not candidate.stops_early:
            return total
        least = int(np.searchsorted(next(iter(candidate.path.values())), _LEAST_STEPS)) + 1
        if len(self.truth.y) > _SLOW_ROWS:
            least = min(least, read + (4 if read else 1))  # in steps, so that a time limit leaves something
        if not read or read == total:
            return min(total, max(read, least))
        predictions, last_progress = self.pooled(fitted, slice(read)), 0
        if candidate.log_link:
            predictions = calibrate(predictions, self.scorer.smearing(predictions, self.truth), 0)
        # The user's own metric is too slow to be measured again at every step.
        scorers = {one.name: one for one in (self.scorer, self.scorer.smooth) if not one.is_own}
        for scorer in scorers.values():
            losses = scorer.loss(scorer.measure(predictions, scorer.tune(predictions, self.truth), self.truth).value)
            better = np.flatnonzero(losses[1:] < np.fmin.accumulate(losses)[:-1] * _PROGRESS)
            last_progress = max(last_progress, int(better[-1]) + 1 if len(better) else 0)
        # Late on a path, each point costs a third of all before it, and the curve is smooth.
        patience = (candidate.family.patience or 0) - (last_progress >= total // 2 and len(self.truth.y) > _SMOOTH_ROWS)
        return int(min(total, max(read, least, last_progress + 1 + patience)))

    def trial(self, candidate: Candidate, fitted: dict[str, Array], points: int) -> Trial:
        scorer, classes = self.scorer, self.scorer.classes
        predictions, trained = (self.pooled(fitted, slice(points), side) for side in (False, True))
        finite = np.isfinite(predictions.reshape(points, -1).sum(axis=1))
        predictions[~finite] = 0.5
        calibration = None
        if candidate.family.uncalibrated and classes:
            calibration = np.array([inverse_temperature(point, self.truth) for point in predictions])
        if candidate.log_link:
            calibration = scorer.smearing(predictions, self.truth)
        predictions, trained = calibrate(predictions, calibration, classes), calibrate(trained, calibration, classes)
        decision = scorer.tune(predictions, self.truth)
        measured = scorer.measure(predictions, decision, self.truth)
        validation = np.where(finite & np.isfinite(measured.value), measured.value, np.nan)
        if np.isnan(validation).all():
            undefined = "no fold has both classes" if scorer.metric.ranks else "it is undefined for these predictions"
            cause = undefined if finite.any() else "its predictions are not finite"
            return Trial(candidate, error=f"{scorer.name} is NaN: {cause}")
        best = int(np.nanargmin(np.where(self._may_win(predictions, validation), scorer.loss(validation), np.inf)))
        return Trial(
            candidate,
            validation=validation,
            train=scorer.measure(trained, decision, self._training_truth).value,
            spread=None if self.study.outer else standard_error(measured, self.truth),
            decision=decision,
            calibration=calibration,
            best=best,
            loss=float(scorer.loss(validation[best])),
            predictions=predictions[best].copy(),
        )

    def _may_win(self, predictions: Array, validation: Array) -> Array:
        """Which points of a path. The user's cut-off needs probabilities that mean what they say.

        A heavily shrunken model can rank as well as any, but a refit on more rows then moves it across the cut-off.
        """
        is_scored = np.isfinite(validation)
        if not self.scorer.needs_sound_probabilities:
            return np.asarray(is_scored)
        losses = self.scorer.usual.measure(predictions, Decision(), self.truth).value
        return np.asarray(is_scored & (losses <= _SOUND_PROBABILITIES * losses[is_scored].min()))


def training_sets(validators: Iterable[Validator]) -> set[str]:
    """The keys of the row sets on which these studies fit a candidate, once each."""
    return {part.training_set.key for validator in validators for part in validator.parts}
