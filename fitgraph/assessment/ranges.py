"""Learns the ranges of a numeric prediction from the out-of-fold residuals."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..model.ranges import LEVELS, ErrorSize, Ranges
from ..scoring.measured import Truth
from .predictions import Predictions
from .slices import Binned
from .unevenness import Excess, significant_columns, uniform_ranks

# These were chosen for coverage in simulation (benchmarks/after.py).
_MOST_KNOTS = 12
_ROWS_A_BAND, _MOST_BANDS = 400, 5  # with fewer rows, a band's own tails are too rough
_LEAST_SIZE = 0.02  # of the mean error, so that no range has no width
_ALIKE_IN_A_GROUP, _ALIKE_IN_A_PERIOD = 0.5, 0.15  # at 0 each row is a case, and at 1 each unit is
_MOST_COLUMNS = 2
_PRIOR_ROWS = 20  # a bin's factor is drawn towards 1 as if by this many ordinary rows


def learn_ranges(scored: Predictions, inputs: Mapping[str, Binned], in_time_order: bool) -> Ranges:
    predictions, truth = scored.predictions, scored.truth
    residuals, rows = truth.y - predictions, len(np.unique(scored.rows))
    size = _size_by_prediction(predictions, np.abs(residuals), truth, min(truth.unit_count * 4, rows))
    relative, factors = residuals / size(predictions, {}), {}
    for name in _telling_columns(np.abs(relative), inputs, truth):
        column = inputs[name]
        factors[name] = column.bins, _factors(np.abs(relative), column, truth)
        relative = relative / factors[name][1][column.places]

    # Rows of one unit err alike, so they count for more than one case and for fewer than their number.
    cases = rows * (truth.unit_count / rows) ** (_ALIKE_IN_A_PERIOD if in_time_order else _ALIKE_IN_A_GROUP)
    bands = _bands(predictions, int(np.clip(cases // _ROWS_A_BAND, 1, _MOST_BANDS)))
    quantiles = [
        np.quantile(relative[band], LEVELS, weights=truth.shares[band], method="inverted_cdf") for band in bands
    ]
    centres = np.array([np.median(predictions[band]) for band in bands])
    floor = 0.0 if truth.y.min() >= 0 else -np.inf
    return Ranges(replace(size, factors=factors), centres, np.array(quantiles), cases / len(bands), rows, floor)


def _bands(predictions: Array, count: int) -> list[Array]:
    """The rows of up to `count` bands of about one size. Equal predictions share a band."""
    edges = np.quantile(predictions, np.arange(1, count) / count, method="lower")
    places = np.searchsorted(edges, predictions)
    return [np.flatnonzero(places == place) for place in np.unique(places)]


def _size_by_prediction(predictions: Array, errors: Array, truth: Truth, cases: int) -> ErrorSize:
    # As for any smoother, the best number of knots grows with the cube root of the cases.
    bands = _bands(predictions, int(np.clip(round(cases ** (1 / 3) / 1.5), 1, _MOST_KNOTS)))
    knots, sizes = (
        np.array([np.average(values[band], weights=truth.shares[band]) for band in bands])
        for values in (predictions, errors)
    )
    sizes = np.maximum(sizes, max(_LEAST_SIZE * errors.mean(), 1e-300))
    if len(knots) < 2 or knots[0] <= 0:
        return ErrorSize(knots, sizes, 0.0)
    logs = np.log(knots) - np.log(knots).mean()
    return ErrorSize(knots, sizes, float(np.clip(logs @ np.log(sizes) / max(logs @ logs, 1e-300), 0, 1)))


def _telling_columns(errors: Array, inputs: Mapping[str, Binned], truth: Truth) -> list[str]:
    """Those with a bin whose errors are clearly larger or smaller than the prediction alone suggests."""
    excess = Excess(uniform_ranks(errors), truth)
    p_values = {name: excess.p_values(column.places) for name, column in inputs.items()}
    return significant_columns(p_values)[:_MOST_COLUMNS]


def _factors(errors: Array, column: Binned, truth: Truth) -> Array:
    weights, usual = truth.shares * len(errors), max(errors @ truth.shares, 1e-300)
    total, rows = (np.bincount(column.places, own, len(column.bins)) for own in (weights * errors / usual, weights))
    return np.asarray((total + _PRIOR_ROWS) / (rows + _PRIOR_ROWS))
