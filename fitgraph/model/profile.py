"""What the training rows were like, so that rows of another kind can be noticed."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import log

import numpy as np
from scipy.special import bdtrc

from ..core.arrays import Array
from .bins import Bins

_BANDS = _LEVELS = 20
_FALSE_ALARMS = 0.01  # for a whole table, in each of two tests
_WORTH_SAYING = 0.15  # the share of the rows by which two distributions must differ, beyond chance
_FAR_ROWS = 0.01  # the share of the rows, far outside the training range, that is worth saying


@dataclass(frozen=True)
class ColumnProfile:
    bins: Bins
    shares: Array
    median: float  # these three are NaN for a category
    lowest: float
    highest: float
    wander: float  # in time order, the largest distance of one period from the whole

    @classmethod
    def of(cls, values: Array, periods: list[Array]) -> ColumnProfile:
        values = np.ascontiguousarray(values)
        bins, known = Bins.of(values, _BANDS, _LEVELS), values[~np.isnan(values)]
        shares = _shares(bins, values)
        wander = max((_distance(bins, shares, _shares(bins, values[rows])) for rows in periods), default=0.0)
        if bins.kind == "levels" or not len(known):
            return cls(bins, shares, np.nan, np.nan, np.nan, wander)
        return cls(bins, shares, float(np.median(known)), float(known.min()), float(known.max()), wander)

    def shares_of(self, values: Array) -> Array:
        return _shares(self.bins, values)

    def spans_outside(self, values: Array) -> Array:
        """For the rows that lie further outside the training range than it is wide, how many times further."""
        if not (span := self.highest - self.lowest) > 0:
            return np.empty(0)
        outside = np.maximum(values - self.highest, self.lowest - values) / span
        return np.asarray(outside[outside > 1])


def _shares(bins: Bins, values: Array) -> Array:
    return np.asarray(np.bincount(bins(values), minlength=len(bins)) / len(values))


def _distance(bins: Bins, first: Array, second: Array) -> float:
    """The largest gap between two shares: of a level, of the blanks, or of the numbers below or above any point."""
    gaps = first - second
    if bins.kind == "levels":
        return float(np.abs(gaps).max())
    return float(np.abs([*gaps[:-1].cumsum(), *gaps[-2::-1].cumsum(), gaps[-1]]).max())


@dataclass(frozen=True)
class Profile:
    columns: Mapping[str, ColumnProfile]
    filled: frozenset[str]  # the inputs that most training rows had
    units: int  # the independent rows that the columns' profiles were made from
    rows_a_unit: float  # in the whole table
    hashes: Array  # of every training row, sorted
    twins: float  # the share of the training rows that equal another
    reserved: Array  # the hashes of test rows that the run left unscored

    def moved(self, columns: Mapping[str, Array]) -> list[str]:
        """The columns whose values differ by more than chance, and by enough to matter."""
        p_value = _FALSE_ALARMS / max(1, len(self.columns))
        return [name for name, known in self.columns.items() if self._has_moved(known, columns[name], p_value)]

    def _has_moved(self, known: ColumnProfile, values: Array, p_value: float) -> bool:
        units = max(1.0, len(values) / self.rows_a_unit)
        # The Dvoretzky-Kiefer-Wolfowitz bound on how far two samples' distributions lie apart by chance.
        by_chance = (log(2 / p_value) / 2 * (1 / units + 1 / self.units)) ** 0.5
        if _distance(known.bins, known.shares, known.shares_of(values)) > _WORTH_SAYING + by_chance + known.wander:
            return True
        if len(far := known.spans_outside(values)) < max(1, _FAR_ROWS * len(values)):
            return False
        # Even under a very heavy tail, a row lies k times beyond the largest of n with a chance of only 1 / (k n).
        chance, far_units = 1 / ((1 + np.median(far)) * (self.units + 1)), np.ceil(len(far) / self.rows_a_unit)
        return bool(bdtrc(far_units - 1, int(np.ceil(units)), chance) < p_value)
