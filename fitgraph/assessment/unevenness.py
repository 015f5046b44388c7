"""Whether some bin of rows differs from the others by more than chance, allowing for weights and units."""

from collections.abc import Mapping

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


def p_values_of_excess(values: Array, bins: Array, truth: Truth, variances: Array | None = None) -> Array:
    """For each bin, the one-sided p-values of a mean this far above, and this far below, the mean of all rows.

    Both are NaN for a bin that is too small to tell. `variances` are the rows' own, where those are known.
    A bin must stand out twice: by the variance of all rows, which few rows cannot understate by luck, and by its own
    units' variance, which allows for rows that err together.
    """
    weights, centred = truth.shares, values - values @ truth.shares
    share = np.maximum(np.bincount(bins, weights), 1e-300)
    excess = np.bincount(bins, weights * centred) / share

    of_bin = np.bincount(bins, weights**2 * (centred**2 @ weights if variances is None else variances))
    pooled_variance = of_bin * (1 / np.maximum(share, 1e-100) - 1) ** 2 + of_bin.sum() - of_bin

    # A unit's influence on an excess is that on the bin's mean, less that on the mean of all rows.
    on_bin, on_all = weights * (centred - excess[bins]) / share[bins], weights * centred
    rows = units = np.bincount(bins)
    if truth.units is None:
        squares, products = np.bincount(bins, on_bin**2), np.bincount(bins, on_bin * on_all)
    else:
        by_unit, on_all = csr_array((on_bin, (bins, truth.units))), np.bincount(truth.units, on_all)
        squares, products, units = by_unit.power(2).sum(axis=1), by_unit @ on_all, np.diff(by_unit.indptr)
    own_variance = (squares - 2 * products + on_all @ on_all) * units / np.maximum(units - 1, 1)

    z, t = (excess / np.sqrt(np.maximum(variance, 1e-300)) for variance in (pooled_variance, own_variance))
    p_values = [np.maximum(ndtr(-sign * z), stdtr(np.maximum(units - 1, 1), -sign * t)) for sign in (1, -1)]
    is_testable = (rows >= LEAST_ROWS) & (units >= _LEAST_UNITS) & (rows < len(bins))
    return np.where(is_testable, p_values, np.nan)


def bar_for(p_values: Mapping[str, Array]) -> float:
    """The p-value below which one of so many tests counts, by Bonferroni's rule."""
    return _SIGNIFICANCE / max(1, sum(int(np.isfinite(own).sum()) for own in p_values.values()))


def significant_columns(p_values: Mapping[str, Array]) -> list[str]:
    """Those with a test that counts, the clearest first."""
    bar = bar_for(p_values)
    least = {name: np.fmin.reduce(own, axis=None) for name, own in p_values.items()}
    return sorted((name for name in least if least[name] < bar), key=least.__getitem__)
