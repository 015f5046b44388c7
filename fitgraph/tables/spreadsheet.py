"""Writes CSV files in which the user's text stays text when a spreadsheet opens them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from ..core.findings import Finding

# What a spreadsheet would run. A signed number is no formula, and nor is a sign alone.
_FORMULA, _HARMLESS = r"\s*[=+\-@]|[\t\r]", r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]"


def _needs_guard(text: pd.Series) -> pd.Series:
    return text.str.match(_FORMULA) & ~text.str.fullmatch(_HARMLESS)


def _defused(cells: Any) -> Any:
    text = cells.astype("str")
    return text.where(~_needs_guard(text), "'" + text)


def guard_findings(columns: Iterable[pd.Series], file: str, remedy: str) -> list[Finding]:
    """A finding if a CSV file of these columns would not hold them exactly."""
    for text in (cells.astype("str") for cells in columns if cells.dtype.kind not in "biuf"):
        if len(changed := text[_needs_guard(text)]):
            change = f"In {file}, values such as {changed.iloc[0]!r} get a leading '"
            return [Finding("formulas_guarded", f"{change}, so that no spreadsheet runs them. {remedy}.")]
    return []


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


def read_written_csv(path: Path, text: Iterable[str] = ()) -> pd.DataFrame:
    """What `write_csv` wrote, without its guards. The columns in `text` are not read as numbers."""
    kinds = dict.fromkeys(text, pa.string())
    cells = csv.ConvertOptions(column_types=kinds, null_values=[""], strings_can_be_null=True)
    frame = csv.read_csv(
        path, parse_options=csv.ParseOptions(newlines_in_values=True), convert_options=cells
    ).to_pandas()
    for name in frame.select_dtypes("str"):
        bare = frame[name].str.removeprefix("'")
        frame[name] = bare.where(_needs_guard(bare), frame[name])
    return frame
