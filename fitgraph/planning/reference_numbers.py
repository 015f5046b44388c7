"""Finds whole numbers that only name a row, or say when it was entered."""

import numpy as np

from ..core.arrays import Array, spaced
from ..tables import names
from ..tables.dataset import Dataset
from . import dependence

_LEAST_ROWS, _GLANCED_ROWS = 30, 200
_DISTINCT = 0.95
# A counter with gaps rises about as evenly as the rows do. A sorted measurement, with its tails, stays below this.
_EVEN_RISE = 0.99
# Neighbours along the column share at least this much of the target's variance, and twice what a smooth curve explains.
_RUNS = 0.25
_KEY_DIGITS = 8  # prices and populations have up to seven that can all be of one length
_SORTED = 0.98  # with as much in common, the table is sorted by its target


def find_reference_numbers(data: Dataset, development: Array, spared: set[str]) -> list[str]:
    sources = data.schema.sources("number", "boolean")
    glance = data.inputs.numbers[spaced(len(data), _GLANCED_ROWS), : len(sources)]
    ordered = np.sort(glance, axis=0)
    is_whole = ~(glance % 1 > 0).any(axis=0)
    suspects = np.flatnonzero(is_whole & ((ordered[1:] > ordered[:-1]).mean(axis=0) >= _DISTINCT))
    found = []
    for column in suspects if len(development) >= _LEAST_ROWS else []:
        name, values = data.schema.names[sources[column]], data.inputs.numbers[:, column]
        if name not in spared and _is_reference(data, name, values, development):
            found.append(name)
    return found


def _is_reference(data: Dataset, name: str, values: Array, development: Array) -> bool:
    rows = development[~np.isnan(values[development])]
    rows = rows[np.argsort(values[rows], kind="stable")]
    if len(np.unique(values[rows])) < _DISTINCT * len(rows) or (values[rows] % 1).any():
        return False
    y = dependence.outputs(data, rows)
    y, curve = y - y.mean(axis=0), np.vander(np.linspace(-1, 1, len(rows)), 3)
    variance, error = max((y**2).sum(), 1e-300), 1 / len(rows) ** 0.5
    # The shares of the target's variance that neighbours along the column have in common, and that a curve explains.
    by_neighbours = (y[1:] * y[:-1]).sum() / variance
    by_curve = ((curve @ np.linalg.lstsq(curve, y)[0]) ** 2).sum() / variance
    if names.is_key_or_quantity(name) and np.diff(values[rows]).all():
        return bool(by_curve < (3 * error) ** 2 or _look_like_keys(values[rows]))
    if by_neighbours > max(_RUNS, 5 * error, 2 * by_curve):
        return True
    is_unrelated = by_neighbours < 3 * error and by_curve < (3 * error) ** 2
    if is_unrelated and _look_like_keys(values[rows]) and not names.is_stamp(name):
        return True
    # A table may also be sorted by a real input, such as the mileage. The target then follows it, but loosely.
    follows_loosely = by_curve > (3 * error) ** 2 and by_neighbours < min(_SORTED, by_curve + max(0.1, 3 * error))
    return _counts_up(values) and not follows_loosely


def _look_like_keys(ordered: Array) -> bool:
    """All distinct, long, and of one length, as amounts seldom are."""
    digits = np.floor(np.log10(np.maximum(ordered[[0, -1]], 1))) + 1
    return bool(digits[0] == digits[1] >= _KEY_DIGITS and np.diff(ordered).all())


def _counts_up(values: Array) -> bool:
    known = values[~np.isnan(values)]
    gaps = np.diff(known) * np.sign(known[-1] - known[0])
    if gaps.min() < 0 or (gaps > 0).mean() < _DISTINCT or gaps.min() == gaps.max():  # equal steps are a design's
        return False
    # A new year or a new batch may start far from the last one.
    rise = np.cumsum(np.where(gaps > 100 * np.median(gaps), 0, gaps))
    return bool(np.ptp(rise) and np.corrcoef(rise, np.arange(len(rise)))[0, 1] > _EVEN_RISE)
