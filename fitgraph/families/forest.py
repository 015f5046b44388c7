"""A random forest: the first trees of a large forest are a smaller forest."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn import config_context

from ..core.arrays import Array, smoothed
from ..model.precision import AS_THEY_ARE, SinglePrecision
from .base import Family, Grid, Parameter, Params, Path, Shape, Training, Walk, count, up_to
from .tree import CutTree, grow, growing_seconds, node_values

_EXTRA_VOTES = 0.1
_COSTLY_ROWS = 2000  # from here on, two forests of 100 trees took up to half of a default search


class Forest(Family):
    name = "forest"
    trials = 6
    least_trials = 2  # small leaves suit a clean target and large ones a noisy target, and no path runs between them
    parameters = (
        count("min_leaf", "high"),
        count("trees", "low", on_path=True, most=10_000),
        # 0 stands for scikit-learn's default: all columns for a number, their root for classes.
        Parameter("column_share", most=1, plain=0.0),
        Parameter("splits", choices=("best", "random"), plain="best"),
    )

    def defaults(self, shape: Shape, params: Params) -> Grid:
        return {
            "min_leaf": up_to([1, 3, 8, 20], shape.rows / 10),
            "trees": up_to([1, 2, 5, 10, 25, 50, 100], 100 if shape.rows < _COSTLY_ROWS else 50),
            "column_share": [0.0, 0.5],
            "splits": ["best", "random"],
        }

    def starters(self, shape: Shape) -> list[Params]:
        return [
            {"min_leaf": 1, "column_share": 0.5 if shape.classes else 0.0, "splits": "random"},
            {"min_leaf": 8, "column_share": 0.5, "splits": "random"},
            {"min_leaf": 3, "column_share": 0.0 if shape.classes else 0.5, "splits": "best"},
        ]

    def promise(self, shape: Shape) -> float:
        return 2 if shape.rows < _COSTLY_ROWS else 1

    def seconds(self, shape: Shape, params: Params, path: Grid) -> float:
        share = params["column_share"] or (max(shape.width, 1) ** -0.5 if shape.classes else 1)
        growing = growing_seconds(shape, params["min_leaf"]) * share * (0.6 if params["splits"] == "best" else 0.2)
        return float(max(path["trees"]) * (3e-4 + growing + shape.rows * 1.5e-7))

    def is_python_bound(self, shape: Shape, params: Params) -> bool:
        return self.seconds(shape, params, {"trees": [1]}) < 5e-4

    def fit(self, data: Training, params: Params, path: Grid) -> Path:
        return Walk(_steps(data, params, path), None)


@dataclass(frozen=True)
class Trees:
    trees: list[CutTree]
    classes: int
    single: SinglePrecision = AS_THEY_ARE

    def __call__(self, x: Array) -> Array:
        x = self.single(x)
        return self.average(sum(tree(x) for tree in self.trees))

    def average(self, total: Array | int) -> Array:
        return smoothed(np.asarray(total) / len(self.trees), len(self.trees), _EXTRA_VOTES, self.classes)


def _steps(data: Training, params: Params, path: Grid) -> Iterator[tuple[Trees, Array]]:
    single = SinglePrecision.of(data.x)
    x, evaluated, rows = single(data.x), single(data.evaluated), len(data.y)
    columns = float(params["column_share"]) or ("sqrt" if data.classes else 1.0)
    random_splits = params["splits"] == "random"
    # Seeds and draws follow scikit-learn's forests, whose trees these then are.
    seeds, random = np.random.RandomState(data.seed), np.random.RandomState()
    chances = None if data.weights is None else data.weights / data.weights.sum()
    trees: list[CutTree] = []
    total: Array | int = 0
    for size in path["trees"]:
        while len(trees) < size:
            data.check_time()
            seed, weights = seeds.randint(np.iinfo(np.int32).max), data.weights
            if not random_splits:
                random.seed(seed)
                weights = np.bincount(random.choice(rows, rows, p=chances), minlength=rows).astype(float)
            random.seed(seed)
            with config_context(skip_parameter_validation=True, assume_finite=True):
                tree = grow(
                    data, x, weights, random_splits,
                    min_samples_leaf=params["min_leaf"], max_features=columns, random_state=random,
                )  # fmt: skip
            trees.append(CutTree(tree, node_values(tree, data)))
            total = total + trees[-1](evaluated)
        model = Trees(trees.copy(), data.classes, single)
        yield model, model.average(total)
