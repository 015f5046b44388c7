"""Support vector machines: one kernel matrix serves every lambda."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC, SVR

from ..core.arrays import Array, probabilities
from ..model.scaling import Scale, make_scale
from .base import SCALE, Family, Grid, Parameter, Params, Path, Shape, Training, Walk, decades, penalty

# Past this many rows the kernel matrix is too large to hold, and libsvm computes it as it goes.
_KERNEL_ROWS = 9000
_CELLS_AT_ONCE = 2**22


class Svm(Family):
    name = "svm"
    uncalibrated = True
    parameters = (
        Parameter("gamma", "low", log=True, least=1e-300),
        penalty(on_path=True, least=1e-300),
        Parameter("kernel", choices=("rbf", "linear"), plain="rbf"),
        SCALE,
    )

    def defaults(self, shape: Shape, params: Params) -> Grid:
        # A linear kernel converges very slowly under a small lambda.
        linear = params.get("kernel") == "linear"
        return {
            "gamma": [_gamma(shape, step) for step in range(-3, 4)],
            "lambda": decades(1, 1e4, 1) if linear else decades(0.03, 10),
            "kernel": ["rbf", "linear"],
            "scale": shape.scales,
        }

    def starters(self, shape: Shape) -> list[Params]:
        rbf = [{"kernel": "rbf", "gamma": _gamma(shape, step), "scale": shape.scales[0]} for step in (0, -2, 2)]
        return [*rbf, {**rbf[0], "scale": "column"}, {"kernel": "linear", "scale": "column"}]

    def promise(self, shape: Shape) -> float:
        return 8 if shape.one_unit else 1

    def objection(self, given: Grid, has_weights: bool) -> str | None:
        is_idle = given.get("kernel") == ["linear"] and "gamma" in given
        return "gamma would do nothing with its linear kernel" if is_idle else None

    def relevant(self, params: Params) -> Params:
        return {name: value for name, value in params.items() if name != "gamma" or params["kernel"] == "rbf"}

    def seconds(self, shape: Shape, params: Params, path: Grid) -> float:
        solving = len(path["lambda"]) * (6e-9 if shape.classes else 3e-8) / shape.outputs**0.5
        solving *= 4 if params["kernel"] == "linear" else 1
        return float(len(path["lambda"]) * 1e-3 + shape.rows**2 * (5e-9 + shape.width * 3e-11 + solving))

    def coefficient_count(self, shape: Shape, path: Grid) -> int:
        return len(path["lambda"]) * shape.rows * comb(shape.classes, 2)  # there is a machine for each pair of classes

    def fit(self, data: Training, params: Params, path: Grid) -> Path:
        return Walk(_steps(data, params, path), None)


def _gamma(shape: Shape, step: int) -> float:
    """Half-decades from the gamma at which typical rows are one kernel width apart."""
    typical = round(-2 * np.log10(max(1.0, shape.quantities + shape.flags / 4)))
    return float(f"{10 ** ((typical + step) / 2):.3g}")


def _kernel(a: Array, b: Array, gamma: float | None) -> Array:
    products = a @ b.T
    if gamma is None:
        return np.asarray(products)
    products *= 2 * gamma
    products -= gamma * (a**2).sum(axis=1)[:, None]
    products -= gamma * (b**2).sum(axis=1)
    return np.asarray(np.exp(np.minimum(products, 0, out=products), out=products))


@dataclass(frozen=True)
class Machine:
    scale: Scale
    gamma: float | None
    vectors: Array
    dual: Array  # vectors by margins: one margin, or one for each pair of classes
    intercept: Array
    classes: int

    @property
    def rows_held(self) -> int:
        return len(self.vectors)

    def __call__(self, x: Array) -> Array:
        x, step = self.scale(x), max(1, _CELLS_AT_ONCE // max(1, len(self.vectors)))
        pieces = (_kernel(x[i : i + step], self.vectors, self.gamma) for i in range(0, len(x), step))
        return self.on_margins(np.concatenate([piece @ self.dual for piece in pieces]))

    def on_margins(self, margins: Array) -> Array:
        margins = margins + self.intercept
        if self.classes > 2:
            # A class scores its worst margin, so one that wins all its duels is the likeliest.
            scores = np.full((self.classes, len(margins)), np.inf)
            for (first, second), margin in zip(combinations(range(self.classes), 2), margins.T):
                scores[first] = np.minimum(scores[first], margin)
                scores[second] = np.minimum(scores[second], -margin)
            margins = scores.T
        return probabilities(margins, self.classes)


def _steps(data: Training, params: Params, path: Grid) -> Iterator[tuple[Machine, Array]]:
    scale, gamma = make_scale(params["scale"]), params.get("gamma")
    x = scale.fit_transform(data.x, data.quantities, data.weights)
    centre, spread = data.target_scale
    y = data.y if data.classes else (data.y - centre) / spread
    held = len(x) <= _KERNEL_ROWS
    matrix = _kernel(x, x, gamma) if held else x
    options = {"kernel": "precomputed"} if held else {"kernel": params["kernel"], "gamma": gamma or 1}

    machines, supports = [], []
    for strength in path["lambda"]:
        data.check_time()
        with config_context(skip_parameter_validation=True, assume_finite=True):
            fitted = (SVC if data.classes else SVR)(C=1 / strength, **options).fit(matrix, y, data.weights)
        dual = _by_pair(fitted) if data.classes > 2 else fitted.dual_coef_.T * spread
        intercept = fitted.intercept_ * spread + centre
        machines.append(Machine(scale, gamma, x[fitted.support_], dual, intercept, data.classes))
        supports.append(fitted.support_)
        if not len(data.evaluated):
            yield machines[-1], np.empty(0)
    del matrix

    # All points at once, so that the evaluated rows' kernel is computed only once too.
    duals = np.zeros((len(x), len(machines), len(machines[0].intercept)))
    for point, (machine, support) in enumerate(zip(machines, supports)):
        duals[support, point] = machine.dual
    evaluated, step = scale(data.evaluated), max(1, _CELLS_AT_ONCE // len(x))
    margins = np.empty((len(evaluated), *duals.shape[1:]))
    for start in range(0, len(evaluated), step):
        margins[start : start + step] = np.tensordot(_kernel(evaluated[start : start + step], x, gamma), duals, 1)
    for point, machine in enumerate(machines):
        yield machine, machine.on_margins(margins[:, point])


def _by_pair(fitted: SVC) -> Array:
    """libsvm's packed coefficients, as a column for each pair of classes."""
    edges = np.concatenate([[0], np.cumsum(fitted.n_support_)])
    pairs = list(combinations(range(len(fitted.n_support_)), 2))
    dual = np.zeros((edges[-1], len(pairs)))
    for column, (first, second) in enumerate(pairs):
        for own, row in ((first, second - 1), (second, first)):
            dual[edges[own] : edges[own + 1], column] = fitted.dual_coef_[row, edges[own] : edges[own + 1]]
    return dual
