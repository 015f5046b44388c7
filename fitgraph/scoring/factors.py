"""The factor by which predictions of a skewed target suit a metric best, for each point of a path."""

import numpy as np

from ..core.arrays import Array, quantile
from .measured import Truth

_NEWTON_STEPS = 3  # the first is exact where the target is far above 1


def smearing_factor(predictions: Array, truth: Truth) -> Array:
    """Makes a fit to the logarithm right on average. It aims at the median, which lies below a skewed target's mean."""
    if truth.y.min() > 0:
        # Duan's factor, on centred residuals: a level that the folds miss is no reason to move the final model.
        residuals = np.log(truth.y) - np.log(np.maximum(predictions, truth.y.min() / 10))
        return np.asarray(np.exp(residuals - (residuals @ truth.shares)[:, None]) @ truth.shares)
    predicted = predictions @ truth.shares
    return np.asarray(np.divide(truth.y @ truth.shares, predicted, np.ones(len(predicted)), where=predicted > 0))


def mape_factor(predictions: Array, truth: Truth) -> Array:
    """As |y - c p| / y = |y / p - c| p / y, the best c is the median of y / p, weighted by p / y."""
    ratios = truth.y / np.maximum(predictions, truth.y.min() / 1e6)
    return quantile(ratios, 0.5, truth.shares / ratios)


def rmsle_factor(predictions: Array, truth: Truth) -> Array:
    """By Gauss-Newton steps in the factor's logarithm."""
    factor, logged = np.ones(len(predictions)), np.log1p(truth.y)
    for _ in range(_NEWTON_STEPS):
        scaled = factor[:, None] * np.maximum(predictions, 0)
        gradient, residuals = scaled / (1 + scaled), logged - np.log1p(scaled)
        step = (gradient * residuals) @ truth.shares / np.maximum(gradient**2 @ truth.shares, 1e-300)
        factor *= np.exp(np.clip(step, -1, 1))
    return factor
