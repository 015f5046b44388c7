"""What a study chooses from its trials."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import SearchError
from ..core.words import AVERAGE
from ..families.registry import FAMILIES
from ..families.spaces.requests import Request
from ..model.decision import Decision, combine
from ..scoring.intervals import standard_error
from ..scoring.measured import Measured
from .trial import Trial, Validator

_LAGGING = 1.03


@dataclass(frozen=True)
class Pick:
    """One point of one trial."""

    trial: Trial
    point: int
    share: float = 1.0
    temperature: float | None = None  # an inverse one, on top of the trial's own calibration

    @property
    def family(self) -> str:
        return self.trial.candidate.family.name

    @property
    def params(self) -> dict[str, Any]:
        return self.trial.candidate.at(self.point)

    @property
    def calibration(self) -> float | None:
        if self.trial.calibration is None:
            return self.temperature
        return float(self.trial.calibration[self.point]) * (self.temperature or 1)


@dataclass(frozen=True)
class Choice:
    picks: list[Pick]  # more than one for an average
    decision: Decision
    score: float
    temperature: float | None = None  # an inverse one, on the average as a whole

    @classmethod
    def single(cls, trial: Trial, point: int) -> Choice:
        return cls([Pick(trial, point)], trial.decision.at(point), float(trial.validation[point]))

    @property
    def family(self) -> str:
        return self.picks[0].family if len(self.picks) == 1 else AVERAGE

    def combine(self, predictions: Iterable[Array], classes: int) -> Array:
        """From each member's calibrated predictions."""
        return combine(predictions, (pick.share for pick in self.picks), self.temperature, classes)


def lags(loss: float, best: float) -> bool:
    """Whether a family is so far behind the best that little more should be spent on it."""
    return loss > _LAGGING * best


def merit(trial: Trial) -> tuple[float, ...]:
    """Sorts the best trial first and, of equally good ones, the simplest."""
    return (trial.loss, *_complexity(trial, trial.best)) if trial.is_scored else (np.inf,)


def best_trial(trials: list[Trial]) -> Trial:
    if (best := min(trials, key=merit)).error:
        raise SearchError(f"Every candidate failed. The first cause: {best.error}")
    return best


def choose(validator: Validator, trials: list[Trial], rule: str) -> Choice:
    best = best_trial(trials)
    if rule == "best":
        return Choice.single(best, best.best)
    limit = best.loss + standard_error(measure_best(validator, best), validator.truth)
    within = ((t, int(point)) for t in trials for point in np.flatnonzero(validator.scorer.loss(t.validation) <= limit))
    return Choice.single(*min(within, key=lambda pair: _complexity(*pair)))


def measure_best(validator: Validator, trial: Trial) -> Measured:
    assert trial.predictions is not None
    return validator.scorer.measure(trial.predictions, trial.decision.at(trial.best), validator.truth)


def _complexity(trial: Trial, point: int) -> tuple[float, ...]:
    """By family, then columns kept, then each complexity setting in the family's order, then score."""
    family, values = trial.candidate.family, trial.candidate.at(point)
    parameters = sorted(Request(family, {}).parameters.values(), key=lambda p: not p.outranks)
    sizes = [values.get(p.name, 0) * (1 if p.simpler == "low" else -1) for p in parameters if p.simpler]
    rank = list(FAMILIES).index(family.name) if family.name in FAMILIES else len(FAMILIES)
    return rank, *sizes, trial.loss
