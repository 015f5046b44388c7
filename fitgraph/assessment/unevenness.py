"""Whether some bin of rows differs from the others by more than chance, allowing for weights and units."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr, stdtr
from scipy.stats import rankdata

from ..core.arrays import Array
from ..scoring.measured import Truth

_SIGNIFICANCE = 0.05  # for all the bins of all the columns together
LEAST_ROWS, _LEAST_UNITS = 10, 3  # in a bin that is tested


def uniform_ranks(values: Array) -> Array:
    """They keep a few huge losses from deciding a test."""
    return np.asarray(rankdata(values) / len(values))


@dataclass(frozen=True)
class Excess:
    """Tests whether some values are higher or lower in a bin than in all rows, for any number of columns."""

    values: Array
    truth: Truth
    variances: Array | None = None  # the rows' own, where those are known

    @cached_property
    def _centred(self) -> Array:
        return np.asarray(self.values - self.values @ self.truth.shares)

    @cached_property
    def _on_all(self) -> Array:
        """Each row's influence on the mean of all rows."""
        return np.asarray(self.truth.shares * self._centred)

    @cached_property
    def _expected_squares(self) -> Array:
        variances = self._on_all @ self._centred if self.variances is None else self.variances
        return np.asarray(self.truth.shares**2 * variances)

    def p_values(self, bins: Array) -> Array:
        """For each bin, the one-sided p-values of a mean this far above, and this far below, the mean of all rows.

        Both are NaN for a bin that is too small to tell. A bin must stand out twice: by the variance of all rows,
        which few rows cannot understate by luck, and by that of its own units, which allows for shared errors.
        """
        rows = np.bincount(bins)
        share = np.maximum(
            rows / len(bins) if self.truth.weights is None else np.bincount(bins, self.truth.shares), 1e-100
        )
        excess, of_bin = np.bincount(bins, self._on_all) / share, np.bincount(bins, self._expected_squares)
        z = excess / np.sqrt(np.maximum(of_bin * (1 / share - 1) ** 2 + of_bin.sum() - of_bin, 1e-300))
        is_testable = (rows >= LEAST_ROWS) & (rows < len(bins))
        p_values: Array = np.where(is_testable, ndtr([-z, z]), np.nan)
        if not (p_values < _SIGNIFICANCE / max(1, int(is_testable.sum()))).any():
            return p_values  # the second test, which is slower, can only raise them
        variance, units = self._by_their_own_units(bins, excess, share)
        t = excess / np.sqrt(np.maximum(variance, 1e-300))
        p_values = np.maximum(p_values, stdtr(np.maximum(units - 1, 1), [-t, t]))
        return np.asarray(np.where(units >= _LEAST_UNITS, p_values, np.nan))

    def _by_their_own_units(self, bins: Array, excess: Array, share: Array) -> tuple[Array, Array]:
        """Each excess's variance, and its bin's units. A unit pulls on the bin's mean, and on that of all rows."""
        on_bin, on_all = self.truth.shares * (self._centred - excess[bins]) / share[bins], self._on_all
        if self.truth.units is None:
            squares, products, units = (
                np.bincount(bins, on_bin**2),
                np.bincount(bins, on_bin * on_all),
                np.bincount(bins),
            )
        else:
            by_unit, on_all = csr_array((on_bin, (bins, self.truth.units))), np.bincount(self.truth.units, on_all)
            squares, products, units = by_unit.power(2).sum(axis=1), by_unit @ on_all, np.diff(by_unit.indptr)
        return (squares - 2 * products + on_all @ on_all) * units / np.maximum(units - 1, 1), units


def bar_for(p_values: Mapping[str, Array]) -> float:
    """The p-value below which one of so many tests counts, by Bonferroni's rule."""
    return _SIGNIFICANCE / max(1, sum(int(np.isfinite(own).sum()) for own in p_values.values()))


def significant_columns(p_values: Mapping[str, Array]) -> list[str]:
    """Those with a test that counts, the clearest first."""
    bar = bar_for(p_values)
    least = {name: np.fmin.reduce(own, axis=None) for name, own in p_values.items()}
    return sorted((name for name in least if least[name] < bar), key=least.__getitem__)
