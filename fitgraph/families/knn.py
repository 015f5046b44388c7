"""Nearest neighbours: one query gives every k. Ties go to the earlier row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array, as_outputs, smoothed
from ..model.scaling import make_scale
from ..model.stored_names import with_todays_names
from .base import SCALE, Family, Grid, Params, Path, Shape, Training, count, up_to

_EXTRA_VOTES = 0.1
_DISTANCES_AT_ONCE = 2**17


class Neighbors(Family):
    name = "knn"
    parameters = (count("neighbors", "high", on_path=True), SCALE)

    def defaults(self, shape: Shape, params: Params) -> Grid:
        sizes = [1, 2, 3, 5, 7, 10, 15, 20, 30, 45, 70, 100, 150]
        return {"neighbors": up_to(sizes, shape.rows / 3), "scale": shape.scales}

    def promise(self, shape: Shape) -> float:
        return 2 if shape.one_unit else 0.5

    def seconds(self, shape: Shape, params: Params, path: Grid) -> float:
        evaluated = shape.rows / 2 + min(shape.rows, 3000)
        distances = shape.rows * 0.6 * (1.5e-9 + shape.width * 4e-11)
        return float(1e-3 + evaluated * (distances + max(path["neighbors"]) * shape.outputs * 2e-8))

    def fit(self, data: Training, params: Params, path: Grid) -> Path:
        return _NeighborsPath(data, params["scale"], path["neighbors"])


class NeighborIndex:
    """Training rows, ready to be searched."""

    def __init__(self, data: Training, scale: str) -> None:
        self.scale = make_scale(scale)
        x = self.scale.fit_transform(data.x, data.quantities, data.weights)
        self.points = np.vstack([-2 * x.T, (x**2).sum(axis=1), np.ones(len(x))])
        self.outputs, self.weights, self.classes = as_outputs(data.y, data.classes), data.weights, data.classes

    def nearest(self, x: Array, most: int) -> Array:
        x, rows = self.scale(x), len(self.outputs)
        # The offset keeps equal distances off the edges at which their low bits are cut below.
        queries = np.column_stack([x, np.ones(len(x)), (x**2).sum(axis=1) + np.pi])
        low_bits = 2 ** max(20, rows.bit_length()) - 1
        nearest, step = np.empty((len(x), most), dtype=np.int64), max(32, _DISTANCES_AT_ONCE // rows)
        for start in range(0, len(x), step):
            # Positive floats sort like their bits. The row's number replaces the rounding error.
            keys = (queries[start : start + step] @ self.points).view(np.int64)
            keys &= ~low_bits
            keys |= np.arange(rows)
            keys.partition(most - 1, axis=1)
            nearest[start : start + step] = np.sort(keys[:, :most], axis=1) & low_bits
        return nearest

    def vote(self, x: Array, sizes: Sequence[int]) -> Array:
        ks = np.minimum(sizes, len(self.outputs))
        nearest = self.nearest(x, int(ks.max())).T
        wide = (...,) + (None,) * (self.outputs.ndim - 1)
        outputs, votes = self.outputs[nearest], ks[:, None][wide]
        if self.weights is not None:
            weights = self.weights[nearest][wide]
            shares = (outputs * weights).cumsum(axis=0)[ks - 1] / weights.cumsum(axis=0)[ks - 1]
        else:
            shares = outputs.cumsum(axis=0)[ks - 1] / votes
        return smoothed(shares, votes, _EXTRA_VOTES, self.classes)


Memory = NeighborIndex  # its name in models of format 1


@dataclass(frozen=True)
class Vote:
    index: NeighborIndex
    neighbors: int

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(with_todays_names(state))

    @property
    def rows_held(self) -> int:
        return len(self.index.outputs)

    def __call__(self, x: Array) -> Array:
        return np.asarray(self.index.vote(x, [self.neighbors])[0])


class _NeighborsPath(Path):
    def __init__(self, data: Training, scale: str, sizes: Sequence[int]) -> None:
        self.index, self.sizes, self.evaluated = NeighborIndex(data, scale), sizes, data.evaluated

    def predictions(self, points: int) -> Array:
        return self.index.vote(self.evaluated, self.sizes[:points])

    def predictor(self, point: int) -> Vote:
        return Vote(self.index, self.sizes[point])
