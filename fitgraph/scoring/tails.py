"""Allows for the largest errors of a skewed target, which a sample often lacks.

Where errors grow with the prediction, the worst come from a large prediction that also happens to be far off. A sample
may hold both things and never the two together. Pairing every size with every relative error shows what it lacks.
"""

from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from .intervals import Spread
from .measured import Truth
from .scorer import Scorer

_SQUARED = ("rmse", "mse", "r2")
_LEAST_POWER = 0.25  # errors that grow more slowly than the prediction to this power count as even
_SMALLEST = 0.1  # quantile of the predictions; below it, an error says little about the prediction's size


def allow_for_tails(scorer: Scorer, value: float, spread: Spread, predictions: Array, truth: Truth) -> Spread:
    if scorer.name not in _SQUARED or truth.y.min() < 0 or (least := np.quantile(predictions, _SMALLEST)) <= 0:
        return spread
    errors, logs = np.abs(truth.y - predictions), np.log(np.maximum(predictions, least))
    if not errors.any() or not np.ptp(logs):
        return spread
    logs -= logs.mean()
    power = min(1.0, logs @ np.log(errors + errors.mean() / 10) / (logs @ logs))
    if power < _LEAST_POWER:
        return spread
    sizes = np.exp(power * logs)
    relative = errors / sizes / (truth.shares @ errors**2) ** 0.5
    # The moments of a row's squared error, as a multiple of the sample's mean one.
    mean, square, cube = ((truth.shares @ sizes ** (2 * n)) * (truth.shares @ relative ** (2 * n)) for n in (1, 2, 3))
    variance = square - mean**2
    if not variance > 0:
        return spread
    rows, half = len(errors), scorer.power / 2
    error = scorer.loss(value) * half * (variance / rows) ** 0.5
    skew = (cube - 3 * mean * variance - mean**3) / variance**1.5 / rows**0.5
    growth = half * max(0.0, np.log(mean))
    # Half the skew is enough, as the larger standard error already reaches further.
    return replace(spread, error=max(spread.error, error), skew=max(spread.skew, skew / 2), growth=growth)
