"""How raw columns become arrays. Nothing here is learned from the target."""

import os
import warnings
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
lazy from sklearn.feature_extraction.text import HashingVectorizer

from ..core.arrays import Array, spaced
from ..core.errors import InputError, counted, listing
from .dates import PARTS, date_parts, read_dates
from .durations import SPELLINGS, read_durations, spelling_of, usual_unit
from .frames import match_columns, refuse_repeated_names
from .labels import BLANKS, distinct, read_booleans, read_labels, tidy
from .numbers import decimal_mark, read_numbers, readings

# Anything larger is a stand-in for infinity, and would overflow single precision.
LARGEST = 1e30


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    spelling: str | None = None  # a number's decimal mark, a duration's spelling, or a date's order
    zone: tzinfo | None = None  # of the training dates, for later ones that name none
    levels: dict[str, int] = field(default_factory=dict, repr=False)
    unit: str | None = None  # of a number's training cells; see read_numbers and read_durations

    def read(self, cells: pd.Series) -> Any:
        """Floats, category codes (-1 if unknown), or a sparse matrix of words."""
        if self.kind == "category":
            codes, keys = read_labels(cells)
            return np.array([self._code(key) for key in keys], dtype=np.int32)[codes]
        if self.kind == "text":
            return _words(cells)
        if self.kind == "date":
            return read_dates(cells, self.spelling, self.zone)
        if self.kind == "boolean":
            return read_booleans(cells)
        if self.spelling in SPELLINGS and cells.dtype.kind not in "iuf":
            return read_durations(cells, self.spelling, self.unit)
        return read_numbers(cells, self._mark(cells), self.unit)

    def _mark(self, cells: pd.Series) -> str:
        if cells.dtype.kind in "biufm":
            return "."
        typed = (cell for cell in cells.iloc[spaced(len(cells), 50)] if isinstance(cell, str))
        return decimal_mark(map(tidy, typed)) or self.spelling or "."

    def _code(self, key: str) -> int:
        return self.levels[key] if key in self.levels else self._as_pandas_reads.get(key, -1)

    @cached_property
    def _as_pandas_reads(self) -> dict[str, int]:
        """pandas turns 00501 into 501 and NA into a blank before the model sees them."""
        digits = {key.lstrip("0") or "0": code for key, code in self.levels.items() if key.isdigit()}
        blanks = [self.levels[key] for key in ("NA", "n/a", "null", "none") if key in self.levels]
        return digits | {"": blanks[0]} if blanks else digits


def infer_numbers(cells: pd.Series) -> Array:
    """Numbers, or durations, from a column of which nothing else is known."""
    sample = [tidy(cell) for cell in cells.iloc[spaced(len(cells), 50)] if isinstance(cell, str)]
    spelling = None if all(map(readings, sample)) else spelling_of(sample, str(cells.name))
    unit = usual_unit(Counter(sample)) if spelling else None
    return np.asarray(Column(str(cells.name), "number", spelling, unit=unit).read(cells))


def _words(cells: pd.Series) -> Any:
    codes, values = distinct(cells)
    hasher = HashingVectorizer(n_features=2**18, binary=True, norm=None, alternate_sign=False)
    return hasher.transform(map(tidy, values))[codes]


@dataclass(frozen=True)
class Inputs:
    numbers: Array  # booleans and the parts of dates too; NaN where blank
    codes: Array
    words: list[Any]
    frame: pd.DataFrame | None = None  # typed columns, kept only for the user's own code

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Array | slice) -> Inputs:
        frame = None if self.frame is None else self.frame.iloc[rows]
        numbers = self.numbers[rows] if isinstance(rows, slice) else self.numbers.take(rows, axis=0)
        return Inputs(numbers, self.codes[rows], [words[rows] for words in self.words], frame)


@dataclass(frozen=True)
class Schema:
    columns: Sequence[Column]  # in the user's order
    keeps_frame: bool = False
    time: str | None = None  # the column that orders the rows

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def sources(self, *kinds: str) -> Array:
        """Positions of the columns of these kinds, by name, so that their order changes no result."""
        chosen = [index for index, column in enumerate(self.columns) if column.kind in kinds]
        return np.array(sorted(chosen, key=lambda index: self.columns[index].name.casefold()), dtype=int)

    @cached_property
    def number_sources(self) -> Array:
        """The column behind each column of `Inputs.numbers`."""
        return np.concatenate([self.sources("number", "boolean"), self.sources("date").repeat(len(PARTS))])

    @property
    def quantities(self) -> dict[str, int]:
        """Each number's, boolean's and date's column of `Inputs.numbers`; for a date, that of its elapsed days."""
        sources, first = np.unique(self.number_sources, return_index=True)
        return {self.columns[source].name: int(place) for source, place in zip(sources, first)}

    @cached_property
    def clocks(self) -> Array:
        """The columns of `Inputs.numbers` that measure time, along which a trend carries on."""
        timed = {column.name for column in self.columns if column.kind == "date" or column.name == self.time}
        return np.array([place for name, place in self.quantities.items() if name in timed], dtype=int)

    def read(self, frame: pd.DataFrame) -> Inputs:
        found = match_columns(self.names, frame.columns)
        refuse_repeated_names(frame.columns[frame.columns.isin(found.values())])
        if missing := [name for name in self.names if name not in found]:
            raise InputError(f"The model needs {listing(missing)}, which the data lacks.")
        cells = [frame[found[name]] for name in self.names]
        values = [column.read(cell) for column, cell in zip(self.columns, cells)]
        for column, cell, value in zip(self.columns, cells, values):
            if column.kind not in ("category", "text") and (lost := unreadable(cell, value, column.kind)):
                warnings.warn(lost, stacklevel=2)
        return self.assemble(values, cells)

    def assemble(self, values: Sequence[Any], cells: Sequence[pd.Series]) -> Inputs:
        """Inputs from what each column's `read` returned."""
        rows = len(cells[0])
        blocks = [values[index] for index in self.sources("number", "boolean")]
        blocks += [part for index in self.sources("date") for part in date_parts(values[index])]
        numbers = _side_by_side(blocks, rows)
        categories = [values[index] for index in self.sources("category")]
        codes = np.column_stack(categories) if categories else np.empty((rows, 0), dtype=np.int32)
        words = [values[index] for index in self.sources("text")]
        return Inputs(numbers, codes, words, self._typed(values, cells) if self.keeps_frame else None)

    def _typed(self, values: Sequence[Any], cells: Sequence[pd.Series]) -> pd.DataFrame:
        typed = {}
        for column, value, cell in zip(self.columns, values, cells):
            if column.kind in ("category", "text"):
                codes, spelled = distinct(cell)
                blank = np.nan if column.kind == "category" else ""
                typed[column.name] = np.array([tidy(text) or blank for text in spelled], dtype=object)[codes]
            elif column.kind == "date":
                typed[column.name] = pd.to_datetime(value, unit="s")
            else:
                typed[column.name] = np.where(np.abs(value) > LARGEST, np.nan, value)
        return pd.DataFrame(typed)

    def seen_in(self, rows_codes: Array) -> Self:
        """The schema with only the categories that these rows have."""
        columns = list(self.columns)
        for index, codes in zip(self.sources("category"), rows_codes.T):
            seen = set(np.unique(codes).tolist())
            levels = {key: code for key, code in columns[index].levels.items() if code in seen}
            columns[index] = replace(columns[index], levels=levels)
        return replace(self, columns=columns)


def _side_by_side(columns: list[Array], rows: int) -> Array:
    numbers, step = np.empty((rows, len(columns))), max(256, 2**18 // max(1, len(columns)))

    def copy(start: int) -> None:
        piece = np.array([column[start : start + step] for column in columns])  # small enough to stay in cache
        if np.fmax.reduce(piece, axis=None) > LARGEST or np.fmin.reduce(piece, axis=None) < -LARGEST:
            piece[np.abs(piece) > LARGEST] = np.nan
        numbers[start : start + step] = piece.T

    starts = range(0, rows if columns else 0, step)
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        list((pool.map if len(starts) > 8 else map)(copy, starts))
    return numbers


def unreadable_cells(cells: pd.Series, values: Array) -> pd.Series:
    """The cells that hold something, but gave no value."""
    if not (blank := np.isnan(values)).any():
        return cells.iloc[:0]
    codes, texts = distinct(lost := cells[blank].dropna())
    return lost[np.array([tidy(text).lower() not in BLANKS for text in texts])[codes]]


def unreadable(cells: pd.Series, values: Array, kind: str) -> str | None:
    if not len(lost := unreadable_cells(cells, values)):
        return None
    example = str(lost.iloc[0])
    what = "in another unit" if kind == "number" and readings(tidy(example)) else f"no {kind}"
    verb, counts = ("is", "counts") if len(lost) == 1 else ("are", "count")
    return f"{counted(len(lost), 'cell')} in {cells.name!r} {verb} {what} and {counts} as blank, such as {example!r}."
