"""Opens a table in any supported format. Cells are not yet typed."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..core import limits
from ..core.errors import InputError, listing, suggestion
from ..core.findings import Finding
from ..model.frames import as_frame, match_columns, refuse_repeated_names
from ..settings.definition import Settings
from ..settings.passwords import expand, without_secrets
from . import columnar, statistical
from .delimited import as_utf8, read_delimited
from .header import NO_HEADER, find_start
from .layout import without_decoration
from .packed import check_workbook, unpacked
from .samples import load_sample
lazy from .query import run_query

# Whole numbers too long for a float are keys, and stay text.
_JSON = json.JSONDecoder(parse_int=lambda digits: digits if len(digits) > 15 else int(digits))
_COLUMNAR = (".parquet", ".pq", ".feather", ".arrow")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    source: str  # how messages name it
    findings: list[Finding] = field(default_factory=list)
    unordered: bool = False  # a query returns its rows in any order
    separator: str | None = None  # set for a text file
    has_header: bool = True


def read_table(settings: Settings, wanted: Sequence[str], frame: Any = None, keys: Sequence[str] = ()) -> Table:
    """The table of `settings.data`, or `frame`. The `wanted` columns tell a header from a title.

    The columns `keys` name rows or groups, and keep every digit.
    """
    if settings.query and (frame is not None or "://" not in expand(settings.data or "")):
        raise InputError("query needs data to be a database URL, such as sqlite:///shop.db.")
    if frame is not None:
        table = Table(frame, "the table")
    elif settings.data is None:
        raise InputError("No data is set: name a file, as in fitgraph run houses.csv --target Price.")
    elif settings.data.startswith("example:"):
        table = Table(load_sample(settings.data.removeprefix("example:")), settings.data)
    elif "://" in expand(settings.data):
        table = Table(run_query(settings.data, settings.query), "the query's result", unordered=True)
    else:
        table = _read_file(settings, wanted, keys)
    if settings.header is False and table.has_header:
        raise InputError(f"header is for text files and workbooks, and {table.source} is neither.")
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


def _read_file(settings: Settings, wanted: Sequence[str], keys: Sequence[str]) -> Table:
    assert settings.data is not None
    path, source = data_path(settings.data), Path(settings.data).name
    if not path.is_file() and not any(file.suffix in (".parquet", ".pq") for file in path.rglob("*")):
        raise InputError(f"There is no file {without_secrets(settings.data)}.")
    if path.suffix.lower() in (".db", ".sqlite", ".sqlite3"):
        raise InputError(f"{source} is a database; set data to sqlite:///{settings.data}, and query to the SQL.")
    limits.refuse_above(limits.FILE_BYTES, path.stat().st_size, f"bytes in {source}", "take a sample")
    suffix = ".parquet" if path.is_dir() else path.suffix.lower()
    try:
        if path.is_dir():
            return Table(columnar.read_folder(path), source)
        with unpacked(path) as (file, suffix):
            if settings.sheet and suffix not in _WORKBOOKS:
                raise InputError(f"sheet is for workbooks, and {source} is not one.")
            if suffix in _COLUMNAR:
                return Table(columnar.read_file(file, suffix in (".feather", ".arrow")), source)
            if suffix in _JSON_SUFFIXES:
                return Table(_json_lines(file, source, settings.encoding), source)
            if suffix in statistical.READERS:
                return Table(statistical.READERS[suffix](file, settings.encoding), source)
            if suffix in _WORKBOOKS:
                check_workbook(file, path)
                (frame, notes), separator = _worksheet(file, settings, wanted), None
            else:
                frame, notes, separator = read_delimited(file, source, settings, wanted, keys)
    except InputError, MemoryError:
        raise
    except Exception as error:  # each reader has errors of its own for a damaged file
        cause = (str(error).strip() or "it ends early").split("\n")[0][:200].rstrip(".")
        raise InputError(f"Cannot read {source} as {suffix[1:] or 'text'}: {cause}.") from None
    frame, more = without_decoration(frame)
    findings = [Finding("file_layout", note) for note in [*notes, *more]]
    has_header = settings.header is not False and NO_HEADER not in notes
    return Table(frame, source, findings, separator=separator, has_header=has_header)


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
        except ValueError, TypeError:
            raise ValueError(f"line {number} is not one JSON object") from None
    return records


def _worksheet(file: Any, settings: Settings, wanted: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    book = pd.read_excel(file, None, engine="calamine", header=None, dtype=object, na_filter=False)
    heads = {title: cells.head(50).astype(str).to_numpy().tolist() for title, cells in book.items() if len(cells) > 1}
    starts = {title: find_start(head, wanted, settings.header) for title, head in heads.items()}
    if not starts:
        raise ValueError("no sheet has rows")
    if (name := settings.sheet) is None:
        fitting = [title for title in heads if match_columns(wanted, heads[title][starts[title].row])] or list(heads)
        if len(fitting) > 1:
            raise InputError(f"The workbook has the sheets {listing(fitting)}; set sheet to the one to use.")
        name = fitting[0]
    elif name not in starts:
        raise InputError(f"The workbook has no sheet {name!r} with rows. {suggestion(name, starts)}")
    cells, start = book[name], starts[name]
    names = cells.iloc[start.row].tolist() if start.is_header else range(cells.shape[1])
    frame = cells.iloc[start.body :].set_axis(names, axis=1)
    return frame.mask(frame == ""), [f"Read the sheet {name!r}."] * (len(heads) > 1) + start.notes(settings.header)


def _checked(table: Table) -> Table:
    frame = as_frame(table.frame)
    if frame.empty:
        raise InputError(f"There are no rows in {table.source}.")
    limits.refuse_shape(*frame.shape)
    names = [name.strip() or f"Unnamed: {index}" for index, name in enumerate(frame.columns)]
    refuse_repeated_names(names)
    return replace(table, frame=frame.set_axis(names, axis=1).reset_index(drop=True))
