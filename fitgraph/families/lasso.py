"""Lasso and elastic net: each lambda starts from the solution before it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from .active_set import minimise_l1
from .base import Grid, Parameter, Params, Path, Shape, Training, decade_above, decades, penalty
from .linear import DEGREE, Linear, LinearFamily, LinearPath, default_degrees, least_squares_problem
from .ridge import ridge_coefficients

_STANDARD_SPREAD = 10


class Lasso(LinearFamily):
    name = "lasso"
    classification = False
    rival_trials = 2
    parameters: tuple[Parameter, ...] = (DEGREE, penalty(on_path=True))

    def defaults(self, shape: Shape, params: Params) -> Grid:
        # On scaled columns, no lambda above the target's spread leaves a coefficient.
        most = decade_above(shape.target_spread)
        least = most * (1e-3 if shape.width > shape.rows / 2 else 1e-5)
        return {"degree": default_degrees(shape, 10, 2e8), "lambda": decades(least, most, 4)}

    def seconds(self, shape: Shape, params: Params, path: Grid) -> float:
        width = self.expanded_width(shape, params)
        side = min(width, shape.rows)
        solving = len(path["lambda"]) * (1.5e-4 + side**2 * 4e-8 + side * width * 5e-9)
        return 1e-3 + shape.rows * (5e-7 + width * (8e-9 + side * 3e-11)) + solving

    def selects_columns(self, params: Params) -> bool:
        return bool(params.get("l1_ratio", 1.0))

    def fit(self, data: Training, params: Params, path: Grid) -> Path:
        return LinearPath(_steps(data, params["degree"], params.get("l1_ratio", 1.0), path), data.evaluated)


class ElasticNet(Lasso):
    name = "elastic_net"
    by_default = False
    rival_trials = 0
    parameters = (*Lasso.parameters, Parameter("l1_ratio", most=1, plain=0.5))

    def defaults(self, shape: Shape, params: Params) -> Grid:
        # The L1 penalty is in the target's unit, and the L2 penalty is not. So the defaults are those for a target
        # whose spread is between 1 and 10, converted to the same two penalties on this one.
        unit, ratio = _target_unit(shape), params.get("l1_ratio", 0.5)
        standard = super().defaults(replace(shape, target_spread=_STANDARD_SPREAD), params)
        factor = 1 / (ratio / unit + (1 - ratio))
        return {
            "degree": standard["degree"],
            "lambda": [float(f"{strength * factor:.3g}") for strength in standard["lambda"]],
            "l1_ratio": [_converted(ratio, unit) for ratio in (0.2, 0.5, 0.8)],
        }

    def starters(self, shape: Shape) -> list[Params]:
        return [{**starter, "l1_ratio": _converted(0.5, _target_unit(shape))} for starter in super().starters(shape)]


def _target_unit(shape: Shape) -> float:
    return decade_above(shape.target_spread) / _STANDARD_SPREAD


def _converted(l1_ratio: float, unit: float) -> float:
    return l1_ratio * unit / (l1_ratio * unit + (1 - l1_ratio))


def _steps(data: Training, degree: int, l1_ratio: float, path: Grid) -> Iterator[Linear]:
    terms, x, y, intercept = least_squares_problem(data, degree)
    rows, width = x.shape
    gram = x.T @ x if width <= 2 * rows else None
    linear, weights, l2 = y @ x, np.zeros(width), 0.0

    def block(active: Array) -> Array:
        if gram is None:
            matrix = (columns := x[:, active]).T @ columns
        else:
            matrix = gram.take(active, axis=0).take(active, axis=1)
        if l2:
            matrix.flat[:: len(active) + 1] += l2
        return np.asarray(matrix)

    def times(w: Array) -> Array:
        return np.asarray((x @ w @ x if gram is None else gram @ w) + l2 * w)

    for strength in path["lambda"]:
        data.check_time()
        l1, l2 = rows * strength * l1_ratio, rows * strength * (1 - l1_ratio)
        if l1:
            weights = minimise_l1(block, times, linear, np.full(width, l1), weights)
        else:
            weights = ridge_coefficients(x, y, np.array([l2]), data.quantities)[0]
        yield Linear(terms, weights[:, None], intercept, sparse=l1 > 0)
