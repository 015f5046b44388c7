"""Turns any column of pandas, Arrow or polars into its plain form, so that no later step meets another.

The plain forms are NumPy's numbers, booleans, dates and durations, text, categories, and whole numbers with blanks.
"""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

# By default a blank would turn these into floats, which cannot hold a long key.
_EXACT = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
_FLOATS_ARE_EXACT_TO = 2**53


def from_arrow(data: Any) -> Any:
    """A DataFrame for a table, and a Series for an array."""
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return from_arrow(pa.table({"cells": data}))["cells"]
    for place, column in enumerate(data.schema):
        if column.type == pa.time64("ns"):  # finer than Python's times
            data = data.set_column(place, column.name, data[place].cast(pa.time64("us"), safe=False))
        elif pa.types.is_dictionary(column.type) and pa.types.is_unsigned_integer(column.type.index_type):
            # As polars makes them, and as pyarrow 22 cannot convert them.
            signed = pa.dictionary(pa.int32(), column.type.value_type, column.type.ordered)
            data = data.set_column(place, column.name, data[place].cast(signed))
    return data.to_pandas(types_mapper=_EXACT.get, date_as_object=False)


def as_column(values: Any) -> pd.Series:
    """A list, an array or any library's series, in its plain form."""
    if hasattr(values, "to_arrow"):
        values = values.to_arrow()
    if isinstance(values, pa.Array | pa.ChunkedArray):
        values = pd.arrays.ArrowExtensionArray(values)
    return plain_column(values if isinstance(values, pd.Series) else pd.Series(values))


def is_plain(dtype: Any) -> bool:
    return (isinstance(dtype, np.dtype) and dtype.kind in "biufmM" and dtype != np.float16) or dtype == "str"


def plain_column(cells: pd.Series) -> pd.Series:
    dtype = cells.dtype
    if is_plain(dtype) or isinstance(dtype, pd.DatetimeTZDtype | pd.PeriodDtype):
        return cells
    if isinstance(dtype, pd.SparseDtype):
        return plain_column(cells.sparse.to_dense())
    if isinstance(dtype, pd.ArrowDtype):
        return plain_column(from_arrow(pa.array(cells.array)).set_axis(cells.index).rename(cells.name))
    if isinstance(dtype, pd.CategoricalDtype):
        return _plain_categories(cells)
    if dtype.kind in "biu":
        return cells if cells.hasnans else cells.astype(dtype.numpy_dtype)
    if dtype.kind == "f":
        return cells.astype(float)
    if isinstance(dtype, pd.StringDtype | pd.IntervalDtype) or dtype.kind == "c":
        return cells.astype("str")
    return _plain_objects(cells.astype(object))


def _plain_categories(cells: pd.Series) -> pd.Series:
    categories = plain_column(pd.Series(cells.cat.categories))
    are_measured = categories.dtype.kind in "mM" or cells.cat.categories.inferred_type in ("time", "decimal")
    if are_measured or not categories.is_unique:
        return pd.Series(categories.array.take(cells.cat.codes, allow_fill=True), cells.index, name=cells.name)
    return cells.cat.rename_categories(pd.Index(categories))


def _plain_objects(cells: pd.Series) -> pd.Series:
    filled = cells.dropna()
    kind = pd.api.types.infer_dtype(filled)
    if kind == "bytes":
        return cells.map(lambda cell: bytes(cell).decode(errors="backslashreplace"), na_action="ignore").astype("str")
    if kind in ("string", "time"):
        return cells.astype("str")
    if kind == "timedelta":
        return pd.to_timedelta(cells)
    if kind == "date":
        return pd.to_datetime(cells.astype("str"), format="ISO8601", errors="coerce") if _all_days(filled) else cells
    if kind == "integer" or (kind == "decimal" and all(cell.is_finite() and cell == int(cell) for cell in filled)):
        return _whole_numbers(cells)
    if kind == "decimal":
        # One with more digits than a float holds may be a key. As a quantity it is read all the same.
        return cells.astype(float) if all(Decimal(str(float(cell))) == cell for cell in filled) else cells
    if kind in ("floating", "mixed-integer-float") and not (filled.abs() > _FLOATS_ARE_EXACT_TO).any():
        return cells.where(cells.notna(), np.nan).astype(float)
    if len(filled) and all(type(cell) is pd.DateOffset for cell in filled):  # Arrow's and DuckDB's intervals
        return pd.to_timedelta(cells.map(_length, na_action="ignore"))
    return cells.infer_objects()


def _length(interval: pd.DateOffset) -> pd.Timedelta:
    parts = dict(interval.kwds)
    months = 12 * parts.pop("years", 0) + parts.pop("months", 0)
    return pd.Timedelta(days=months * 365.25 / 12) + pd.Timedelta(**{"days": 0, **parts})


def _all_days(dates: pd.Series) -> bool:
    return not any(hasattr(date, "hour") for date in dates)


def _whole_numbers(cells: pd.Series) -> pd.Series:
    is_blank = cells.isna().to_numpy()
    numbers = [int(cell) for cell in cells.mask(is_blank, 0)]
    try:
        whole = pd.arrays.IntegerArray(np.array(numbers, dtype=np.int64), is_blank)
    except OverflowError:
        return pd.Series(map(str, numbers), cells.index, "str", cells.name).mask(is_blank)
    return plain_column(pd.Series(whole, cells.index, name=cells.name))


def as_keys(cells: pd.Series) -> pd.Series:
    """Ids as they were written: a blank among them has made 1001 into 1001.0."""
    if cells.dtype == object:
        return cells.astype("str")
    if cells.dtype.kind == "f" and not ((cells % 1 > 0) | (cells.abs() > _FLOATS_ARE_EXACT_TO)).any():
        return plain_column(cells.astype("Int64"))
    return cells
