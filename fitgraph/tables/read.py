"""Opens a table in any supported format. Cells are not yet typed."""

import json
import os
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from lzma import LZMAError
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from .. import limits
from ..errors import InputError, listing, suggestion
from ..findings import Finding
from ..model.frames import as_frame, match_columns, refuse_repeated_names
from ..passwords import expand, without_secrets
from ..settings import Settings
from .delimited import as_utf8, read_delimited
from .layout import find_header, without_decoration
from .packed import check_workbook, unpacked
from .samples import load_sample

# Whole numbers too long for a float are keys, and stay text.
_JSON = json.JSONDecoder(parse_int=lambda digits: digits if len(digits) > 16 else int(digits))
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    source: str  # how messages name it
    findings: list[Finding] = field(default_factory=list)
    unordered: bool = False  # a query returns its rows in any order
    separator: str | None = None  # set for a text file


def read_table(settings: Settings, wanted: Sequence[str], frame: Any = None) -> Table:
    """The table of `settings.data`, or `frame`. The `wanted` columns tell a header from a title."""
    if settings.query and (frame is not None or "://" not in expand(settings.data or "")):
        raise InputError("query needs data to be a database URL, such as sqlite:///shop.db.")
    if frame is not None:
        table = Table(as_frame(frame), "the table")
    elif settings.data is None:
        raise InputError("No data is set: name a file, as in fitgraph run houses.csv --target Price.")
    elif settings.data.startswith("example:"):
        table = Table(load_sample(settings.data.removeprefix("example:")), settings.data)
    elif "://" in expand(settings.data):
        from .query import run_query

        table = Table(run_query(settings.data, settings.query), "the query's result", unordered=True)
    else:
        table = _read_file(settings, wanted)
    return _checked(table)


def data_path(data: str) -> Path:
    return Path(expand(data)).expanduser()


def is_part_of_data(path: Path, data: str | None) -> bool:
    """Whether writing to `path` would change the table that `data` names."""
    try:
        file = re.sub(r"^sqlite[^:]*:///(?:file:)?([^?]*).*", r"\1", expand(data or ""))
    except InputError:  # a result may be saved where its data's variable is not set
        return False
    if not file or not os.path.exists(source := Path(file).expanduser()):  # noqa: PTH110  (Path's raises on a long URL)
        return False
    if (path.parent.resolve() / path.name).is_relative_to(source.resolve()):
        return True
    return path.exists() and any(part.exists() and path.samefile(part) for part in [source, *source.rglob("*")])


def _read_file(settings: Settings, wanted: Sequence[str]) -> Table:
    from python_calamine import CalamineError

    assert settings.data is not None
    path, source = data_path(settings.data), Path(settings.data).name
    if not path.is_file() and not (path.is_dir() and any(path.rglob("*.parquet"))):
        raise InputError(f"There is no file {without_secrets(settings.data)}.")
    if path.suffix.lower() in (".db", ".sqlite", ".sqlite3"):
        raise InputError(f"{source} is a database; set data to sqlite:///{settings.data}, and query to the SQL.")
    limits.refuse_above(limits.FILE_BYTES, path.stat().st_size, f"bytes in {source}", "take a sample")
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            return Table(_columnar(path, "parquet"), source)
        with unpacked(path) as (file, suffix):
            if settings.sheet and suffix not in _WORKBOOKS:
                raise InputError(f"sheet is for workbooks, and {source} is not one.")
            if suffix in (".parquet", ".pq", ".feather"):
                return Table(_columnar(file, "feather" if suffix == ".feather" else "parquet"), source)
            if suffix in (".jsonl", ".ndjson", ".json"):
                return Table(_json_lines(file, source, settings.encoding), source)
            if suffix in _WORKBOOKS:
                check_workbook(file, path)
                (frame, notes), separator = _worksheet(file, settings.sheet, wanted), None
            else:
                frame, notes, separator = read_delimited(file, source, settings.encoding, wanted)
    except InputError:
        raise
    except (OSError, EOFError, ValueError, LookupError, BadZipFile, CalamineError, LZMAError, zlib.error) as error:
        cause = str(error).strip().split("\n")[0][:200].rstrip(".")
        raise InputError(f"Cannot read {source} as {suffix[1:] or 'text'}: {cause}.") from None
    frame, more = without_decoration(frame)
    return Table(frame, source, [Finding("file_layout", note) for note in [*notes, *more]], separator=separator)


def _columnar(file: Any, form: str) -> pd.DataFrame:
    """Parquet or Feather. A small file can stand for a vast table, so its size is checked first."""
    import pyarrow.dataset as arrow

    if isinstance(file, Path):
        stored = arrow.dataset(file, format=form)
        rows, columns = stored.count_rows(), len(stored.schema)
    else:
        file_format = arrow.IpcFileFormat() if form == "feather" else arrow.ParquetFileFormat()
        stored = file_format.make_fragment(file)
        rows, columns = stored.count_rows(), len(stored.physical_schema)
        file.seek(0)
    _refuse_shape(rows, columns)
    return (pd.read_feather if form == "feather" else pd.read_parquet)(file)


def _json_lines(file: Any, source: str, encoding: str | None) -> pd.DataFrame:
    text = bytes(as_utf8(file, "the file", encoding)[0])
    limits.refuse_above(limits.ROWS, max(text.count(b"{"), text.count(b"[")), f"records in {source}", "take a sample")
    try:
        frame = pd.DataFrame(_JSON.decode(text.decode()) if text.lstrip()[:1] == b"[" else _records(text))
    except RecursionError:
        raise limits.too_deep(source) from None
    for name in frame.columns[frame.dtypes == "object"]:
        for cell in frame[name]:
            if isinstance(cell, list | dict):
                limits.refuse_sprawl(cell, f"A cell of {name!r} in {source}")
    return frame


def _records(text: bytes) -> list[dict[str, Any]]:
    records = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            records += [dict(**_JSON.decode(line.decode()))] if line.strip() else []
        except (ValueError, TypeError):
            raise ValueError(f"line {number} is not one JSON object") from None
    return records


def _worksheet(file: Any, name: str | None, wanted: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    book = pd.read_excel(file, None, engine="calamine", header=None, dtype=object, na_filter=False)
    heads = {title: cells.head(50).astype(str).to_numpy().tolist() for title, cells in book.items() if len(cells) > 1}
    headers = {title: find_header(head, wanted) for title, head in heads.items()}
    if not headers:
        raise ValueError("no sheet has rows")
    if name is None:
        fitting = [title for title in heads if match_columns(wanted, heads[title][headers[title]])] or list(heads)
        if len(fitting) > 1:
            raise InputError(f"The workbook has the sheets {listing(fitting)}; set sheet to the one to use.")
        name = fitting[0]
    elif name not in headers:
        raise InputError(f"The workbook has no sheet {name!r} with rows. {suggestion(name, headers)}")
    cells, header = book[name], headers[name]
    frame = cells.iloc[header + 1 :].set_axis(cells.iloc[header].tolist(), axis=1)
    notes = [f"Read the sheet {name!r}."] * (len(heads) > 1) + [f"Skipped {header} row(s) above the header."] * (
        header > 0
    )
    return frame.mask(frame == ""), notes


def _refuse_shape(rows: int, columns: int) -> None:
    limits.refuse_above(limits.ROWS, rows, "rows", "take a sample")
    limits.refuse_above(limits.COLUMNS, columns, "columns", "drop some before reading")
    limits.refuse_above(limits.CELLS, rows * columns, "cells", "take a sample")


def _checked(table: Table) -> Table:
    frame = as_frame(table.frame)
    if frame.empty:
        raise InputError(f"There are no rows in {table.source}.")
    _refuse_shape(*frame.shape)
    names = [str(name).strip() or f"Unnamed: {index}" for index, name in enumerate(frame.columns)]
    refuse_repeated_names(names)
    frame = frame.set_axis(names, axis=1).reset_index(drop=True).infer_objects()
    return Table(frame, table.source, table.findings, table.unordered, table.separator)
