"""One fitted model, from inputs to predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array
from .decision import calibrate
from .preparation import Preparation
from .response import Response
from .schema import Inputs
from .stored_names import with_todays_names

Predictor = Callable[[Any], Array]


@dataclass(frozen=True)
class Constant:
    """Stands in for any family where the training rows have one class, or no column that varies."""

    value: Array

    def __call__(self, x: Any) -> Array:
        return np.full((len(x), *np.shape(self.value)), self.value)


@dataclass(frozen=True)
class Classes:
    """The table's classes, and those among them that the training rows had."""

    count: int
    present: Array
    rows: int

    def complete(self, predictions: Array) -> Array:
        """Predictions over every class: a missing one counts as half a training row."""
        if len(self.present) >= self.count:
            return predictions
        if len(self.present) == 1:
            predictions = np.ones((*predictions.shape, 1))
        elif len(self.present) == 2:
            predictions = np.stack([1 - predictions, predictions], axis=-1)
        counts = np.full((*predictions.shape[:-1], self.count), 0.5)
        counts[..., self.present] = predictions * self.rows
        shares = counts / counts.sum(axis=-1, keepdims=True)
        return np.asarray(shares if self.count > 2 else shares[..., 1])


@dataclass(frozen=True)
class Member:
    preparation: Preparation | None  # None where the user's pipeline prepares its own columns
    kept: Array | None  # the prepared columns that feature selection kept
    predictor: Predictor
    classes: Classes
    calibration: float | None = None  # an inverse temperature for classes, and a smearing factor for a log link
    response: Response | None = None  # for a numeric target

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(with_todays_names(state))

    def predict(self, inputs: Inputs) -> Array:
        x: Any = inputs.frame if self.preparation is None else self.preparation.transform(inputs)
        x = x if self.kept is None else x[:, self.kept]
        raw = self.predictor(x)
        if self.response:
            raw = self.response(raw, self.response.lengths_beyond(x))
        return calibrate(self.classes.complete(raw), self.calibration, self.classes.count)

    def columns_used(self) -> Array | None:
        """Positions of the table's columns that survive selection or an L1 penalty; None if neither ran."""
        used = getattr(self.predictor, "used", None)
        if self.preparation is None or (self.kept is None and used is None):
            return None
        sources = self.preparation.sources if self.kept is None else self.preparation.sources[self.kept]
        return np.unique(sources if used is None else sources[used])
