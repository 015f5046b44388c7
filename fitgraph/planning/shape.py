"""What a family may know of a study's rows when it sets its default ranges."""

import numpy as np
from scipy.stats import skew

from ..core.arrays import Array, spaced
from ..families.base import Shape
from ..model.preparation import WORDS, flag_counts
from ..model.response import log_offset
from ..tables.dataset import Dataset

# The skewness from which a log link competes. A log-normal target has it once its spread is a quarter of its size.
_SKEWED = 0.75
_RANGED_ROWS = 500  # enough to see a column's range
# This many columns whose ranges are all within a few times the usual one are probably pixels or a spectrum.
_ALIKE_COLUMNS, _ALIKE_RANGES = 16, 3


def measure_shape(data: Dataset, rows: Array, planned_rows: int) -> Shape:
    levels = np.array([np.count_nonzero(np.bincount(codes)) for codes in data.inputs.codes[rows].T], dtype=int)
    flags, is_encoded = flag_counts(levels, data.classes)
    encoded = is_encoded.sum() * max(1, data.classes - 1)
    sample = data.inputs.numbers[rows[spaced(len(rows), _RANGED_ROWS)]]
    ranges = np.fmax.reduce(sample, axis=0) - np.fmin.reduce(sample, axis=0)
    ranges = ranges[ranges > 0]
    y = data.y[rows]
    has_logarithm = not data.classes and y.min() >= 0 and y.max() > y.min()
    may_grow = data.times is not None and y.min() > 0  # by a steady share, which a logarithm makes a straight line
    return Shape(
        rows=planned_rows,
        columns=len(data.schema.columns),
        quantities=int(sample.shape[1] + np.count_nonzero(levels == 2) + encoded),
        flags=int(flags.sum() + WORDS * len(data.inputs.words)),
        classes=data.classes,
        target_spread=float(y.std()),
        one_unit=len(ranges) >= _ALIKE_COLUMNS and bool(ranges.max() <= _ALIKE_RANGES * np.median(ranges)),
        log_spread=float(np.log(y + log_offset(y)).std()) if has_logarithm else None,
        suits_log=bool(has_logarithm and (may_grow or skew((y - y.min()) / np.ptp(y)) > _SKEWED)),
    )
