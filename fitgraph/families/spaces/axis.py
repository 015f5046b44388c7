"""The values of one parameter, as plain data that Optuna can be told of."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log, sqrt
from typing import Any

import numpy as np
lazy from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from ...settings.definition import as_json


def label_of(value: Any) -> Any:
    """A setting's value as a table's cell or an Optuna parameter: itself, or text for an object."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(as_json(value))


@dataclass(frozen=True)
class Axis:
    """A range of numbers, or else choices. The ends of a range of whole numbers are ints."""

    low: float = 0
    high: float = 0
    log: bool = False
    step: float = 0  # 0 for any value
    choices: Sequence[Any] = ()

    @classmethod
    def through(cls, values: Sequence[Any]) -> Axis:
        """For listed values. Numbers become a range where they spread evenly over it, so that their order counts."""
        labels = list(dict.fromkeys(map(label_of, values)))
        if len(labels) < 3 or not all(type(label) in (int, float) and np.isfinite(label) for label in labels):
            return cls(choices=labels)
        is_whole = all(type(label) is int for label in labels)
        ordered = sorted(labels if is_whole else map(float, labels))
        low, high, gaps = ordered[0], ordered[-1], np.diff(ordered)
        if np.allclose(gaps, gaps[0], atol=0):
            return cls(low, high, step=int(gaps[0]) if is_whole else 0)
        if low <= 0:
            return cls(choices=labels)
        middle = np.median(ordered)
        is_logarithmic = abs(middle - sqrt(low * high)) < abs(middle - (low + high) / 2)
        return cls(low, high, bool(is_logarithmic), step=int(is_whole))

    @property
    def is_whole(self) -> bool:
        return isinstance(self.low, int)

    @property
    def size(self) -> float:
        """The number of values in a range."""
        return round((self.high - self.low) / self.step) + 1 if self.step else np.inf

    def stepped(self, value: float) -> Any:
        """The nearest value that lies on a step."""
        if not self.step:
            return value
        value = self.low + round((value - self.low) / self.step) * self.step
        return int(value) if self.is_whole else round(value, 12)

    def distance(self, one: Any, other: Any) -> float:
        """As a share of the range. Two choices are half a range apart."""
        if self.choices:
            return 0.5 * bool(label_of(one) != label_of(other))
        if self.log:
            return abs(log(one / other)) / log(self.high / self.low)
        return float(abs(one - other) / (self.high - self.low))

    def distribution(self) -> Any:
        if self.choices:
            return CategoricalDistribution(self.choices)
        if self.is_whole:
            return IntDistribution(int(self.low), int(self.high), log=self.log, step=int(self.step))
        return FloatDistribution(self.low, self.high, log=self.log, step=self.step or None)
