"""CSV and TSV. Cells come out as text unless they are plainly decimals, so that 00501 and NA stay what they are."""

import codecs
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

from ..core import limits
from ..core.errors import InputError, counted
from ..model.frames import match_columns
from ..model.numbers import decimal_mark, readings
from ..settings.definition import Settings
from .header import find_start, is_measured

_SEPARATORS = ("\t", ";", "|", ",")
_SPACES = " "  # any run of spaces and tabs
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n|$)")
_DECIMAL = re.compile(r"-?\d+(\.\d+)?(e[+-]?\d+)?")
_HEAD_LINES = 60
_TELLING_ROWS = 5  # the last of those, which lie below any title
_SAMPLE_BYTES = 2**20


def _content(file: Any) -> Any:
    """The bytes. A large file is mapped, since copying it takes a fifth as long as parsing it."""
    if isinstance(file, BufferedReader) and os.fstat(file.fileno()).st_size > 2**26:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return file.read()


def _is_binary(start: bytes) -> bool:
    """Text has next to no control bytes, and even UTF-16 is only half zeros."""
    controls = len(re.findall(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]", start))
    has_mark = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return not has_mark and (controls > 0.01 * len(start) + 1 or start.count(0) > 0.6 * len(start))


def as_utf8(file: Any, source: str, encoding: str | None) -> tuple[Any, list[str]]:
    """The file's text as bytes without a byte-order mark, and a note if its encoding was a guess."""
    raw = _content(file)
    if encoding:
        return str(raw, encoding).removeprefix("\ufeff").encode(), []
    if _is_binary(raw[: 2**16]):
        raise InputError(f"{source} is in a binary format that is not supported; save it as CSV or Parquet.")
    if np.frombuffer(raw, np.uint8).max(initial=0) < 128:
        return raw, []
    readings = from_bytes(bytes(raw), cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    best = min(readings, key=lambda r: (not r.bom, "utf_8" not in r.could_be_from_charset, r.encoding), default=None)
    if best is None:
        raise InputError(f"{source} is not UTF-8, UTF-16 or Windows-1252 text; set encoding, or save it as UTF-8.")
    guessed = not best.bom and "utf_8" not in best.could_be_from_charset
    return str(best).encode(), [f"Read as {best.encoding}; if names look wrong, set encoding."] * guessed


def read_delimited(
    file: Any, source: str, settings: Settings, wanted: Sequence[str], keys: Sequence[str]
) -> tuple[pd.DataFrame, list[str], str]:
    """The cells, notes on what was guessed or skipped, and the separator. The columns `keys` stay as they are typed."""
    text, notes = as_utf8(file, source, settings.encoding)
    if not re.search(rb"\S", text):
        raise InputError(f"{source} is empty.")
    _refuse_long_text(text, source)
    separator = _separator(text, wanted)
    rows, ends = _head(text, separator)
    start = find_start(rows, wanted, settings.header)
    notes += start.notes(settings.header)
    body = [row for row in rows[start.body :] if any(map(str.strip, row))]
    if not body and ends[-1] >= len(text):
        raise InputError(f"{source} has a header but no rows.")
    names = _names(rows[start.row], body) if start.is_header else list(map(str, range(_usual_width(body)[0])))
    limits.refuse_above(limits.COLUMNS, len(names), "columns", "drop some before reading")
    padded = separator == _SPACES or any(re.match(' +"', c) for row in _head(text, separator, False)[0] for c in row)
    begin = [0, *ends][start.body]
    end, remarks = _footer(text, begin, separator) if len(names) > 1 and separator != _SPACES else (len(text), 0)
    notes += [f"Skipped {counted(remarks, 'line')} below the table."] * (remarks > 0)
    quoted = text.find(b'"', begin) >= 0
    parse = partial(_parse, pa.py_buffer(text)[begin:end], separator, len(names), quoted, padded, source)
    try:
        cells, short = parse(_measurements(body) - set(map(names.index, match_columns(keys, names).values())))
    except pa.ArrowInvalid:  # further down, one of those columns holds something else
        cells, short = parse(set())
    if quoted and (cell := _swallowed_rows(cells, separator)):
        raise InputError(
            f"In {source}, the quote before {cell[:30]!r} is not closed on its line; add the closing quote."
        )
    notes += [f"{counted(short, 'line', 'ends', 'end')} early; the missing cells count as blank."] * (short > 0)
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
    texts = (line[0].decode() for line in lines)
    texts = (" ".join(line.split()) for line in texts) if separator == _SPACES else texts
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=skip_spaces)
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


def _separator(text: Any, wanted: Sequence[str]) -> str:
    heads = {mark: _head(text, mark)[0] for mark in (*_SEPARATORS, _SPACES)}

    def names_a_column(mark: str) -> bool:
        start = find_start(heads[mark], wanted, None)
        return start.is_header and bool(match_columns(wanted[:20], heads[mark][start.row]))

    def even_rows(mark: str) -> int:
        width, times = _usual_width(heads[mark])
        return times * (width > 1)

    def cells(mark: str) -> list[str]:
        return [cell for row in heads[mark][-_TELLING_ROWS:] for cell in row if cell]

    def has_decimal_commas(mark: str) -> bool:
        with_commas = [cell for cell in cells(mark) if "," in cell]
        return even_rows(mark) > 0 and bool(with_commas) and all(map(readings, with_commas))

    def merit(mark: str) -> tuple[bool, bool, int, int]:
        is_named = even_rows(mark) > 0 and names_a_column(mark)
        return is_named, has_decimal_commas(mark), even_rows(mark), _usual_width(heads[mark])[0]

    best = max(_SEPARATORS, key=merit)
    if names_a_column(best) or even_rows(_SPACES) < max(1, 0.9 * even_rows(best)):
        return best
    if names_a_column(_SPACES):
        return _SPACES
    # Text is full of spaces, so without a header it takes numbers to show that they separate the columns.
    if even_rows(best) < even_rows(_SPACES) and all(map(is_measured, cells(_SPACES))):
        return _SPACES
    is_undivided = 2 * even_rows(best) < even_rows(_SPACES) or any(map(_is_run_of_numbers, cells(best)))
    finds_more = sum(map(is_measured, cells(_SPACES))) > sum(map(is_measured, cells(best)))
    return _SPACES if (is_undivided and finds_more) or (best == "," and has_decimal_commas(_SPACES)) else best


def _is_run_of_numbers(cell: str) -> bool:
    return not is_measured(cell) and all(map(readings, cell.split()))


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
    if header[0] == "#" and width == len(header) - 1:  # as NumPy writes a header
        return header[1:]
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
                f"In {source}, the line {row.text[:60]!r} has {counted(row.actual_columns, 'field')} where the "
                f"header has {width}; quote any cell that holds the separator, or remove the line."
            )
    # Arrow is several times quicker, but reads only regular lines.
    pattern = r"\s+" if separator == _SPACES else separator
    frame = pd.read_csv(
        pa.BufferReader(text), sep=pattern, names=names, index_col=False, dtype="str",
        keep_default_na=False, na_values=[""], skipinitialspace=True,
    )  # fmt: skip
    if separator == _SPACES and (is_short := frame.iloc[:, -1].isna()).any():
        row = " ".join(frame[is_short].iloc[0].dropna())[:60]
        raise InputError(f"In {source}, the line {row!r} lacks a cell, and spaces do not show which; write NA there.")
    return frame, len(uneven)
