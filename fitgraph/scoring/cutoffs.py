"""Where to cut the positive class's probability."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, sigmoid
from .measured import Truth

THRESHOLDS = np.concatenate([[-1.0], sigmoid(np.linspace(-10, 10, 401)), [1.0]])


@dataclass(frozen=True)
class Outcomes:
    """The cells of the confusion matrix at each threshold, as shares of all rows."""

    passed: Array
    false_alarms: Array
    missed: Array
    found: Array

    @classmethod
    def of(cls, probabilities: Array, truth: Truth, thresholds: Array = THRESHOLDS) -> Outcomes:
        bins = np.searchsorted(thresholds, probabilities)
        missed, passed = (
            np.bincount(bins, truth.shares * side, len(thresholds) + 1).cumsum()[:-1] for side in (truth.y, 1 - truth.y)
        )
        negatives, positives = truth.class_shares
        return cls(passed, negatives - passed, missed, positives - missed)

    @property
    def flagged(self) -> Array:
        return np.asarray(self.found + self.false_alarms)


def best_threshold(metric: str, costs: Array, probabilities: Array, truth: Truth) -> float:
    at, (negatives, positives) = Outcomes.of(probabilities, truth), truth.class_shares
    if metric == "cost":
        losses = costs.ravel() @ [at.passed, at.false_alarms, at.missed, at.found] / costs.max()
    elif metric == "f1":
        losses = -2 * at.found / np.maximum(at.flagged + positives, 1e-300)
    elif metric == "mcc":
        losses = (at.flagged * positives - at.found) / np.sqrt(np.maximum(at.flagged * (1 - at.flagged), 1e-12))
    else:
        losses = at.missed * negatives + at.false_alarms * positives
    # Of equally good thresholds, the middle one is furthest from any row.
    best = np.flatnonzero(losses <= losses.min() + 1e-12)
    return float(THRESHOLDS[best[len(best) // 2]])


def threshold_for_top(share: float, probabilities: Array, truth: Truth) -> float:
    """The one that flags as near to this share of the rows as tied probabilities allow."""
    values, place = np.unique(probabilities, return_inverse=True)
    above = 1 - np.bincount(place, truth.shares).cumsum()
    last_passed = int(np.abs(above - share).argmin())
    return float(values[last_passed : last_passed + 2].mean())
