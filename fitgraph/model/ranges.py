"""A range for each prediction of a number, from the errors that were made on rows outside the training folds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from .bins import Bins

# Denser towards both ends, where the ranges' ends lie.
LEVELS = (1 - np.cos(np.linspace(0, np.pi, 201))) / 2
_LEAST_SHRINKAGE = 0.5  # of the first knot's size, for predictions below it


@dataclass(frozen=True)
class ErrorSize:
    """A row's typical error: a curve along the prediction, times a factor for each column that says more."""

    knots: Array  # predictions
    sizes: Array
    power: float  # beyond the knots, the size goes as the prediction to this power
    factors: Mapping[str, tuple[Bins, Array]] = field(default_factory=dict)

    def __call__(self, predictions: Array, columns: Mapping[str, Array]) -> Array:
        sizes = np.interp(predictions, self.knots, self.sizes)
        if self.power:
            beyond = np.maximum(predictions, 0) / np.clip(predictions, self.knots[0], self.knots[-1])
            sizes *= np.maximum(beyond**self.power, _LEAST_SHRINKAGE)
        for name, (bins, factors) in self.factors.items():
            sizes *= factors[bins(columns[name])]
        return np.asarray(sizes)


@dataclass(frozen=True)
class Ranges:
    size: ErrorSize
    centres: Array  # of a few bands of the prediction, whose errors may differ in shape
    quantiles: Array  # for each band, of the errors over their sizes, at `LEVELS`
    cases: float  # the independent rows that a band's quantiles rest on
    rows: int
    floor: float  # 0 for a target that is never negative

    def supports(self, level: float) -> bool:
        """Whether the errors that were seen reach so far into the tails."""
        return (1 - level) / 2 * (self.rows + 1) > 1 - 1e-9

    def __call__(self, predictions: Array, columns: Mapping[str, Array], level: float) -> tuple[Array, Array]:
        if not 0 < level < 1:
            raise InputError(f"A range's level lies between 0 and 1, such as 0.9, and cannot be {level}.")
        if not self.supports(level):
            most = np.floor(1000 * (self.rows - 1) / (self.rows + 1)) / 1000
            raise InputError(f"The errors of {self.rows:,} rows show no range at {level}; use at most {most:g}.")
        # A new error falls below the k-th smallest of n with the chance k / (n + 1).
        tail = max(0.0, ((1 - level) / 2 * (self.cases + 1) - 1) / max(self.cases - 1, 1))
        sizes = self.size(predictions, columns)

        def end(share: float) -> Array:
            by_band = [np.interp(share, LEVELS, quantiles) for quantiles in self.quantiles]
            return np.asarray(
                np.maximum(predictions + sizes * np.interp(predictions, self.centres, by_band), self.floor)
            )

        return end(tail), end(1 - tail)
