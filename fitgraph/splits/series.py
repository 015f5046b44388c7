"""The series in a table that has several rows for each date."""

from itertools import combinations, islice

import numpy as np
import pandas as pd

from ..core.arrays import Array, crossed
from ..tables.dataset import Dataset

_TRIED_COLUMNS, _GLANCED_ROWS, _GLANCED_DATES = 12, 20_000, 8
_STRAY_ROWS = 0.02  # the share that may repeat a date within their series


def find_series(data: Dataset, times: Array) -> Array | None:
    """A number for each row's series: what tells apart the rows of one date, such as the store or the hour."""
    dates = _codes(times)
    if _repeats(dates) <= _STRAY_ROWS:
        return None
    # All the rows of some dates are enough to judge by.
    rows = np.flatnonzero(dates % max(1, min(len(data) // _GLANCED_ROWS, dates.max() // _GLANCED_DATES)) == 0)
    dates = _codes(dates[rows])
    numbers = data.inputs.numbers[:, : len(data.schema.sources("number", "boolean"))]
    columns = [*([] if data.groups is None else [data.groups]), *data.inputs.codes.T, *numbers.T]
    few_valued = (column for column in columns if len(pd.unique(column[rows])) < len(rows) / 3)
    tried = [(column, _codes(column[rows])) for column in islice(few_valued, _TRIED_COLUMNS)]
    tried.sort(key=lambda entry: entry[1].max())
    for (first, first_codes), (second, second_codes) in [*zip(tried, tried), *combinations(tried, 2)]:
        series = _codes(crossed(first_codes, second_codes))
        # Many short series tell any rows apart by chance. Real ones fill their calendar.
        fills_calendar = (series.max() + 1) * (dates.max() + 1) <= 3 * len(rows)
        if fills_calendar and _repeats(_codes(crossed(dates, series))) <= _STRAY_ROWS:
            return _codes(crossed(_codes(first), _codes(second)))
    return None


def _codes(values: Array) -> Array:
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0])


def _repeats(codes: Array) -> float:
    return float(1 - (codes.max() + 1) / len(codes))
