"""Writes CSV files in which the user's text stays text when a spreadsheet opens them."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv

# What a spreadsheet would run. A signed number is no formula.
_FORMULA, _NUMBER = r"\s*[=+\-@]|[\t\r]", r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"


def _defused(cells: Any) -> Any:
    text = cells.astype("str")
    return text.where(~(text.str.match(_FORMULA) & ~text.str.fullmatch(_NUMBER)), "'" + text)


def write_csv(frame: pd.DataFrame, path: Path, separator: str = ",") -> None:
    def cells(column: pd.Series) -> Any:
        # Arrow would write True as true and 2.0 as 2, which are not the user's labels.
        is_whole = column.dtype.kind == "f" and not (column.iloc[:1000] % 1 > 0).any()
        return pa.array(column if column.dtype.kind in "iuf" and not is_whole else _defused(column))

    names = _defused(pd.Series(frame.columns)).tolist()
    table = pa.table([cells(frame.iloc[:, index]) for index in range(frame.shape[1])], names=names)
    try:
        bare = csv.WriteOptions(delimiter=separator, quoting_style="none", quoting_header="none")
        csv.write_csv(table, str(path), bare)
    except pa.ArrowInvalid:  # some cell holds a separator, a quote or a line break
        csv.write_csv(table, str(path), csv.WriteOptions(delimiter=separator))
