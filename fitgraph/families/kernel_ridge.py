"""Kernel ridge regression with a Matérn 3/2 kernel. All classes share one factorisation, so many cost no more."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve

from ..core.arrays import Array, as_outputs, mean, softmax
from ..model.scaling import Scale, make_scale
from .base import SCALE, Family, Grid, Parameter, Params, Path, Shape, Training, Walk, penalty

_CELLS_AT_ONCE = 2**17  # of the kernel, which then stay in the processor's cache
_ROWS_AT_ONCE = 2048  # enough for a quick product of the kernel with itself
_MEASURED_ROWS = 200  # for the median distance
_JITTER = 1e-6  # on the centres' own kernel, which copies of a row would make singular
_MOST_CENTRES = 10_000  # their kernel takes 0.8 GB
# Each round fits a few rows, and stretches every column by a power of the mean squared gradient along it. These
# values gave the least held-out loss on public tables.
_RELEVANCE_ROWS, _RELEVANCE_ROUNDS, _RELEVANCE_LAMBDA, _RELEVANCE_POWER = 900, 3, 0.03, 0.35
_ROWS_FOR_FEW_CENTRES = 20_000  # with more, a thousand centres fall far behind boosting and the network
_CLASSES_THAT_COST = 100  # with so many, solving for them takes longer than the factorisation
_RELEVANCE_OUTPUTS = 8  # more classes are mixed at random into this many
# A fitted class share is bent smoothly to stay above 0, over about this range. The temperature does the rest.
_SOFT_FLOOR = 0.05


class KernelRidge(Family):
    name = "kernel_ridge"
    uncalibrated = True
    trials = 6
    parameters = (
        Parameter("bandwidth", "high", log=True, least=1e-6),
        penalty(on_path=True, least=1e-8),
        Parameter("column_weights", choices=("equal", "learned"), plain="equal"),
        Parameter("centres", whole=True, log=True, least=2, most=_MOST_CENTRES, plain=2000),
        SCALE,
    )

    def defaults(self, shape: Shape, params: Params) -> Grid:
        return {
            "bandwidth": [0.25, 0.5, 1.0, 2.0, 4.0],
            "lambda": [1e-4, 1e-3, 0.01, 0.1, 1.0],
            "column_weights": ["learned", "equal"],
            "centres": _centres(shape),
            "scale": shape.scales,
        }

    def starters(self, shape: Shape) -> list[Params]:
        first, second = shape.scales
        few, many = min(_centres(shape)), max(_centres(shape))
        names = ("column_weights", "bandwidth", "centres", "scale")
        starters = [
            ("learned", 2.0, few, first),
            ("equal", 1.0, few, first),
            ("learned", 1.0, many, first),
            ("learned", 4.0, few, second),
        ]
        return [dict(zip(names, values)) for values in starters]

    def is_essential(self, shape: Shape) -> bool:
        return shape.has_many_classes

    def promise(self, shape: Shape) -> float:
        if shape.rows > _ROWS_FOR_FEW_CENTRES and not shape.has_many_classes:
            return 1
        return 8 if shape.one_unit else 3

    def seconds(self, shape: Shape, params: Params, path: Grid) -> float:
        rows = 0.7 * shape.rows
        centres, cell = min(rows, params["centres"]), 6e-9 + shape.width * 5e-11
        kernels = (shape.rows + min(rows, 2000)) * centres * cell
        products = rows * centres**2 * 2.5e-11 if rows > centres else 0
        solving = len(path["lambda"]) * (centres**3 * 1e-11 + centres**2 * 1e-8)
        solving += shape.outputs * centres * (rows + len(path["lambda"]) * (centres + shape.rows / 4)) * 5e-11
        few = min(rows, _RELEVANCE_ROWS) if params["column_weights"] == "learned" else 0
        each_cell = cell + 2e-8 + min(shape.outputs, _RELEVANCE_OUTPUTS) * shape.width * 5e-11
        return float(3e-3 + kernels + products + solving + _RELEVANCE_ROUNDS * few**2 * each_cell)

    def fit(self, data: Training, params: Params, path: Grid) -> Path:
        return Walk(_steps(data, params, path), None)


def _centres(shape: Shape) -> list[int]:
    """The first number keeps a fit near half a second, but for many classes, where no other family does better."""
    if shape.classes >= _CLASSES_THAT_COST:
        return [500, 2000]
    if shape.has_many_classes:
        return [2000] if shape.rows < 3000 else [2000, 4000]
    if shape.rows < 2000:
        return [2000]
    return [1500 if shape.rows < 10_000 else 1000, 3000]


@dataclass(frozen=True)
class Expansion:
    """A weighted sum of kernels around the centres."""

    scale: Scale
    stretch: Array  # of each scaled column, so that distances are in the kernel's own unit
    centres: Array
    dual: Array  # centres by outputs
    intercept: Array
    classes: int

    @property
    def rows_held(self) -> int:
        return len(self.centres)

    def __call__(self, x: Array) -> Array:
        return self.on_sums(_sums(self.scale(x) * self.stretch, self.centres, self.dual))

    def on_sums(self, sums: Array) -> Array:
        outputs = sums + self.intercept
        if not self.classes:
            return np.asarray(outputs[:, 0])
        shares = outputs if self.classes > 2 else np.column_stack([1 - outputs, outputs])
        probabilities = softmax(np.log(np.logaddexp(0, np.maximum(shares / _SOFT_FLOOR, -500))))
        return probabilities if self.classes > 2 else probabilities[:, 1]


def _steps(data: Training, params: Params, path: Grid) -> Iterator[tuple[Expansion, Array]]:
    scale, random = make_scale(params["scale"]), np.random.default_rng(data.seed)
    order = random.permutation(len(data.y))  # so that the first rows are a random sample
    x = scale.fit_transform(data.x, data.quantities, data.weights)[order]
    weights = np.ones(len(x)) if data.weights is None else data.weights[order]
    outputs = as_outputs(data.y[order], data.classes).reshape(len(x), -1)
    intercept = mean(outputs, weights)
    outputs = outputs - intercept

    stretch = np.ones(x.shape[1])
    if params["column_weights"] == "learned":
        few = slice(_RELEVANCE_ROWS)
        stretch = _relevance(x[few], outputs[few], weights[few], random)
    stretch = _in_median_distances(x, stretch) / params["bandwidth"]
    x *= stretch
    centres = x[: params["centres"]].copy()
    duals = _duals(x, centres, outputs, weights, path, data)

    # All points at once, so that the evaluated rows' kernel is computed only once too.
    sums = _sums(scale(data.evaluated) * stretch, centres, np.hstack(duals))
    for dual, own in zip(duals, np.split(sums, len(duals), axis=1)):
        model = Expansion(scale, stretch, centres, dual, intercept, data.classes)
        yield model, model.on_sums(own)


def _duals(x: Array, centres: Array, outputs: Array, weights: Array, path: Grid, data: Training) -> list[Array]:
    """For each lambda. With fewer centres than rows this is Nyström's method: least squares on the centres' kernels."""
    own = _kernel(centres, centres)
    if len(centres) == len(x):
        normal, wanted, penalised = own, outputs, np.diag(1 / np.maximum(weights, 1e-12))
    else:
        normal, wanted = np.zeros_like(own), np.zeros((len(centres), outputs.shape[1]))
        penalised = own + _JITTER * np.eye(len(own))
        for rows in _slices(len(x), _ROWS_AT_ONCE):
            data.check_time()
            roots = np.sqrt(weights[rows, None])
            kernel = _kernel(x[rows], centres)
            kernel *= roots
            normal += kernel.T @ kernel
            wanted += kernel.T @ (outputs[rows] * roots)
        normal += np.diag(1e-13 * np.diag(normal))  # more than the rounding of that sum
    duals = []
    for strength in path["lambda"]:
        data.check_time()
        duals.append(_solve(normal + strength * penalised, wanted))
    return duals


def _relevance(x: Array, outputs: Array, weights: Array, random: np.random.Generator) -> Array:
    """A stretch for each column, by how much the fitted function changes along it."""
    if outputs.shape[1] > _RELEVANCE_OUTPUTS:
        outputs = outputs @ random.normal(size=(outputs.shape[1], _RELEVANCE_OUTPUTS))
    stretch, penalised = np.ones(x.shape[1]), np.diag(_RELEVANCE_LAMBDA / np.maximum(weights, 1e-12))
    for _ in range(_RELEVANCE_ROUNDS):
        stretch = _in_median_distances(x, stretch)
        points = x * stretch
        distances = _distances(points, points)
        decay = np.exp(-distances)
        duals = _solve((1 + distances) * decay + penalised, outputs)
        # The kernel around c has the gradient exp(-distance) * (c - point).
        gradients = (decay @ (dual[:, None] * points) - (decay @ dual)[:, None] * points for dual in duals.T)
        squares = np.sum([weights @ gradient**2 for gradient in gradients], axis=0) * stretch**2
        if not squares.any():
            break
        stretch = (squares / squares.max()) ** _RELEVANCE_POWER
    return stretch


def _in_median_distances(x: Array, stretch: Array) -> Array:
    """The stretch, scaled so that the usual Matérn kernel has the median distance as its length."""
    points = x[:_MEASURED_ROWS] * stretch
    distances = _distances(points, points)
    apart = distances[distances > 1e-6 * distances.max()]
    return stretch * 3**0.5 / float(np.median(apart)) if len(apart) else stretch


def _distances(rows: Array, centres: Array) -> Array:
    squares = (-2 * rows) @ centres.T
    squares += np.vecdot(rows, rows)[:, None]
    squares += np.vecdot(centres, centres)
    return np.asarray(np.sqrt(np.abs(squares, out=squares), out=squares))


def _kernel(x: Array, centres: Array) -> Array:
    kernel = np.empty((len(x), len(centres)))
    for rows in _slices(len(x), _CELLS_AT_ONCE // len(centres)):
        distances = _distances(x[rows], centres)
        np.exp(-distances, out=kernel[rows])
        distances += 1
        kernel[rows] *= distances
    return kernel


def _sums(x: Array, centres: Array, dual: Array) -> Array:
    sums = np.empty((len(x), dual.shape[1]))
    for rows in _slices(len(x), _CELLS_AT_ONCE // len(centres)):
        sums[rows] = _kernel(x[rows], centres) @ dual
    return sums


def _slices(rows: int, step: int) -> Iterator[slice]:
    return (slice(start, start + step) for start in range(0, rows, step))


def _solve(matrix: Array, wanted: Array) -> Array:
    # NumPy's factorisation lets other threads run meanwhile.
    return np.asarray(cho_solve((np.linalg.cholesky(matrix).T, False), wanted, check_finite=False))
