"""Opens a table in any supported format. Cells are not yet typed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from .. import limits
from ..errors import InputError, listing, suggestion
from ..findings import Finding
from ..passwords import expand, scrub, without_password
from ..settings import Settings
from .delimited import read_delimited
from .layout import find_header, without_decoration
from .samples import load_sample

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    source: str  # how messages name it
    findings: list[Finding] = field(default_factory=list)
    unordered: bool = False  # a query returns its rows in any order
    separator: str | None = None  # set where every cell came as text


def read_table(settings: Settings, wanted: Sequence[str], frame: Any = None) -> Table:
    """The table of `settings.data`, or `frame`. The `wanted` columns tell a header from a title."""
    if settings.query and (frame is not None or "://" not in expand(settings.data or "")):
        raise InputError("query needs data to be a database URL, such as sqlite:///shop.db.")
    if frame is not None:
        table = Table(frame if isinstance(frame, pd.DataFrame) else pd.DataFrame(frame), "the table")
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
    from fsspec.compression import compr
    from fsspec.utils import infer_compression
    from python_calamine import CalamineError

    assert settings.data is not None
    path, source = Path(expand(settings.data)).expanduser(), Path(settings.data).name
    if not path.is_file():
        raise InputError(f"There is no file {settings.data}.")
    compression = infer_compression(path.name.lower())
    suffix = Path(path.stem if compression else path.name).suffix.lower()
    if settings.sheet and suffix not in _WORKBOOKS:
        raise InputError(f"sheet is for workbooks, and {source} is not one.")
    limits.refuse_above(limits.FILE_BYTES, path.stat().st_size, f"bytes in {source}", "take a sample")
    try:
        with path.open("rb") as packed:
            file = compr[compression](packed, mode="rb") if compression else packed
            if suffix in (".parquet", ".pq"):
                return Table(pd.read_parquet(file), source)
            if suffix in (".jsonl", ".ndjson", ".json"):
                return Table(_json_lines(file, settings.encoding), source)
            if suffix in _WORKBOOKS:
                frame, notes = _worksheet(file, settings.sheet, wanted)
                separator = None
            else:
                frame, notes, separator = read_delimited(file, source, settings.encoding, wanted)
    except InputError:
        raise
    except (OSError, EOFError, ValueError, LookupError, BadZipFile, CalamineError) as error:
        cause = str(error).strip().split("\n")[0][:200].rstrip(".")
        raise InputError(f"Cannot read {source} as {suffix[1:] or 'text'}: {cause}.") from None
    frame, more = without_decoration(frame)
    findings = [Finding("file_layout", note) for note in [*notes, *more]]
    return Table(frame, source, findings, separator=separator)


def _json_lines(file: Any, encoding: str | None) -> pd.DataFrame:
    import json

    from .delimited import as_utf8

    lines = as_utf8(file, "the file", encoding)[0].splitlines()
    records = []
    for number, line in enumerate(lines, 1):
        try:
            records += [dict(**json.loads(line))] if line.strip() else []
        except (ValueError, TypeError):
            raise ValueError(f"line {number} is not one JSON object") from None
    return pd.DataFrame(records)


def _worksheet(file: Any, name: str | None, wanted: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    book = pd.read_excel(file, None, engine="calamine", header=None, dtype=object, na_filter=False)
    sheets = {title: cells for title, cells in book.items() if len(cells) > 1}
    if not sheets:
        raise ValueError("no sheet has rows")
    if name is None and len(sheets) > 1:
        raise InputError(f"The workbook has the sheets {listing(sheets)}; set sheet to the one to use.")
    if name is not None and name not in sheets:
        raise InputError(f"The workbook has no sheet {name!r} with rows. {suggestion(name, sheets)}")
    cells = sheets[name or next(iter(sheets))]
    header = find_header(cells.head(50).astype(str).to_numpy().tolist(), wanted)
    frame = cells.iloc[header + 1 :].set_axis(cells.iloc[header].tolist(), axis=1)
    notes = [f"Skipped {header} row(s) above the header."] if header else []
    return frame.mask(frame == ""), notes


def _checked(table: Table) -> Table:
    frame = table.frame
    if frame.empty:
        raise InputError(f"There are no rows in {table.source}.")
    limits.refuse_above(limits.ROWS, len(frame), "rows", "take a sample")
    limits.refuse_above(limits.COLUMNS, frame.shape[1], "columns", "drop some before reading")
    limits.refuse_above(limits.CELLS, frame.size, "cells", "take a sample")
    names = [str(name).strip() or f"Unnamed: {index}" for index, name in enumerate(frame.columns)]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"More than one column of {table.source} is named {listing(repeated)}; rename one.")
    frame = frame.set_axis(names, axis=1).reset_index(drop=True).infer_objects()
    return Table(frame, table.source, table.findings, table.unordered, table.separator)
