"""What a metric takes and gives: a score for a whole path at once, with each row's influence on it.

To first order a score's sampling error is the sum of its rows' influences, so one formula gives
the standard error of any metric, or of a paired difference, for any grouping and weights.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array


@dataclass(frozen=True)
class Truth:
    """The scored rows, fold after fold."""

    y: Array
    classes: int
    weights: Array | None
    edges: Array  # where each fold starts, and the end
    units: Array | None = None  # None where rows are independent

    @cached_property
    def shares(self) -> Array:
        return np.full(len(self.y), 1 / len(self.y)) if self.weights is None else self.weights / self.weights.sum()

    @cached_property
    def class_shares(self) -> Array:
        return np.bincount(self.y, self.shares, self.classes)

    @property
    def unit_count(self) -> int:
        return len(self.y) if self.units is None else int(self.units.max()) + 1

    def take(self, rows: Array) -> Truth:
        """Some of the rows, in their order, each still in its fold."""
        weights = None if self.weights is None else self.weights[rows]
        units = None if self.units is None else pd.factorize(self.units[rows])[0]
        return Truth(self.y[rows], self.classes, weights, np.unique(np.searchsorted(rows, self.edges)), units)


@dataclass(frozen=True)
class Case:
    predictions: Array
    answers: Array
    truth: Truth
    costs: Any


@dataclass(frozen=True)
class Measured:
    value: Array
    influence: Callable[[], Array]  # worked out only when asked for
    # A metric with no known influence gives a term for each resample of the units, in place of one for each row.
    is_resampled: bool = False
    cases: int | None = None  # the rows that the score rests on, where those are only some of them


def averaged(losses: Array, truth: Truth) -> Measured:
    # Dividing last keeps counts exact, so that equal accuracies tie.
    value = losses.mean(axis=-1) if truth.weights is None else losses @ truth.weights / truth.weights.sum()
    return Measured(value, lambda: (losses - value[..., None]) * truth.shares)
