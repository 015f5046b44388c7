"""From a model's raw output to what it answers."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..core.arrays import Array, sigmoid, softmax

EVEN_ODDS = 0.5
RULE_PARTS = ("threshold", "shift", "factor")  # those that a summary names


@dataclass(frozen=True)
class Decision:
    """A rule chosen inside the folds. On a path, each field has a leading axis of points."""

    shift: Any = None  # added to a number, where too much and too little cost differently
    threshold: Any = None  # the probability above which the positive class is predicted
    costs: Any = None  # actual by predicted class; the cheapest class is predicted
    floor: Any = None  # the least that a shifted number may be
    factor: Any = None  # multiplies a number, where an error counts in proportion to the target

    def at(self, point: int) -> Decision:
        parts = (getattr(self, part.name) for part in fields(self))
        return Decision(*(None if part is None else part[point] for part in parts))

    def answer(self, predictions: Array, classes: int) -> Array:
        """Numbers, or class positions."""
        if not classes:
            scaled = predictions if self.factor is None else predictions * np.asarray(self.factor)[..., None]
            shifted = scaled if self.shift is None else scaled + np.asarray(self.shift)[..., None]
            return shifted if self.floor is None else np.maximum(shifted, np.asarray(self.floor)[..., None])
        if classes == 2:
            return np.asarray(
                predictions > np.asarray(EVEN_ODDS if self.threshold is None else self.threshold)[..., None]
            )
        if self.costs is None:
            return np.asarray(predictions.argmax(axis=-1))
        return np.asarray((predictions @ self.costs).argmin(axis=-1))


def calibrate(predictions: Array, calibration: Any, classes: int) -> Array:
    """Calibrated predictions: numbers multiplied, or probabilities with their log-odds multiplied."""
    if calibration is None:
        return predictions
    factor = np.asarray(calibration)[..., None]
    if not classes:
        return np.asarray(predictions * factor)
    logs = log_shares(predictions, classes)
    if classes > 2:
        return softmax(logs * factor[..., None])
    return sigmoid((logs[..., 1] - logs[..., 0]) * factor)


def log_shares(predictions: Array, classes: int) -> Array:
    """The logarithm of each class's probability, along the last axis."""
    shares = predictions if classes > 2 else np.stack([1 - predictions, predictions], axis=-1)
    return np.asarray(np.log(np.maximum(shares, 1e-300)))


def combine(predictions: Iterable[Array], shares: Iterable[float], calibration: float | None, classes: int) -> Array:
    """The members' weighted average, calibrated as a whole."""
    total = sum(share * own for share, own in zip(shares, predictions))
    return calibrate(np.asarray(total), calibration, classes)
