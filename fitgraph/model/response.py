"""From a family's output to the units of a numeric target, within the limits that its training rows set."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array

# A bounded model may predict this share of the training targets' range beyond either end of it.
_MARGIN = 0.5
# A trend may move the target by this many of its ranges, in as much time again as the training rows span.
_FASTEST_TREND = 2.0
# With zeros, the logarithm is taken after adding a small positive target: this quantile, which is 1 for counts.
_OFFSET_QUANTILE = 0.1
_LARGEST_LOG = 100.0  # far past any bound, and its exponential can still be squared


@dataclass(frozen=True)
class Period:
    """The stretch of time that the training rows cover, in each column that measures time."""

    columns: Array
    first: Array
    last: Array

    @classmethod
    def of(cls, x: Array, columns: Array) -> Period:
        return cls(columns, x[:, columns].min(axis=0), x[:, columns].max(axis=0))

    def lengths_beyond(self, x: Array) -> Array:
        """How far each row lies outside the period, in lengths of it."""
        times = x[:, self.columns]
        outside = np.maximum(self.first - times, times - self.last)
        return np.asarray((outside / np.maximum(self.last - self.first, 1e-300)).max(axis=1, initial=0))


@dataclass(frozen=True)
class Response:
    offset: float | None  # set where the family is fitted to log(y + offset)
    floor: float  # 0 for a target that is never negative
    lowest: float  # of the training targets
    highest: float
    period: Period | None  # None where predictions are not bounded

    @classmethod
    def of(cls, y: Array, log_link: bool, period: Period | None) -> Response:
        lowest = float(y.min())
        return cls(log_offset(y) if log_link else None, 0.0 if lowest >= 0 else -np.inf, lowest, float(y.max()), period)

    def link(self, y: Any) -> Any:
        return y if self.offset is None else np.log(y + self.offset)

    def _inverse_link(self, fitted: Any) -> Any:
        return fitted if self.offset is None else np.exp(np.minimum(fitted, _LARGEST_LOG)) - self.offset

    def __call__(self, fitted: Array, lengths_beyond: Array | None) -> Array:
        """Predictions in the target's units. `lengths_beyond` is the period's, for these rows."""
        if self.offset is None and lengths_beyond is None and self.floor < 0:
            return fitted
        low, high = (-np.inf, np.inf) if lengths_beyond is None else self._bounds(lengths_beyond)
        # A fit that overflowed has failed, and a bound must not make it look sound.
        bounded = np.clip(self._inverse_link(fitted), np.maximum(low, self.floor), high)
        return np.asarray(bounded if np.isfinite(fitted.sum()) else np.where(np.isfinite(fitted), bounded, np.nan))

    def _bounds(self, lengths_beyond: Array) -> tuple[Any, Any]:
        margin = _MARGIN * (self.highest - self.lowest)
        if not lengths_beyond.any():
            return self.lowest - margin, self.highest + margin
        low, high = self.link(self.lowest), self.link(self.highest)
        trend = _FASTEST_TREND * lengths_beyond * (high - low)
        return self._inverse_link(low - trend) - margin, self._inverse_link(high + trend) + margin

    def lengths_beyond(self, x: Array) -> Array | None:
        return None if self.period is None else self.period.lengths_beyond(x)


def log_offset(y: Array) -> float:
    """What to add to a target so that it has a logarithm. Only a refit on further rows can meet a negative one."""
    if (lowest := float(y.min())) > 0:
        return 0.0
    above = y[y > lowest] - lowest
    return (float(np.quantile(above, _OFFSET_QUANTILE)) if len(above) else 1.0) - lowest
