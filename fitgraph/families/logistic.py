"""Logistic regression, binary and multinomial, with L1 and L2 penalties."""

from collections.abc import Iterator

import numpy as np

from ..model.scaling import Polynomial
from .base import Grid, Parameter, Params, Path, Shape, Training, decade_above, decades, penalty
from .linear import DEGREE, Linear, LinearFamily, LinearPath, default_degrees
from .logistic_solver import NEWTON_WEIGHTS, LogisticSolver


class Logistic(LinearFamily):
    name = "logistic"
    regression = False
    rival_trials = 2
    parameters = (DEGREE, penalty(on_path=True), Parameter("l1_ratio", most=1, plain=0.0))

    def defaults(self, shape: Shape, params: Params) -> Grid:
        large = shape.width * shape.outputs > NEWTON_WEIGHTS
        # No coefficient survives an L1 penalty above half the rows.
        most = decade_above(shape.rows / 2 if params.get("l1_ratio") else 3 * max(shape.rows, shape.width))
        return {
            "degree": default_degrees(shape, 6, 3e8),
            "lambda": decades(0.1 if large else 0.01, most),
            "l1_ratio": [0.0, 1.0],
        }

    def starters(self, shape: Shape) -> list[Params]:
        return [{"degree": degree, "l1_ratio": ratio} for degree in (1, 2) for ratio in (0.0, 1.0)]

    def seconds(self, shape: Shape, params: Params, path: Grid) -> float:
        width = self.expanded_width(shape, params)
        weights = min(width, shape.rows) * shape.outputs
        sweep = 5e-5 + shape.rows * (8e-9 * shape.outputs + weights * 3e-10)
        if weights > NEWTON_WEIGHTS and not params["l1_ratio"]:
            point = 80 * sweep
        else:
            point = 7 * sweep + shape.rows * weights**2 * 2e-11 + weights**3 * 1e-10
        return 1e-3 + shape.rows * width * 2e-8 + len(path["lambda"]) * point * (3 if params["l1_ratio"] else 1)

    def is_essential(self, shape: Shape) -> bool:
        return not shape.has_many_classes

    def fit(self, data: Training, params: Params, path: Grid) -> Path:
        return LinearPath(_steps(data, params["degree"], params["l1_ratio"], path), data.evaluated)


def _steps(data: Training, degree: int, l1_ratio: float, path: Grid) -> Iterator[Linear]:
    terms = Polynomial(data.quantities, degree, data.period)
    x, basis = terms.fit_transform(data.x, data.weights), None
    wide = x.shape[1] > len(x)
    if not l1_ratio and (wide or x.shape[1] * (data.classes - 1) > NEWTON_WEIGHTS // 2):
        # An L2 penalty is blind to rotation, and principal axes are fewer and uncorrelated.
        squares, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
        kept = squares > 1e-12 * squares[-1]
        basis = x.T @ vectors[:, kept] / np.sqrt(squares[kept]) if wide else vectors[:, kept]
        x = x @ basis
    solver = LogisticSolver(x, data.y, data.weights, data.classes, data.check_time)
    del x
    for strength in path["lambda"]:
        weights = solver.solve(strength * l1_ratio, strength * (1 - l1_ratio))
        coefficients = weights[:-1] if basis is None else basis @ weights[:-1]
        yield Linear(terms, coefficients, weights[-1], data.classes, sparse=strength * l1_ratio > 0)
