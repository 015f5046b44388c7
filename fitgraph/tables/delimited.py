"""CSV and TSV. Cells come out as text unless they are plainly decimals, so that 00501 and NA stay what they are."""

import csv
import mmap
import os
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from io import BufferedReader
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from charset_normalizer import from_bytes
from pyarrow import csv as arrow_csv

from .. import limits
from ..errors import InputError
from ..model.frames import match_columns
from ..model.numbers import decimal_mark
from .layout import find_header

_SEPARATORS = ("\t", ";", "|", ",")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n|$)")
_DECIMAL = re.compile(r"-?\d+(\.\d+)?(e[+-]?\d+)?")
_HEAD_LINES = 60
_SAMPLE_BYTES = 2**20


def _content(file: Any) -> Any:
    """The bytes. A large file is mapped, since copying it takes a fifth as long as parsing it."""
    if isinstance(file, BufferedReader) and os.fstat(file.fileno()).st_size > 2**26:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return file.read()


def as_utf8(file: Any, source: str, encoding: str | None) -> tuple[Any, list[str]]:
    """The file's text as bytes without a byte-order mark, and a note if its encoding was a guess."""
    raw = _content(file)
    if encoding:
        return str(raw, encoding).removeprefix("\ufeff").encode(), []
    if np.frombuffer(raw, np.uint8).max(initial=0) < 128:
        return raw, []
    readings = from_bytes(bytes(raw), cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    best = min(readings, key=lambda r: (not r.bom, "utf_8" not in r.could_be_from_charset, r.encoding), default=None)
    if best is None:
        raise InputError(f"{source} is not UTF-8, UTF-16 or Windows-1252 text; set encoding, or save it as UTF-8.")
    guessed = not best.bom and "utf_8" not in best.could_be_from_charset
    return str(best).encode(), [f"Read as {best.encoding}; if names look wrong, set encoding."] * guessed


def read_delimited(
    file: Any, source: str, encoding: str | None, wanted: Sequence[str]
) -> tuple[pd.DataFrame, list[str], str]:
    """The cells, notes on what was guessed or skipped, and the separator."""
    text, notes = as_utf8(file, source, encoding)
    if not re.search(rb"\S", text):
        raise InputError(f"{source} is empty.")
    _refuse_long_text(text, source)
    separator = max(_SEPARATORS, key=lambda candidate: _fit(_head(text, candidate)[0], wanted))
    rows, ends = _head(text, separator)
    header = find_header(rows, wanted)
    notes += [f"Skipped {header} line(s) above the header."] * (header > 0)
    body = [row for row in rows[header + 1 :] if any(map(str.strip, row))]
    if not body and ends[-1] >= len(text):
        raise InputError(f"{source} has a header but no rows.")
    names = _names(rows[header], body)
    limits.refuse_above(limits.COLUMNS, len(names), "columns", "drop some before reading")
    padded = any(re.match(' +"', cell) for row in _head(text, separator, False)[0] for cell in row)
    end, remarks = _footer(text, ends[header], separator) if len(names) > 1 else (len(text), 0)
    notes += [f"Skipped {remarks} line(s) below the table."] * (remarks > 0)
    quoted = text.find(b'"', ends[header]) >= 0
    parse = partial(_parse, pa.py_buffer(text)[ends[header] : end], separator, len(names), quoted, padded, source)
    try:
        cells, short = parse(_measurements(body))
    except pa.ArrowInvalid:  # further down, one of those columns holds something else
        cells, short = parse(set())
    if quoted and (cell := _swallowed_rows(cells, separator)):
        raise InputError(f"In {source}, the quote before {cell[:30]!r} is not closed on its line; mend it.")
    notes += [f"{short:,} line(s) end early; their last cells count as blank."] * (short > 0)
    return cells.set_axis(names, axis=1), notes, separator


def _refuse_long_text(text: Any, source: str) -> None:
    """Before it is parsed, which takes several times its size in memory."""
    ends = (b"\n", b"\r")
    for start in range(0, len(text) - limits.LINE_BYTES + 1, limits.LINE_BYTES // 2):
        if all(text.find(end, start, start + limits.LINE_BYTES) < 0 for end in ends):
            raise _long_line(source)
    sample = text[:_SAMPLE_BYTES]
    end = max(ends, key=sample.count)
    if sample.count(end) * len(text) <= limits.ROWS * len(sample):
        return
    rows, quotes = -1, 0  # the header is no row
    for start in range(0, len(text), _SAMPLE_BYTES):
        piece = np.frombuffer(text[start : start + _SAMPLE_BYTES], np.uint8)
        quotes_so_far = quotes + np.cumsum(piece == ord('"'))
        rows += int(np.count_nonzero(quotes_so_far[piece == ord(end)] % 2 == 0))  # line ends outside quotes
        quotes = int(quotes_so_far[-1])
        if rows > limits.ROWS:
            raise InputError(f"The rows of {source} are past the limit of {limits.ROWS:,}; take a sample.")


def _long_line(source: str) -> InputError:
    size = limits.LINE_BYTES // 2**20
    return InputError(f"{source} has a cell or row past the limit of {size} MiB; shorten it, or close its quote.")


def _head(text: bytes, separator: str, skip_spaces: bool = True) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the byte at which each ends."""
    lines = [match for match in islice(_LINE.finditer(text), _HEAD_LINES) if match[0]]
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    reader = csv.reader((line[0].decode() for line in lines), delimiter=separator, skipinitialspace=skip_spaces)
    rows, ends = [], []
    try:
        for row in reader:
            rows.append(row)
            ends.append(lines[reader.line_num - 1].end())
    except csv.Error:
        pass  # the wrong separator makes one field of a very long line
    return rows, ends


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths.items(), key=lambda entry: entry[::-1], default=(0, 0))


def _fit(rows: list[list[str]], wanted: Sequence[str]) -> tuple[bool, int, int]:
    """Whether a wanted name turns up, how many rows split evenly, and into how many fields."""
    width, times = _usual_width(rows)
    return width > 1 and bool(match_columns(wanted[:20], rows[find_header(rows, wanted)])), times * (width > 1), width


def _footer(text: bytes, start: int, separator: str) -> tuple[int, int]:
    """Where the table ends, and how many closing remarks without a separator follow it."""
    end, remarks = len(text), 0
    for line in reversed(text[max(start, len(text) - 2000) :].splitlines(keepends=True)[1:]):
        if separator.encode() in line or b'"' in line:
            break
        end, remarks = end - len(line), remarks + bool(line.strip())
    return end, remarks


def _swallowed_rows(cells: pd.DataFrame, separator: str) -> str | None:
    """A cell that a stray quote has run on over whole rows."""
    for _, column in cells.select_dtypes("string").items():
        for cell in column[column.str.contains("\n", regex=False)].iloc[:1000]:
            inner = cell.split("\n")[1:-1]
            if inner and cells.shape[1] > 1 and all(line.count(separator) == cells.shape[1] - 1 for line in inner):
                return str(cell)
    return None


def _names(header: list[str], body: list[list[str]]) -> list[str]:
    width = _usual_width(body)[0]
    if width == len(header) + 1:
        # Either each row ends in a separator, or it starts with a row name, as R writes them.
        return ["", *header] if any(row[-1].strip() for row in body) else [*header, ""]
    return header[:-1] if width == len(header) - 1 and not header[-1].strip() else header


def _measurements(body: list[list[str]]) -> set[int]:
    """Columns that are plainly decimal numbers, and need never be held as text."""
    columns = ({cell for cell in column if cell} for column in zip(*body))
    return {
        index
        for index, cells in enumerate(columns)
        if len(cells) >= 30 and all(map(_DECIMAL.fullmatch, cells)) and decimal_mark(sorted(cells)[::4]) == "."
    }


def _parse(
    text: Any, separator: str, width: int, quoted: bool, padded: bool, source: str, numbers: set[int]
) -> tuple[pd.DataFrame, int]:
    """The cells, and the number of short lines. `padded` is for a space between separator and quote."""
    names, uneven = [str(index) for index in range(width)], []

    def set_aside(row: Any) -> str:
        if row.text.strip(separator + " \t\x1a"):
            uneven.append(row)
        return "skip"

    def read(block_bytes: int) -> Any:
        uneven.clear()
        return arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(column_names=names, block_size=block_bytes),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=quoted, invalid_row_handler=set_aside),
            arrow_csv.ConvertOptions(
                column_types={name: pa.float64() if int(name) in numbers else pa.large_string() for name in names},
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )

    if not padded:
        # Small blocks are quicker, but no row may be longer than a block.
        for block_bytes in (max(2**19, 4000 * width), limits.LINE_BYTES):
            try:
                cells = read(block_bytes)
                break
            except pa.ArrowInvalid as error:
                if "straddl" not in str(error):
                    raise
        else:
            raise _long_line(source)
        if not uneven:
            return cells.to_pandas(split_blocks=True, self_destruct=True), 0
    for row in uneven:
        if not 1 < row.actual_columns < width:
            raise InputError(
                f"In {source}, the line {row.text[:60]!r} has {row.actual_columns} field(s) where the "
                f"header has {width}; mend or remove it."
            )
    # Arrow is several times quicker, but reads only regular lines.
    frame = pd.read_csv(
        pa.BufferReader(text), sep=separator, names=names, index_col=False, dtype="str",
        keep_default_na=False, na_values=[""], skipinitialspace=True,
    )  # fmt: skip
    return frame, len(uneven)
