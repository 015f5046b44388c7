"""What the network families share: their settings, and a shipped model that needs only NumPy."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array, probabilities
from ..model.scaling import Scale, make_scale
from .base import SCALE, Family, Grid, Parameter, Params, Path, Shape, Training, Walk, count, penalty

Layers = list[tuple[Array, Array]]
Waves = Array | None  # frequencies and phases, each of them periodic features by quantities
EPOCHS = [1, 2, 3, 5, 7, 10, 15, 20, 30, 40, 55, 75, 100, 140, 200]
_ROWS_AT_ONCE = 1024
_THREADED_BATCH = 512  # with so many rows, even a small network spends most of a step outside the interpreter


@dataclass(frozen=True)
class Network:
    scale: Scale
    layers: Layers
    classes: int
    centre: float
    spread: float
    activation: str = "relu"
    waves: Waves = None

    def __call__(self, x: Array) -> Array:
        return self.on_scaled(self.scale(x))

    def on_scaled(self, x: Array) -> Array:
        # A few rows at a time stay in the processor's cache.
        scores = [self._scores(rows) for rows in np.array_split(x, 1 + len(x) // _ROWS_AT_ONCE)]
        return np.asarray(probabilities(np.concatenate(scores), self.classes) * self.spread + self.centre)

    def _scores(self, x: Array) -> Array:
        if self.waves is not None:
            x = with_waves(x, angles_of(x, self.waves))
        for weights, bias in self.layers[:-1]:
            x = x @ weights + bias
            x *= gate(x, self.activation)
        weights, bias = self.layers[-1]
        return np.asarray(x @ weights + bias)


def gate(sums: Array, activation: str) -> Array:
    """The share of its sum that each unit passes on."""
    if activation == "relu":
        return np.asarray(sums > 0)
    shares = np.tanh(0.5 * sums)  # the logistic function, by a quicker way that cannot overflow
    shares += 1
    shares *= 0.5
    return np.asarray(shares)


def angles_of(x: Array, waves: Array) -> Array:
    frequencies, phases = waves
    return np.asarray(x[:, None, : phases.shape[1]] * frequencies + phases)


def with_waves(x: Array, angles: Array) -> Array:
    return np.hstack([x, np.sin(angles).reshape(len(x), angles.shape[1] * angles.shape[2])])


def batch_size(rows: int, most: int) -> int:
    """Small tables get small batches, so that an epoch still takes several steps."""
    return min(rows, most, max(16, rows // 8))


def _weights(shape: Shape, params: Params) -> int:
    inputs = shape.width + params.get("periodic", 0) * shape.quantities
    return int(params["width"] * (inputs + shape.outputs + (params["layers"] - 1) * params["width"]))


class NetworkFamily(Family):
    trials = 6
    patience = 3
    threaded_products = 5e6  # a step with fewer multiplications spends most of its time in the interpreter
    parameters: tuple[Parameter, ...] = (
        count("width", "low"),
        count("layers", "low", log=False, most=100),
        count("epochs", "low", on_path=True, most=100_000),
        penalty(),
        Parameter("learning_rate", log=True, least=1e-8, plain=0.003),
        Parameter("batch", whole=True, log=True, least=1, plain=200),
        SCALE,
    )

    def defaults(self, shape: Shape, params: Params) -> Grid:
        return {
            "width": [4, 16, 64, 256],
            "layers": [1, 2],
            "epochs": EPOCHS,
            "lambda": [1e-4, 0.01, 0.1, 1.0],
            "learning_rate": [0.003],
            "batch": [200],
            "scale": shape.scales,
        }

    def starters(self, shape: Shape) -> list[Params]:
        sizes = [(64, 2, 0.1), (64, 2, 0.01), (256, 1, 0.1), (16, 1, 1.0)]
        return [{"width": w, "layers": n, "lambda": decay, "scale": shape.scales[0]} for w, n, decay in sizes]

    def is_python_bound(self, shape: Shape, params: Params) -> bool:
        batch = batch_size(shape.rows, params["batch"])
        return batch < _THREADED_BATCH and _weights(shape, params) * batch < self.threaded_products

    def expanded_width(self, shape: Shape, params: Params) -> int:
        return int(max(shape.width, params["width"]))

    def seconds(self, shape: Shape, params: Params, path: Grid) -> float:
        weights = _weights(shape, params)
        steps = shape.rows * 0.7 / batch_size(shape.rows, params["batch"])
        curved_units = params["width"] * params["layers"] if params.get("activation") == "silu" else 0
        each_row = 3e-7 + weights * 7e-11 + (curved_units + params.get("periodic", 0) * shape.quantities) * 4e-9
        epoch = 5e-5 + steps * (2.5e-5 * params["layers"] + weights * 2e-9) + shape.rows * each_row
        return float(min(max(path["epochs"]), 90) * epoch)

    def fit(self, data: Training, params: Params, path: Grid) -> Path:
        return Walk(self._steps(data, params, path), None)

    def _steps(self, data: Training, params: Params, path: Grid) -> Iterator[tuple[Network, Array]]:
        scale = make_scale(params["scale"], np.float32)
        x = scale.fit_transform(data.x, data.quantities, data.weights).astype(np.float32, copy=False)
        centre, spread = data.target_scale
        y = data.y if data.classes else ((data.y - centre) / spread).astype(np.float32)
        # Many fits lie open at once, and must not each hold on to the prepared rows.
        evaluated, data = scale(data.evaluated), replace(data, x=None, evaluated=None)
        epochs = self.train(data, x, y, params)
        for done, wanted in zip([0, *path["epochs"]], path["epochs"]):
            for _ in range(wanted - done):
                data.check_time()
                layers, waves = next(epochs)
            copied = [(weights.astype(float), bias.astype(float)) for weights, bias in layers]
            model = Network(scale, copied, data.classes, centre, spread, params.get("activation", "relu"))
            if waves is not None:
                model = replace(model, waves=waves.astype(float))
            yield model, model.on_scaled(evaluated)

    @abstractmethod
    def train(self, data: Training, x: Array, y: Array, params: Params) -> Iterator[tuple[Layers, Waves]]:
        """The weights after each epoch, without end."""
