"""The series in a table that has several rows for each date."""

from itertools import combinations

import numpy as np
import pandas as pd

from ..model.arrays import Array, spaced
from ..tables.dataset import Dataset

_TRIED_COLUMNS, _GLANCED_ROWS = 12, 20_000
_STRAY_ROWS = 0.02  # the share that may repeat a date within their series


def find_series(data: Dataset, times: Array) -> Array | None:
    """A number for each row's series: what tells apart the rows of one date, such as the store or the hour."""
    dates = pd.factorize(times, use_na_sentinel=False)[0]
    if _repeats(dates) <= _STRAY_ROWS:
        return None
    numbers = data.inputs.numbers[:, : len(data.schema.sources("number", "boolean"))]
    columns = [*([] if data.groups is None else [data.groups]), *data.inputs.codes.T, *numbers.T]
    glance = spaced(len(data), _GLANCED_ROWS)
    few_valued = (column for column in columns if len(pd.unique(column[glance])) < len(glance) / 3)
    codes = [pd.factorize(column, use_na_sentinel=False)[0] for _, column in zip(range(_TRIED_COLUMNS), few_valued)]
    codes.sort(key=np.max)
    for first, second in [*zip(codes, codes), *combinations(codes, 2)]:
        series = pd.factorize(first * (second.max() + 1) + second)[0]
        # Many short series tell any rows apart by chance. Real ones fill their calendar.
        fills_calendar = (series.max() + 1) * (dates.max() + 1) <= 3 * len(data)
        if fills_calendar and _repeats(dates * (series.max() + 1) + series) <= _STRAY_ROWS:
            return np.asarray(series)
    return None


def _repeats(codes: Array) -> float:
    return 1 - len(pd.unique(codes)) / len(codes)
