"""Takes the user's rows as a DataFrame, and finds columns in it by name."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.errors import InputError, listing
from .columns import from_arrow, is_plain, plain_column
from .labels import label_key


def has_names(rows: Any) -> bool:
    """Whether it is a table with named columns, rather than an array."""
    return isinstance(rows, pd.DataFrame | pa.Table | pa.RecordBatch) or hasattr(rows, "to_arrow")


def as_frame(rows: Any) -> pd.DataFrame:
    """Any table, or one row, as a DataFrame of plain columns whose names are text. A named index becomes columns."""
    try:
        frame = _as_pandas(rows)
    except ValueError, TypeError:
        raise InputError(f"Expected a table of rows and columns, not this {type(rows).__name__}.") from None
    if frame.columns.dtype != "str":
        frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    if named := [name for name in frame.index.names if name is not None and str(name) not in frame.columns]:
        frame = frame.reset_index(named).rename(columns=str)
    if all(map(is_plain, set(frame.dtypes))):
        return frame
    columns = {place: plain_column(cells).reset_index(drop=True) for place, (_, cells) in enumerate(frame.items())}
    return pd.DataFrame(columns, copy=False).set_axis(frame.columns, axis=1).set_axis(frame.index)


def _as_pandas(rows: Any) -> pd.DataFrame:
    if isinstance(rows, pd.Series) or (isinstance(rows, dict) and not any(map(np.ndim, rows.values()))):
        rows = [dict(rows)]
    rows = rows.to_arrow() if hasattr(rows, "to_arrow") else rows
    if isinstance(rows, pa.Table | pa.RecordBatch):
        return from_arrow(rows)
    return pd.DataFrame(rows.to_pandas() if hasattr(rows, "to_pandas") else rows)


def refuse_repeated_names(names: Iterable[Any]) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"More than one column is named {listing(repeated)}; rename one.")


def match_columns(wanted: Iterable[str], present: Iterable[Any]) -> dict[str, Any]:
    """The present name of each wanted column that exists: as typed, else in any case and spacing."""
    present = list(present)
    exact = {str(name): name for name in present}
    matched = {name: exact[name] for name in wanted if name in exact}
    if rest := [name for name in wanted if name not in exact]:
        loose: dict[str, list[Any]] = {}
        for name in set(present) - set(matched.values()):
            loose.setdefault(label_key(name).casefold(), []).append(name)
        alike = {name: loose.get(label_key(name).casefold(), []) for name in rest}
        matched |= {name: names[0] for name, names in alike.items() if len(names) == 1}
    return matched
