"""Ridge regression: one decomposition gives every lambda."""

import numpy as np

from ..core.arrays import Array
from .base import Grid, Params, Path, Shape, Training, decade_above, decades, penalty
from .linear import DEGREE, Linear, LinearFamily, LinearPath, default_degrees, least_squares_problem

# The normal equations lose as many digits as their condition number has.
_WELL_CONDITIONED = 1e9
# Columns that agree this closely differ only by single-precision rounding.
_ROUNDING = 1e-6


class Ridge(LinearFamily):
    name = "ridge"
    classification = False
    rival_trials = 2
    parameters = (DEGREE, penalty(on_path=True))

    def defaults(self, shape: Shape, params: Params) -> Grid:
        least = 1e-8 if shape.quantities <= 2 else 1e-3
        most = 10 * decade_above(max(shape.rows, shape.width))
        return {"degree": default_degrees(shape, 15, 1e9), "lambda": decades(least, most)}

    def seconds(self, shape: Shape, params: Params, path: Grid) -> float:
        width = self.expanded_width(shape, params)
        side = min(width, shape.rows)
        return 1e-3 + shape.rows * (5e-7 + width * (8e-9 + side * 3e-11)) + side**3 * 4e-10

    def is_essential(self, shape: Shape) -> bool:
        return True

    def fit(self, data: Training, params: Params, path: Grid) -> Path:
        terms, x, y, intercept = least_squares_problem(data, params["degree"])
        solved = ridge_coefficients(x, y, np.array(path["lambda"], dtype=float), data.quantities)
        return LinearPath((Linear(terms, coefficients[:, None], intercept) for coefficients in solved), data.evaluated)


def ridge_coefficients(x: Array, y: Array, lambdas: Array, inputs: int) -> Array:
    """A row of coefficients for each lambda. The first `inputs` columns are of degree 1."""
    wide = x.shape[1] > len(x)
    squares, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    if (squares[0] + lambdas.min()) * _WELL_CONDITIONED > squares[-1]:
        solved = ((y if wide else y @ x) @ vectors / (squares + lambdas[:, None])) @ vectors.T
        return np.asarray(solved @ x if wide else solved)

    if not wide:
        triangle = np.asarray(np.linalg.qr(np.column_stack([x, y]), mode="r"))
        x, y = triangle[:, :-1], triangle[:, -1]
    left, singular, right = np.linalg.svd(x, full_matrices=False)
    # Powers may be that ill-conditioned and still hold signal; plain columns may not.
    plain = np.linalg.svd(x[:, :inputs], compute_uv=False) if 0 < inputs < x.shape[1] else singular
    cut_off = _ROUNDING if plain[-1] < _ROUNDING * plain[0] else 1e-13
    kept = singular > cut_off * singular[0]
    shrunk = singular[kept] / (singular[kept] ** 2 + lambdas[:, None])
    return np.asarray((y @ left[:, kept] * shrunk) @ right[kept])
