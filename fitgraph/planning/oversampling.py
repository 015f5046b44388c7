"""Refuses a table whose rare class was filled up with rows drawn between its real ones, as SMOTE does.

Such rows chain the whole class together, so no split can keep them apart from the rows that they were made of.
"""

import numpy as np

from ..core.arrays import Array, distinct_rows, spaced
from ..core.errors import InputError
from ..splits.near_copies import measured_columns
from ..tables.dataset import Dataset

_LEAST_ROWS, _ASKED_ROWS, _ROWS, _NEIGHBOURS, _CLASSES = 20, 60, 20_000, 16, 20
# The angle within which two directions count as one line is set so that a pair does this seldom by chance.
_SIGNIFICANCE, _WIDEST_ANGLE = 1e-4, 0.015
_LEAST_SHARE, _TIMES_ANOTHER_CLASS = 0.2, 10  # of a class's rows that lie on lines, and beside the class with fewest
_FILLED_UP = 0.08  # of the largest class; nobody oversamples to less
_FINE_GAPS = 0.1  # this quantile of the gaps between a column's values is its rounding, even if a few lie off the grid
_GAUGED_ROWS = 500  # enough to see those gaps


def refuse_oversampling(data: Dataset, rows: Array) -> None:
    if not 0 < data.classes <= _CLASSES:
        return
    columns = measured_columns(data)
    columns = columns[(data.inputs.numbers[np.ix_(rows[spaced(len(rows), 200)], columns)] % 1 > 0).any(axis=0)]
    if len(columns) < 2:
        return
    by_class = {label: rows[data.y[rows] == label] for label in range(data.classes)}
    shares = {
        label: _share_on_lines(data.inputs.numbers[np.ix_(own[-_ROWS:], columns)])
        for label, own in by_class.items()
        if len(own) >= _LEAST_ROWS
    }
    # On a grid, or with coarse rounding, the rows of every class lie on lines.
    least = max(_LEAST_SHARE, _TIMES_ANOTHER_CLASS * min(shares.values(), default=0))
    largest = max(map(len, by_class.values()))
    shares = {label: share for label, share in shares.items() if len(by_class[label]) >= _FILLED_UP * largest}
    if (most := max(shares.values(), default=0)) >= least:
        assert data.target.labels is not None
        label = str(data.target.labels[max(shares, key=shares.__getitem__)])
        raise InputError(
            f"About {most:.0%} of the rows of class {label!r} lie on straight lines between its other rows, as after "
            "oversampling with SMOTE. No split can keep such near-copies apart, so every score would be false. "
            "Use the table as it was before, with weight or costs for the rare class. "
            "If the rows are real, set duplicates to independent."
        )


def _unrounded(x: Array) -> Array:
    """Each value, moved at random within its rounding. A large class fills the grid of rounded values with lines."""
    gaps = np.sort(np.diff(np.sort(x[spaced(len(x), _GAUGED_ROWS)].T), axis=1))
    ties = (gaps == 0).sum(axis=1)
    fine = ties + (_FINE_GAPS * (gaps.shape[1] - ties - 1)).astype(int)
    steps = gaps[np.arange(len(gaps)), np.minimum(fine, gaps.shape[1] - 1)]
    return np.asarray(x + steps * np.random.default_rng(0).uniform(-0.5, 0.5, x.shape))


def _share_on_lines(x: Array) -> float:
    """The share of rows that are in line with two of their nearest neighbours."""
    x = x[~np.isnan(x).any(axis=1)]
    x = x[distinct_rows(x)[0]]
    if len(x) < _LEAST_ROWS:
        return 0.0
    x = _unrounded(x)
    x = (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-300)
    sizes, axes = np.linalg.eigh(x.T @ x)
    # Every direction is made as wide as the others, or the rows of a thin cloud would all seem to be in line.
    kept = sizes > 1e-6 * sizes[-1]
    if (dimensions := int(kept.sum())) < 2:
        return 0.0
    asked = spaced(len(x), _ASKED_ROWS)
    distances = (x**2).sum(axis=1) - 2 * x[asked] @ x.T
    distances[np.arange(len(asked)), asked] = np.inf
    nearest = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    directions = (x[nearest] - x[asked, None]) @ (axes[:, kept] / np.sqrt(sizes[kept]))
    directions /= np.maximum(np.linalg.norm(directions, axis=2, keepdims=True), 1e-300)
    angle = min(_WIDEST_ANGLE, _SIGNIFICANCE ** (1 / (dimensions - 1)))
    # Only neighbours on opposite sides count: two on one side may be near-copies of each other.
    return float(((directions @ directions.transpose(0, 2, 1)).min(axis=(1, 2)) < -np.cos(angle)).mean())
