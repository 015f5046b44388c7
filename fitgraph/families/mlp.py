"""A multilayer perceptron: with plain settings, scikit-learn's network step for step, at a fraction of its cost."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..core.arrays import Array, as_outputs, sigmoid, softmax
from .base import Grid, Parameter, Params, Shape, Training, up_to
from .network import EPOCHS, Layers, NetworkFamily, batch_size

# Step t of T counts (t / T) ** 5 in the average of the weights, so about the last sixth of them matter.
_RECENCY = 5


class Mlp(NetworkFamily):
    name = "mlp"
    parameters = (
        *NetworkFamily.parameters,
        Parameter("column_penalty", plain=0.0),
        Parameter("weights", choices=("last", "averaged"), plain="last"),
    )

    def defaults(self, shape: Shape, params: Params) -> Grid:
        # Averaging removes the jitter of large steps, which arrive in far fewer epochs.
        averages = params.get("weights") == "averaged"
        return {
            **super().defaults(shape, params),
            "epochs": up_to(EPOCHS, max(30, 800_000 / shape.rows)) if averages else EPOCHS,
            "learning_rate": [0.01],
            "batch": [200 if shape.rows < 4000 else 500],
            "column_penalty": [0.0, 0.05, 0.2],
            "weights": ["averaged"],
        }

    def starters(self, shape: Shape) -> list[Params]:
        penalties = (0.0, 0.05, 0.0, 0.05) if shape.one_unit else (0.2, 0.0, 0.05, 0.2)
        return [{**plain, "column_penalty": p} for plain, p in zip(super().starters(shape), penalties)]

    def promise(self, shape: Shape) -> float:
        return 4

    def train(self, data: Training, x: Array, y: Array, params: Params) -> Iterator[Layers]:
        targets = as_outputs(y, data.classes).reshape(len(y), -1).astype(np.float32)
        sizes = [x.shape[1], *[params["width"]] * params["layers"], targets.shape[1]]
        # All weights lie in one vector, so that Adam updates them in a few operations.
        vectors = np.zeros((6, sum((before + 1) * after for before, after in pairwise(sizes))), dtype=np.float32)
        flat, gradient, decay, momentum, square, averaged = vectors
        layers, gradients, random = _layers(flat, sizes), _layers(gradient, sizes), np.random.RandomState(data.seed)
        for (weights, bias), (decayed, _) in zip(layers, _layers(decay, sizes)):
            bound = (6 / sum(weights.shape)) ** 0.5
            weights[:], bias[:] = (random.uniform(-bound, bound, part.shape) for part in (weights, bias))
            decayed[:] = params["lambda"]
        order, size, step = np.arange(len(y)), batch_size(len(y), params["batch"]), 0
        averages, pull = params["weights"] == "averaged", params["column_penalty"] / len(y) ** 0.5
        first, first_gradient = layers[0][0], gradients[0][0]
        while True:
            order = order[random.permutation(len(y))]
            for start in range(0, len(y), size):
                rows = order[start : start + size]
                shares = None if data.weights is None else data.weights[rows, None].astype(np.float32)
                _backpropagate(layers, gradients, x[rows], targets[rows], shares, data.classes)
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
            yield _layers(averaged, sizes) if averages else layers


def _layers(flat: Array, sizes: list[int]) -> Layers:
    edges = np.cumsum([(before + 1) * after for before, after in pairwise(sizes)])
    blocks = (block.reshape(-1, after) for block, after in zip(np.split(flat, edges[:-1]), sizes[1:]))
    return [(block[:-1], block[-1]) for block in blocks]


def _backpropagate(
    layers: Layers, gradients: Layers, x: Array, targets: Array, row_weights: Array | None, classes: int
) -> None:
    inputs = [x]
    for weights, bias in layers[:-1]:
        inputs.append(np.maximum(inputs[-1] @ weights + bias, 0))
    scores = inputs[-1] @ layers[-1][0] + layers[-1][1]
    error = (softmax(scores) if classes > 2 else sigmoid(scores) if classes else scores) - targets
    if row_weights is not None:
        error *= row_weights
    for index in reversed(range(len(layers))):
        np.matmul(inputs[index].T, error, out=gradients[index][0])
        np.add.reduce(error, out=gradients[index][1])
        if index:
            error = np.dot(error, layers[index][0].T)
            error *= inputs[index] > 0
