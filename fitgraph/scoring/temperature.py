"""Temperature scaling: the one factor on a classifier's log-odds that gives the least log loss."""

import numpy as np

from ..core.arrays import Array, softmax
from ..model.decision import log_shares
from .measured import Truth

_LEAST, _MOST = 0.02, 20.0  # beyond these a model has no signal, or makes no mistake
_STEPS, _SETTLED = 30, 1e-3  # of Newton's method, which usually settles to this share within five
_STRIDE = 2.0  # the most that one step may multiply or divide the factor by


def inverse_temperature(predictions: Array, truth: Truth) -> float:
    """As if there were one more row, with a random class: a few rows without a mistake do not prove certainty."""
    logs = log_shares(predictions, truth.classes)
    extra = 1 / len(truth.y)
    observed = truth.shares @ (logs[np.arange(len(logs)), truth.y] + extra * logs.mean(axis=1)) / (1 + extra)
    factor = 1.0
    for _ in range(_STEPS):
        # The loss is convex in the factor. Its gradient is the expected logarithm less the observed one, and its
        # curvature is the logarithm's variance.
        weighted = softmax(factor * logs) * logs
        expected = weighted.sum(axis=1)
        gradient = truth.shares @ expected - observed
        curvature = truth.shares @ (np.vecdot(weighted, logs) - expected**2)
        stepped = np.clip(factor - gradient / max(curvature, 1e-12), factor / _STRIDE, factor * _STRIDE)
        factor, before = float(np.clip(stepped, _LEAST, _MOST)), factor
        if abs(factor - before) < _SETTLED * before:
            break
    return factor
