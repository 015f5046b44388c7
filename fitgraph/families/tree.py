"""A decision tree, grown once and then cut to every depth and pruning strength."""

from dataclasses import dataclass
from itertools import product
from math import log2
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ..core.arrays import Array, smoothed
from ..model.precision import AS_THEY_ARE, SinglePrecision, power_of_two
from ..model.splits import Splits
from .base import Family, Grid, Params, Path, Shape, Training, count, decade_above, decades, penalty, up_to


class Tree(Family):
    name = "tree"
    parameters = (count("depth", "low", on_path=True, log=False), count("min_leaf", "high"), penalty(on_path=True))

    def defaults(self, shape: Shape, params: Params) -> Grid:
        # Pruning is measured in impurity, which is at most the target's variance.
        most = 0.1 if shape.classes else decade_above(shape.target_spread**2) / 10
        return {
            "depth": up_to([1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20], 1.6 * log2(shape.rows)),
            "min_leaf": up_to([1, 5, 20, 80], shape.rows / 10),
            "lambda": [0.0, *decades(most / 1e4, most, 1)],
        }

    def starters(self, shape: Shape) -> list[Params]:
        return [{"min_leaf": 20 if shape.rows > 2000 else 5}]

    def seconds(self, shape: Shape, params: Params, path: Grid) -> float:
        points = len(path["depth"]) * len(path["lambda"])
        return 2e-3 + growing_seconds(shape, params["min_leaf"]) + shape.rows * points * shape.outputs * 1.5e-8

    def fit(self, data: Training, params: Params, path: Grid) -> Path:
        return _TreePath(data, params["min_leaf"], np.array(list(product(path["depth"], path["lambda"]))))


def growing_seconds(shape: Shape, min_leaf: int) -> float:
    sorting = shape.rows * log2(shape.rows) * (shape.quantities + shape.flags / 12)
    return sorting * log2(2 + shape.rows / min_leaf) * 2.7e-9


def target_unit(data: Training) -> float:
    """Trees grow on a standardised target: scikit-learn takes a tiny impurity for none, and a large mean swamps it."""
    return 1.0 if data.classes else float(power_of_two(data.y.std()))


def grow(data: Training, x: Array, weights: Array | None, random_splits: bool = False, **options: Any) -> Any:
    """scikit-learn's tree structure, for `x` in single precision."""
    kind = DecisionTreeClassifier if data.classes else DecisionTreeRegressor
    y = data.y if data.classes else (data.y - data.y.mean()) / target_unit(data)
    tree = kind(splitter="random" if random_splits else "best", **options)
    return tree.fit(x, y, sample_weight=weights, check_input=False).tree_


def node_values(tree: Any, data: Training) -> Array:
    values: Array = tree.value[:, 0]
    if not data.classes:
        return np.asarray(values[:, 0] * target_unit(data) + data.y.mean())
    return values if data.classes > 2 else values[:, 1]


@dataclass(frozen=True)
class CutTree:
    tree: Any  # scikit-learn's, which is quicker, until it is pickled
    values: Array  # for each node of the grown tree, the value of the leaf that it is cut back to
    single: SinglePrecision = AS_THEY_ARE

    def __call__(self, x: Array) -> Array:
        return np.asarray(self.values[self.tree.apply(self.single(x))])

    def __getstate__(self) -> dict[str, Any]:
        tree = self.tree
        if not isinstance(tree, Splits):
            tree = Splits.of(tree.children_left, tree.children_right, tree.feature, tree.threshold)
        return vars(self) | {"tree": tree}


class _TreePath(Path):
    def __init__(self, data: Training, min_leaf: int, points: Array) -> None:
        # Always grown in full: a depth limit would change how ties between splits fall.
        self.single, self.impurity_unit = SinglePrecision.of(data.x), target_unit(data) ** 2
        self.tree = grow(data, self.single(data.x), data.weights, min_samples_leaf=min_leaf, random_state=data.seed)
        values, rows = node_values(self.tree, data), self.tree.weighted_n_node_samples
        self.values = smoothed(values, rows[:, None] if values.ndim > 1 else rows, 1.0, data.classes)
        self.points, self.evaluated = points, data.evaluated

    def predictions(self, points: int) -> Array:
        leaves = self._leaves(self.points[:points])[self.tree.apply(self.single(self.evaluated))]
        return np.asarray(self.values.take(leaves.T, axis=0))

    def predictor(self, point: int) -> CutTree:
        return CutTree(self.tree, self.values[self._leaves(self.points[[point]])[:, 0]], self.single)

    def _leaves(self, points: Array) -> Array:
        """For each node and (depth, lambda), its ancestor that is a leaf after cutting and pruning."""
        tree, (depths, lambdas) = self.tree, points.T
        left, right = tree.children_left, tree.children_right
        levels, nodes = [], np.array([0])
        while len(nodes := nodes[left[nodes] >= 0]):
            levels.append(nodes)
            nodes = np.concatenate([left[nodes], right[nodes]])
        cut = [np.broadcast_to(depths <= depth, (len(n), len(points))) for depth, n in enumerate(levels)]
        if lambdas.any():
            weight = tree.weighted_n_node_samples
            cost = (tree.impurity * self.impurity_unit * weight / weight[0])[:, None] + lambdas
            for depth, nodes in reversed(list(enumerate(levels[: int(depths.max())]))):
                own, below = cost[nodes], cost[left[nodes]] + cost[right[nodes]]
                cut[depth] = cut[depth] | ((own <= below) & (lambdas > 0))
                cost[nodes] = np.where(cut[depth], own, below)
        leaves = np.zeros((tree.node_count, len(points)), dtype=np.int32)
        for nodes, stops in zip(levels, cut):
            above = leaves[nodes]
            stops = stops | (above != nodes[:, None])
            for children in (left[nodes], right[nodes]):
                leaves[children] = np.where(stops, above, children[:, None])
        return leaves
