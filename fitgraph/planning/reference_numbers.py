"""Finds whole numbers that only say when a row was entered."""

import numpy as np
from scipy.stats import rankdata

from ..model.arrays import Array, spaced
from ..tables.dataset import Dataset
from . import dependence

_LEAST_ROWS, _GLANCED_ROWS, _ROWS = 30, 200, 50_000
_DISTINCT = 0.95
# A counter with gaps rises about as evenly as the rows do. A sorted measurement, with its tails, stays below this.
_EVEN_RISE = 0.99
# Neighbours along the column share at least this much of the target's variance, and twice what a smooth curve explains.
_RUNS = 0.25


def find_reference_numbers(data: Dataset, development: Array, spared: set[str]) -> list[str]:
    sources = data.schema.sources("number", "boolean")
    glance = data.inputs.numbers[spaced(len(data), _GLANCED_ROWS), : len(sources)]
    ordered = np.sort(glance, axis=0)
    is_whole = ~(glance % 1 > 0).any(axis=0)
    suspects = np.flatnonzero(is_whole & ((ordered[1:] > ordered[:-1]).mean(axis=0) >= _DISTINCT))
    found = []
    for column in suspects if len(development) >= _LEAST_ROWS else []:
        name, values = data.schema.names[sources[column]], data.inputs.numbers[:, column]
        if name not in spared and (_counts_up(values) or _comes_in_runs(data, values, development)):
            found.append(name)
    return found


def _counts_up(values: Array) -> bool:
    known = values[~np.isnan(values)]
    gaps = np.diff(known) * np.sign(known[-1] - known[0])
    if gaps.min() < 0 or (gaps > 0).mean() < _DISTINCT or gaps.min() == gaps.max():  # equal steps are a design's
        return False
    # A new year or a new batch may start far from the last one.
    rise = np.cumsum(np.where(gaps > 100 * np.median(gaps), 0, gaps))
    return bool(np.corrcoef(rise, np.arange(len(rise)))[0, 1] > _EVEN_RISE)


def _comes_in_runs(data: Dataset, values: Array, development: Array) -> bool:
    rows = development[~np.isnan(values[development])]
    rows = rows[np.argsort(values[rows], kind="stable")][:_ROWS]
    if len(np.unique(values[rows])) < _DISTINCT * len(rows) or (values[rows] % 1).any():
        return False
    y = dependence.outputs(data, rows)
    y = y - y.mean(axis=0)
    if not (variance := (y**2).sum()):
        return False
    by_neighbours = (y[1:] * y[:-1]).sum() / variance
    curve = np.vander(rankdata(values[rows]) / len(rows) - 0.5, 3)
    by_curve = ((curve @ np.linalg.lstsq(curve, y)[0]) ** 2).sum() / variance
    return bool(by_neighbours > max(_RUNS, 5 / len(rows) ** 0.5, 2 * by_curve))
