"""The values of one parameter, as plain data that Optuna can be told of."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from math import floor, isclose, isfinite, log, log10, sqrt
from typing import Any

import numpy as np
lazy from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from ...settings.definition import as_json

_DIGITS = 10  # of a step; beyond them lies the noise of adding steps up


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
    as_text: bool = False  # Optuna takes 1, 1.0 and True for one choice, so it is given their spelling

    @classmethod
    def among(cls, values: Sequence[Any]) -> Axis:
        spelled = {repr(label): label for label in map(label_of, values)}
        as_text = len(set(spelled.values())) < len(spelled)
        return cls(choices=list(spelled if as_text else spelled.values()), as_text=as_text)

    @classmethod
    def through(cls, values: Sequence[Any]) -> Axis:
        """For listed values. Numbers become a range where they spread evenly over it, so that their order counts."""
        listed = cls.among(values)
        kinds = set(map(type, listed.choices))
        if len(listed.choices) < 3 or kinds not in ({int}, {float}) or not all(map(isfinite, listed.choices)):
            return listed
        is_whole, ordered = kinds == {int}, sorted(listed.choices)
        low, high, gaps = ordered[0], ordered[-1], [after - before for before, after in pairwise(ordered)]
        if all(isclose(gap, gaps[0], rel_tol=0 if is_whole else 1e-6) for gap in gaps):
            return cls(low, high, step=gaps[0] if is_whole else 0)
        if low <= 0:
            return listed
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
        if self.is_whole:
            return int(value)
        value = round(value, _DIGITS - floor(log10(self.step)))
        return next((end for end in (self.low, self.high) if abs(value - end) < self.step * 1e-6), value)

    def label(self, value: Any) -> Any:
        """The value as Optuna knows it."""
        return repr(label_of(value)) if self.as_text else label_of(value)

    def distance(self, one: Any, other: Any) -> float:
        """From a value to one of Optuna's, as a share of the range. Two choices are half a range apart."""
        if self.choices:
            return 0.5 * bool(self.label(one) != other)
        if self.log:
            return abs(log(one) - log(other)) / (log(self.high) - log(self.low))
        return float(abs(one - other) / (self.high - self.low))

    def distribution(self) -> Any:
        if self.choices:
            return CategoricalDistribution(self.choices)
        if self.is_whole:
            return IntDistribution(int(self.low), int(self.high), log=self.log, step=int(self.step))
        # Optuna counts steps in decimals, and would cut off the last of those such as a third.
        low, high, step = (Decimal(str(number)) for number in (self.low, self.high, self.step))
        is_exact = step and (high - low) / step % 1 == 0
        return FloatDistribution(self.low, self.high, log=self.log, step=self.step if is_exact else None)
