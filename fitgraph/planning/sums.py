"""Finds a few columns of which the target is a weighted sum, or a product."""

from collections.abc import Collection

import numpy as np

from ..core.arrays import Array
from ..tables.dataset import Dataset

_LEAST_ROWS = 30
_UNEXPLAINED = 1e-6  # of the target's variance; no measurement comes this close
_ROUNDED = 1e-4  # for a plain product or ratio, whose factors may have been rounded


def find_sum(data: Dataset, rows: Array, unused: Collection[str]) -> list[str]:
    if data.classes:
        return []
    places = {name: place for name, place in data.schema.quantities.items() if name not in unused}
    x, y = data.inputs.numbers[np.ix_(rows, np.array(list(places.values()), dtype=int))], data.y[rows]
    usable = np.flatnonzero(np.isnan(x).mean(axis=0) <= 0.2)
    found = usable[_terms(x[:, usable], y)]
    if not len(found) and (y > 0).mean() > 0.9:
        usable = np.flatnonzero((x > 0).mean(axis=0) > 0.9)
        log_x, log_y = (np.log(np.where(part > 0, part, np.nan)) for part in (x[:, usable], y))
        found = usable[_terms(log_x, log_y, are_logarithms=True)]
    return [list(places)[column] for column in sorted(found)]


def _terms(x: Array, y: Array, are_logarithms: bool = False) -> Array:
    """The columns that add up to y, exactly or up to the rounding of each."""
    if (complete := ~np.isnan(x.sum(axis=1) + y)).sum() < _LEAST_ROWS or not x.shape[1] or not np.ptp(y[complete]):
        return np.empty(0, dtype=int)
    x, y = x[complete], y[complete]
    step = next((10.0**-digits for digits in range(7) if np.allclose(y, y.round(digits), 0, 1e-9)), 0.0)
    x, y = x - x.mean(axis=0), y - y.mean()
    x /= (spread := np.sqrt(np.einsum("ij,ij->j", x, x) / len(x)) + 1e-300)
    chosen, rest = list(range(x.shape[1])), y
    if x.shape[1] > min(200, len(y) / 3):
        chosen = []
        for _ in range(8):
            chosen.append(int(np.abs(rest @ x).argmax()))
            rest = y - x[:, chosen] @ np.linalg.lstsq(x[:, chosen], y)[0]
    x = x[:, chosen]
    weights = np.linalg.lstsq(x.T @ x, y @ x, rcond=1e-12)[0]
    whole = (weights / spread[chosen]).round()
    if np.mean((y - x @ weights) ** 2) <= _UNEXPLAINED * y.var():
        return np.compress(np.abs(weights) > 1e-3 * y.std(), chosen)
    if are_logarithms:
        is_product = np.abs(whole).max() == 1 and np.var(y - x @ (whole * spread[chosen])) <= _ROUNDED * y.var()
        return np.compress((whole != 0) & is_product, chosen)
    is_rounded_sum = np.abs(whole).max() == 1 and np.ptp(y - x @ (whole * spread[chosen])) <= 1.01 * step * (
        whole @ whole
    )
    return np.compress((whole != 0) & is_rounded_sum & (y.std() > 10 * step), chosen)
