"""Finds a few columns of which the target is a weighted sum, or a product."""

from collections.abc import Collection

import numpy as np

from ..core.arrays import Array
from ..tables.dataset import Dataset

_LEAST_ROWS = 30
_UNEXPLAINED = 1e-6  # of the target's variance; no measurement comes this close
_ROUNDED = 1e-4  # for a plain product or ratio, whose factors may have been rounded
_MOST_BLANK, _POSITIVE = 0.2, 0.9  # shares of the rows, for a column to be a term, and to be a factor
_MOST_COLUMNS, _ROWS_PER_COLUMN, _PICKED = 200, 3, 8
_DIGITS = 7  # a target with this many decimals was not rounded
_LEAST_STEPS = 10  # of rounding in the target's spread; with fewer, rounding would explain anything


def find_sum(data: Dataset, rows: Array, unused: Collection[str]) -> list[str]:
    if data.classes:
        return []
    places = {name: place for name, place in data.schema.quantities.items() if name not in unused}
    x, y = data.inputs.numbers[np.ix_(rows, np.array(list(places.values()), dtype=int))], data.y[rows]
    usable = np.flatnonzero(np.isnan(x).mean(axis=0) <= _MOST_BLANK)
    found = usable[_terms(x[:, usable], y)]
    if not len(found) and (y > 0).mean() > _POSITIVE:
        usable = np.flatnonzero((x > 0).mean(axis=0) > _POSITIVE)
        log_x, log_y = (np.log(np.where(part > 0, part, np.nan)) for part in (x[:, usable], y))
        found = usable[_terms(log_x, log_y, are_logarithms=True)]
    return [list(places)[column] for column in sorted(found)]


def _terms(x: Array, y: Array, are_logarithms: bool = False) -> Array:
    """The columns that add up to y, exactly or up to the rounding of each."""
    if (complete := ~np.isnan(x.sum(axis=1) + y)).sum() < _LEAST_ROWS or not x.shape[1] or not np.ptp(y[complete]):
        return np.empty(0, dtype=int)
    x, y = x[complete], y[complete]
    step = next((10.0**-digits for digits in range(_DIGITS) if np.allclose(y, y.round(digits), 0, 1e-9)), 0.0)
    x, y = x - x.mean(axis=0), y - y.mean()
    spread = np.sqrt(np.einsum("ij,ij->j", x, x) / len(x)) + 1e-300
    x /= spread
    chosen = _likely_terms(x, y)
    x, spread = x[:, chosen], spread[chosen]
    weights = np.linalg.lstsq(x.T @ x, y @ x, rcond=1e-12)[0]
    if np.mean((y - x @ weights) ** 2) <= _UNEXPLAINED * y.var():
        return np.compress(np.abs(weights) > _UNEXPLAINED**0.5 * y.std(), chosen)

    signs = (weights / spread).round()  # a plain sum or product has only 1, -1 and 0
    rest = y - x @ (signs * spread)
    if are_logarithms:
        fits = rest.var() <= _ROUNDED * y.var()
    else:
        # Each term's rounding can move the sum by one step in all.
        fits = np.ptp(rest) <= 1.01 * step * (signs @ signs) and y.std() > _LEAST_STEPS * step
    return np.compress((signs != 0) & (fits and np.abs(signs).max() == 1), chosen)


def _likely_terms(x: Array, y: Array) -> list[int]:
    """Every column; or where so many would fit anything, a few that are picked one by one."""
    if x.shape[1] <= min(_MOST_COLUMNS, len(y) / _ROWS_PER_COLUMN):
        return list(range(x.shape[1]))
    chosen, rest = [], y
    for _ in range(_PICKED):
        chosen.append(int(np.abs(rest @ x).argmax()))
        rest = y - x[:, chosen] @ np.linalg.lstsq(x[:, chosen], y)[0]
    return chosen
