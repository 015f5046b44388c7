"""Finds subjects that are listed one after another: runs of like rows, between which everything changes."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..core.arrays import Array
from ..tables.dataset import Dataset

_GLANCED_ROWS, _LEAST_RUNS = 5000, 15
# Distances between one row and the next, as shares of that between any two: within a run, and at a break.
_WITHIN, _AT_A_BREAK = 0.6, 0.9
_ALIKE = 0.6  # within runs the target changes by at most this share of what it does at breaks


def find_runs(data: Dataset, columns: Array, readable: Array) -> Array | None:
    """A number for each row's run. `columns` are measurements, and `readable` marks the targets that may be read."""
    head = data.inputs.numbers[:_GLANCED_ROWS, columns]
    spread = pd.DataFrame(head).std().to_numpy()
    scale = np.where(spread > 0, spread, np.inf)

    def steps(numbers: Array) -> Array:
        return np.asarray(np.linalg.norm(np.nan_to_num(np.diff(numbers, axis=0) / scale), axis=1))

    to_next, to_any = steps(head), steps(np.random.default_rng(0).permutation(head))
    # The lower third, so that subjects with just two rows show too.
    within, any_two = np.quantile(to_next, 1 / 3), np.median(to_any)
    if not 0 < within < _WITHIN * np.quantile(to_any, 1 / 3):
        return None
    limit = (within + any_two) / 2

    def runs(numbers: Array) -> Array:
        """One stray row in a long run is no break, so neighbouring runs with nearly the same mean are joined."""
        pieces = np.append(0, np.cumsum(steps(numbers) > limit))
        means = pd.DataFrame(numbers).groupby(pieces).mean().to_numpy()
        return np.asarray(np.append(0, np.cumsum(steps(means) > limit))[pieces])

    is_break = np.diff(runs(head)) > 0
    if is_break.sum() < _LEAST_RUNS or np.median(to_next[is_break]) < _AT_A_BREAK * any_two:
        return None
    return runs(data.inputs.numbers[:, columns]) if _target_breaks_too(data, is_break, readable) else None


def _target_breaks_too(data: Dataset, is_break: Array, readable: Array) -> bool:
    """Whether the target stays alike within runs, and starts afresh at a break."""
    rows = np.flatnonzero(readable[: len(is_break) + 1])
    y = data.y[rows] if data.classes else rankdata(data.y[rows])

    def changes(values: Array) -> Array:
        return np.asarray(np.diff(values) != 0 if data.classes else np.diff(values) ** 2)

    are_neighbours, at_break = np.diff(rows) == 1, is_break[rows[:-1]]
    inside, across = (changes(y)[are_neighbours & side] for side in (~at_break, at_break))
    if not len(inside) or len(across) < _LEAST_RUNS / 2:
        return False
    any_two = changes(np.random.default_rng(0).permutation(y)).mean()
    return bool(inside.mean() < _ALIKE * across.mean() and across.mean() > _ALIKE * any_two)
