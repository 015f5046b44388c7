"""Finds leaks made by a cut: a class that is a number cut in two, or a band that the target was cut into.

Nature leaves a gap or an overlap between classes. A cut runs through the thick of the values, and leaves neither.
"""

from collections.abc import Collection
from itertools import combinations

import numpy as np

from ..core.arrays import Array, spaced
from ..tables.dataset import Dataset

_WINDOW = 5  # distinct values on each side of a border
_WIDEST = 2.0  # the window across a cut, as a multiple of those beside it
_MOST_BANDS, _ROWS_IN_A_BAND = 40, 10
_COMPARED_COLUMNS, _ALIKE, _LEAST_CASES = 30, 0.7, 10
_SLIPS = 0.01  # of the rows


def is_cut(values: Array, labels: Array) -> bool:
    """Whether the labels, which divide the values cleanly, mostly change where the values lie thick."""
    distinct, first = np.unique(values[~np.isnan(values)], return_index=True)
    labels = labels[~np.isnan(values)][first]
    borders = np.flatnonzero(labels[1:] != labels[:-1])
    borders = borders[(borders >= 3 * _WINDOW) & (borders + 3 * _WINDOW < len(distinct))]
    before, start, end, after = (distinct[borders + step * _WINDOW] for step in (-3, -1, 1, 3))
    return bool(len(borders) and np.median((end - start) / ((start - before + after - end) / 2)) <= _WIDEST)


def is_band(codes: Array, y: Array) -> bool:
    """Whether a column's few values are stretches of a numeric target."""
    codes, y = codes[~np.isnan(codes)], y[~np.isnan(codes)]
    if not 2 <= (bands := len(np.unique(codes))) <= min(_MOST_BANDS, len(y) / _ROWS_IN_A_BAND):
        return False
    changes = np.count_nonzero(np.diff(codes[np.lexsort([codes, y])]))
    rarer = len(y) - np.unique(codes, return_counts=True)[1].max()
    return bool(changes <= bands - 1 + _SLIPS * rarer and is_cut(y, codes))


def find_comparison(data: Dataset, rows: Array, unused: Collection[str]) -> list[str]:
    """Two like columns of which one exceeds the other in just one class, as an arrival does its promised time."""
    y = data.y[rows] == 1
    if data.classes != 2 or min(y.sum(), (~y).sum()) < _LEAST_CASES:
        return []
    places = {name: place for name, place in data.schema.quantities.items() if name not in unused}
    names = [list(places)[index] for index in spaced(len(places), _COMPARED_COLUMNS)]
    x = data.inputs.numbers[np.ix_(rows, np.array([places[name] for name in names], dtype=int))]
    slips = _SLIPS * min(y.sum(), (~y).sum())
    for first, second in combinations(range(len(names)), 2):
        difference = x[:, first] - x[:, second]
        wrong = (np.count_nonzero(sign != y) for sign in (difference > 0, difference < 0))
        if any(min(count, len(y) - count) <= slips for count in wrong):
            pair = x[~np.isnan(difference)][:, [first, second]]
            # Two unrelated measurements may honestly set the classes apart. Two tallies of days do not.
            if np.corrcoef(pair.T)[0, 1] > _ALIKE or not (pair % 1).any():
                return [names[first], names[second]]
    return []
