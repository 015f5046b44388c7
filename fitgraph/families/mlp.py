"""scikit-learn's multilayer perceptron, an epoch at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import config_context

from ..model.arrays import Array
from .base import Params, Training
from .network import Layers, NetworkFamily, batch_size


class Mlp(NetworkFamily):
    name = "mlp"

    def train(self, data: Training, x: Array, y: Array, params: Params) -> Iterator[Layers]:
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        network = (MLPClassifier if data.classes else MLPRegressor)(
            hidden_layer_sizes=[params["width"]] * params["layers"],
            alpha=params["lambda"],
            learning_rate_init=params["learning_rate"],
            batch_size=batch_size(len(y)),
            # A generator, not a seed: a seed would give every epoch the same order.
            random_state=np.random.RandomState(data.seed),
        )
        first: dict[str, Any] = {"classes": np.arange(data.classes)} if data.classes else {}
        weights = None if data.weights is None else data.weights.astype(np.float32)
        while True:
            with config_context(skip_parameter_validation=True, assume_finite=True):
                network.partial_fit(x, y, sample_weight=weights, **first)
            first = {}
            _flush_vanishing(network.coefs_)
            yield list(zip(network.coefs_, network.intercepts_))


def _flush_vanishing(layers: list[Array]) -> None:
    """Weight decay drives dead units towards denormal numbers, on which arithmetic is very slow."""
    for weights in layers:
        weights[np.abs(weights) < 1e-15] = 0
