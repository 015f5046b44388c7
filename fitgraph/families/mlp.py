"""A multilayer perceptron: with plain settings, scikit-learn's network step for step, at a fraction of its cost."""

from collections.abc import Iterator
from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, as_outputs, sigmoid, softmax
from .base import Grid, Parameter, Params, Shape, Training, up_to
from .network import EPOCHS, Layers, NetworkFamily, Waves, angles_of, batch_size, gate, with_waves

# Step t of T counts (t / T) ** 5 in the average of the weights, so about the last sixth of them matter.
_RECENCY = 5
_ROWS_SEEN, _EPOCHS = 350_000, (20, 100)  # a default path ends after so many rows, but within these epochs
_LARGE_ROWS, _LARGE_EPOCHS = 50_000, 10  # these give a thousand steps, after which little is gained
_PERIODIC, _ALL_PERIODIC = 4, 100  # features for each quantity, and for all together
_FIRST_FREQUENCY = 0.5  # radians for a standard deviation; higher ones fitted noise on public tables


class Mlp(NetworkFamily):
    name = "mlp"
    parameters = (
        *NetworkFamily.parameters,
        Parameter("column_penalty", plain=0.0),
        Parameter("weights", choices=("last", "averaged"), plain="last"),
        Parameter("activation", choices=("relu", "silu"), plain="relu"),
        Parameter("periodic", whole=True, most=64, plain=0),
    )

    def defaults(self, shape: Shape, params: Params) -> Grid:
        # Averaging removes the jitter of large steps, which arrive in far fewer epochs.
        averages = params.get("weights") == "averaged"
        return {
            **super().defaults(shape, params),
            "layers": [1, 2, 3],
            "epochs": up_to(EPOCHS, _most_epochs(shape)) if averages else EPOCHS,
            "learning_rate": [0.01],
            "batch": [128 if shape.rows < 6000 else 256 if shape.rows < 30_000 else 512],
            "column_penalty": [0.0, 0.05, 0.2],
            "weights": ["averaged"],
            "activation": ["silu", "relu"],
            "periodic": sorted({0, _periodic(shape)}),
        }

    def starters(self, shape: Shape) -> list[Params]:
        names = ("width", "layers", "lambda", "column_penalty", "activation", "periodic")
        starters = [
            (64, 3, 0.01, 0.05, "silu", _periodic(shape)),
            (64, 2, 0.1, 0.0 if shape.one_unit else 0.2, "relu", 0),
            (16, 2, 0.1, 0.2, "silu", _periodic(shape)),
            (256, 1, 0.1, 0.05, "relu", 0),
        ]
        return [dict(zip(names, values), scale=shape.scales[0]) for values in starters]

    def promise(self, shape: Shape) -> float:
        return 4

    def train(self, data: Training, x: Array, y: Array, params: Params) -> Iterator[tuple[Layers, Waves]]:
        targets = as_outputs(y, data.classes).reshape(len(y), -1).astype(np.float32)
        periodic, random = (params["periodic"], data.quantities), np.random.RandomState(data.seed)
        sizes = [x.shape[1] + prod(periodic), *[params["width"]] * params["layers"], targets.shape[1]]
        # All weights lie in one vector, so that Adam updates them in a few operations.
        vectors = np.zeros((6, sum(_block_sizes(sizes)) + 2 * prod(periodic)), dtype=np.float32)
        flat, gradient, decay, momentum, square, averaged = vectors
        now, slopes, decayed, mean = (
            _Weights.within(one, sizes, periodic) for one in (flat, gradient, decay, averaged)
        )
        now.draw(random)
        for weights, _ in decayed.layers:
            weights[:] = params["lambda"]
        order, size, step = np.arange(len(y)), batch_size(len(y), params["batch"]), 0
        averages, pull = params["weights"] == "averaged", params["column_penalty"] / len(y) ** 0.5
        first, first_gradient = now.layers[0][0], slopes.layers[0][0]
        while True:
            order = order[random.permutation(len(y))]
            for start in range(0, len(y), size):
                rows = order[start : start + size]
                shares = None if data.weights is None else data.weights[rows, None].astype(np.float32)
                _backpropagate(now, slopes, x[rows], targets[rows], shares, data.classes, params["activation"])
                gradient += decay * flat
                gradient /= len(rows) if shares is None else shares.sum()
                if pull:
                    # On the length of each input's weights, so that a useless column fades out whole.
                    first_gradient += first * (pull / (np.sqrt(np.vecdot(first, first)) + 1e-3))[:, None]
                momentum += 0.1 * (gradient - momentum)
                square += 0.001 * (gradient * gradient - square)
                step += 1
                rate = params["learning_rate"] * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
                flat -= rate * momentum / (np.sqrt(square) + 1e-8)
                if averages:
                    averaged += (flat - averaged) * ((_RECENCY + 1) / (_RECENCY + step))
            # Dead units decay towards denormal numbers, on which arithmetic is very slow.
            vectors[np.abs(vectors) < [[1e-12], [0], [0], [1e-20], [1e-30], [1e-12]]] = 0
            yield mean if averages else now


def _most_epochs(shape: Shape) -> float:
    return _LARGE_EPOCHS if shape.rows >= _LARGE_ROWS else float(np.clip(_ROWS_SEEN / shape.rows, *_EPOCHS))


def _periodic(shape: Shape) -> int:
    return min(_PERIODIC, _ALL_PERIODIC // max(1, shape.quantities))


def _block_sizes(sizes: list[int]) -> list[int]:
    return [(before + 1) * after for before, after in pairwise(sizes)]


class _Weights(NamedTuple):
    """Views into one vector."""

    layers: Layers
    waves: Waves

    @classmethod
    def within(cls, flat: Array, sizes: list[int], periodic: tuple[int, int]) -> _Weights:
        *pieces, waves = np.split(flat, np.cumsum(_block_sizes(sizes)))
        blocks = (piece.reshape(-1, after) for piece, after in zip(pieces, sizes[1:]))
        return cls([(block[:-1], block[-1]) for block in blocks], waves.reshape(2, *periodic) if len(waves) else None)

    def draw(self, random: np.random.RandomState) -> None:
        for weights, bias in self.layers:
            bound = (6 / sum(weights.shape)) ** 0.5
            weights[:], bias[:] = (random.uniform(-bound, bound, part.shape) for part in (weights, bias))
        if self.waves is not None:
            self.waves[0] = random.normal(0, _FIRST_FREQUENCY, self.waves[0].shape)
            self.waves[1] = random.uniform(-np.pi, np.pi, self.waves[1].shape)


def _backpropagate(
    now: _Weights, slopes: _Weights, x: Array, targets: Array, row_weights: Array | None, classes: int, activation: str
) -> None:
    layers, angles = now.layers, None if now.waves is None else angles_of(x, now.waves)
    inputs, gates = [x if angles is None else with_waves(x, angles)], []
    for weights, bias in layers[:-1]:
        sums = inputs[-1] @ weights + bias
        gates.append(gate(sums, activation))
        inputs.append(sums * gates[-1])
    scores = inputs[-1] @ layers[-1][0] + layers[-1][1]
    error = (softmax(scores) if classes > 2 else sigmoid(scores) if classes else scores) - targets
    if row_weights is not None:
        error *= row_weights
    for index in reversed(range(len(layers))):
        np.matmul(inputs[index].T, error, out=slopes.layers[index][0])
        np.add.reduce(error, out=slopes.layers[index][1])
        if index:
            passed = gates[index - 1]
            error = np.dot(error, layers[index][0].T)
            error *= passed if activation == "relu" else passed + inputs[index] * (1 - passed)
    if angles is not None and slopes.waves is not None:
        along_angles = (error @ layers[0][0][x.shape[1] :].T).reshape(angles.shape) * np.cos(angles)
        slopes.waves[0] = np.einsum("rfq,rq->fq", along_angles, x[:, : angles.shape[2]])
        slopes.waves[1] = along_angles.sum(axis=0)
