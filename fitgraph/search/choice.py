"""What a study chooses from its trials."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import SearchError
from ..families.registry import FAMILIES
from ..families.spaces.requests import Request
from ..model.decision import Decision
from ..scoring.intervals import Gain, standard_error
from ..scoring.metrics import Measured
from .trial import Trial, Validator

_AVERAGING_STEPS = 6  # members are drawn this many times, with replacement; each costs a refit
_CLEAR_GAIN = 0.002  # of the loss; less is not worth shipping several models for


@dataclass(frozen=True)
class Pick:
    """One point of one trial."""

    trial: Trial
    point: int
    share: float = 1.0

    @property
    def family(self) -> str:
        return self.trial.candidate.family.name

    @property
    def params(self) -> dict[str, Any]:
        return self.trial.candidate.at(self.point)

    @property
    def calibration(self) -> float | None:
        return None if self.trial.calibration is None else float(self.trial.calibration[self.point])


@dataclass(frozen=True)
class Choice:
    picks: list[Pick]  # more than one for an average
    decision: Decision
    score: float

    @classmethod
    def single(cls, trial: Trial, point: int) -> "Choice":
        return cls([Pick(trial, point)], trial.decision.at(point), float(trial.validation[point]))

    @property
    def family(self) -> str:
        return self.picks[0].family if len(self.picks) == 1 else "average"


def merit(trial: Trial) -> tuple[float, ...]:
    """Sorts the best trial first and, of equally good ones, the simplest."""
    return (np.inf,) if trial.error else (trial.loss, *_complexity(trial, trial.best))


def best_trial(trials: list[Trial]) -> Trial:
    if (best := min(trials, key=merit)).error:
        raise SearchError(f"Every candidate failed. The first cause: {best.error}")
    return best


def choose(validator: Validator, trials: list[Trial], rule: str) -> Choice:
    best = best_trial(trials)
    if rule == "best":
        return Choice.single(best, best.best)
    limit = best.loss + standard_error(measure_best(validator, best).influence(), validator.truth)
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


def average(validator: Validator, trials: list[Trial]) -> Choice | None:
    """An average of the best few models, if it clearly beats the best one alone."""
    scorer, best = validator.scorer, best_trial(trials)
    pool = [trial for trial in trials if trial.predictions is not None]
    stack = np.array([trial.predictions for trial in pool])
    taken = [next(index for index, trial in enumerate(pool) if trial is best)]

    def loss(predictions: Array) -> Array:
        # Picking by a count of mistakes would mostly fit noise.
        guide = scorer.smooth if scorer.metric.on_labels else scorer
        return np.asarray(
            guide.loss(guide.measure(predictions, guide.tune(predictions, validator.truth), validator.truth).value)
        )

    total, least, kept = stack[taken[0]], loss(stack[taken])[0], 1
    for size in range(2, _AVERAGING_STEPS + 1):
        losses = loss((total + stack) / size)
        taken.append(int(np.nanargmin(losses)))
        total = total + stack[taken[-1]]
        if losses[taken[-1]] < least * (1 - _CLEAR_GAIN / 4):
            least, kept = losses[taken[-1]], size
    shares = {index: times / kept for index, times in Counter(taken[:kept]).most_common()}
    if len(shares) == 1:
        return None
    averaged = np.tensordot(list(shares.values()), stack[list(shares)], 1)
    decision = scorer.tune(averaged[None], validator.truth).at(0)
    measured = scorer.measure(averaged, decision, validator.truth)
    gain = Gain.of(scorer, measured, measure_best(validator, best), validator.truth)
    if gain.size < max(gain.error, _CLEAR_GAIN * best.loss):
        return None
    return Choice([Pick(pool[i], pool[i].best, share) for i, share in shares.items()], decision, float(measured.value))
