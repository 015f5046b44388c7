"""Opens a table in any supported format. Cells are not yet typed."""

import bz2
import gzip
import json
import lzma
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from lzma import LZMAError
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import pandas as pd

from .. import limits
from ..errors import InputError, listing, suggestion
from ..findings import Finding
from ..model.frames import as_frame, match_columns, refuse_repeated_names
from ..passwords import expand, scrub, without_password
from ..settings import Settings
from .delimited import as_utf8, read_delimited
from .layout import find_header, without_decoration
from .samples import load_sample

_PACKED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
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
        table = Table(_query(settings.data, settings.query), "the query's result", unordered=True)
    else:
        table = _read_file(settings, wanted)
    return _checked(table)


def _query(url: str, query: str | None) -> pd.DataFrame:
    import sqlalchemy

    if not query:
        raise InputError("data is a URL, so query must give the SQL to run.")
    try:
        address = sqlalchemy.make_url(expand(url))
        file = address.database if address.get_backend_name() == "sqlite" else None
        if file and not address.query and not Path(file).is_file():
            raise FileNotFoundError("there is no such database file")
        # Closing without a commit rolls back whatever the query may have written.
        with sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool).connect() as connection:
            rows = connection.exec_driver_sql(query, execution_options={"no_parameters": True})
            return pd.DataFrame.from_records(rows.fetchall(), columns=list(rows.keys()), coerce_float=True)
    except (sqlalchemy.exc.SQLAlchemyError, ImportError, OSError, ValueError) as error:
        cause = scrub(str(getattr(error, "orig", error)), url).strip().splitlines()[0]
    raise InputError(f"Cannot query {without_password(url)}: {cause}.")


def _read_file(settings: Settings, wanted: Sequence[str]) -> Table:
    from python_calamine import CalamineError

    assert settings.data is not None
    path, source = Path(expand(settings.data)).expanduser(), Path(settings.data).name
    if not path.is_file() and not (path.is_dir() and any(path.rglob("*.parquet"))):
        raise InputError(f"There is no file {settings.data}.")
    if path.suffix.lower() in (".db", ".sqlite", ".sqlite3"):
        raise InputError(f"{source} is a database; set data to sqlite:///{settings.data}, and query to the SQL.")
    limits.refuse_above(limits.FILE_BYTES, path.stat().st_size, f"bytes in {source}", "take a sample")
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            return Table(pd.read_parquet(path), source)
        with _unpacked(path) as (file, suffix):
            if settings.sheet and suffix not in _WORKBOOKS:
                raise InputError(f"sheet is for workbooks, and {source} is not one.")
            if suffix in (".parquet", ".pq", ".feather"):
                return Table((pd.read_feather if suffix == ".feather" else pd.read_parquet)(file), source)
            if suffix in (".jsonl", ".ndjson", ".json"):
                return Table(_json_lines(file, settings.encoding), source)
            if suffix in _WORKBOOKS:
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


@contextmanager
def _unpacked(path: Path) -> Iterator[tuple[Any, str]]:
    """The open file, and the suffix of what is inside."""
    if path.suffix.lower() == ".zip":
        with ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
            if len(names := [name for name in names if "readme" not in name.lower()] or names) != 1:
                raise ValueError(f"it holds {len(names)} files; unpack the one to use")
            with archive.open(names[0]) as member:
                yield member, Path(names[0]).suffix.lower()
    else:
        unpack = _PACKED.get(path.suffix.lower())
        with (unpack or open)(path, "rb") as file:
            yield file, Path(path.stem if unpack else path.name).suffix.lower()


def _json_lines(file: Any, encoding: str | None) -> pd.DataFrame:
    text = bytes(as_utf8(file, "the file", encoding)[0])
    if text.lstrip()[:1] == b"[":
        return pd.DataFrame(_JSON.decode(text.decode()))
    records = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            records += [dict(**_JSON.decode(line.decode()))] if line.strip() else []
        except (ValueError, TypeError):
            raise ValueError(f"line {number} is not one JSON object") from None
    return pd.DataFrame(records)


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


def _checked(table: Table) -> Table:
    frame = as_frame(table.frame)
    if frame.empty:
        raise InputError(f"There are no rows in {table.source}.")
    limits.refuse_above(limits.ROWS, len(frame), "rows", "take a sample")
    limits.refuse_above(limits.COLUMNS, frame.shape[1], "columns", "drop some before reading")
    limits.refuse_above(limits.CELLS, frame.size, "cells", "take a sample")
    names = [str(name).strip() or f"Unnamed: {index}" for index, name in enumerate(frame.columns)]
    refuse_repeated_names(names)
    frame = frame.set_axis(names, axis=1).reset_index(drop=True).infer_objects()
    return Table(frame, table.source, table.findings, table.unordered, table.separator)
