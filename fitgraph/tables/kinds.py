"""Infers how a column is to be read. It never sees the target's values beside an input's."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from ..findings import Finding
from ..model.arrays import Array, spaced
from ..model.dates import date_order, has_short_year, looks_like_date, zone_of
from ..model.labels import BLANKS, TRUTH, distinct, label_key, merge_spellings, read_labels, tidy
from ..model.numbers import decimal_mark, read_numbers, readings, unit
from ..model.schema import LARGEST, Column, unreadable
from ..settings import Settings
from . import names
from .read import Table

_SAMPLE = 400
_ROWS_IN_A_CATEGORY = 30  # with as many, an id names a kind of thing, unless its rows show that it names a subject
_MAYBE_THOUSANDS = re.compile(r"-?\d+|-?[1-9]\d{0,2}\.\d{3}")


@dataclass(frozen=True)
class Reading:
    """A column as read. Its kind may also be `identifier` or `constant`, which are not inputs."""

    column: Column
    values: Any = None
    repeats: bool = False  # an identifier that more than one row shares
    findings: list[Finding] = field(default_factory=list)
    recurs: bool = False  # so many rows share this identifier that it can serve as a category


class ColumnReader:
    def __init__(self, table: Table, settings: Settings) -> None:
        self.table, self.settings = table, settings

    def read(
        self, name: str, kind: str | None = None, may_identify: bool = True, known: Column | None = None
    ) -> Reading:
        """`known` is the training table's column, whose spelling settles only what this table leaves open."""
        cells, inferred = self.table.frame[name], kind is None
        if inferred and may_identify and cells.iloc[:100].count() < 2 and cells.count() < 2:
            return Reading(Column(name, "constant"))
        numbers = self._plain_numbers(cells) if kind in (None, "number") else None
        kind = kind or self._kind(cells, numbers)
        if kind == "identifier":
            return Reading(Column(name, kind), repeats=bool(cells.dropna().duplicated().any()))
        if kind == "category":
            reading = self._category(cells)
        elif kind == "text":
            return Reading(Column(name, kind), Column(name, kind).read(cells))
        else:
            reading = self._measured(cells, kind, numbers, known)
            if inferred and kind == "number" and _is_code(cells, reading.values):
                reading = self._category(cells)
        if _is_constant(reading.values):
            return Reading(Column(name, "constant"), reading.values, findings=reading.findings)
        return self._unless_identifier(reading, cells) if inferred and may_identify else reading

    def _plain_numbers(self, cells: pd.Series) -> Array | None:
        """The quick way for the commonest column: nothing but numbers as a computer writes them."""
        if cells.dtype.kind in "iufm":
            return read_numbers(cells, ".")
        if not isinstance(cells.dtype, pd.StringDtype) or self.settings.decimal == ",":
            return None
        try:
            numbers = cells.astype("float64[pyarrow]").to_numpy(dtype=float, na_value=np.nan)
        except ValueError:
            return None
        is_open = all(_MAYBE_THOUSANDS.fullmatch(cell) for cell in cells.array[:5] if isinstance(cell, str))
        if is_open and not _is_whole(numbers) and all(map(_MAYBE_THOUSANDS.fullmatch, _sample(cells))):
            return None
        if is_open and cells.iloc[:_SAMPLE].str.endswith(".000").any():  # 12.000 looks whole
            return None
        return np.asarray(numbers)

    def _kind(self, cells: pd.Series, numbers: Array | None) -> str:
        if numbers is not None:
            known = numbers[~np.isnan(numbers)] if names.is_date(cells.name) else numbers[:0]
            is_serial = len(known) and np.min(known) > 20_000 and np.max(known) < 60_000
            return "date" if is_serial else "number"
        if cells.dtype.kind in "bM" or isinstance(cells.dtype, pd.PeriodDtype):
            return "boolean" if cells.dtype.kind == "b" else "date"
        if isinstance(cells.dtype, pd.CategoricalDtype):
            return "category"
        texts = [text for text in _sample(cells) if text.lower() not in BLANKS]
        if not texts:
            return "category"
        counts = Counter(texts)
        if all(label_key(text).lower() in TRUTH for text in counts):
            keys = {key.lower() for key in read_labels(cells)[1]}
            answers = [TRUTH[key] for key in keys if key in TRUTH]
            # "None" or "NA" beside yes and no is a third answer.
            return "boolean" if keys <= {*TRUTH, "", "?"} and len(answers) == len(set(answers)) else "category"
        if _mostly(counts, looks_like_date) or isinstance(cells.dropna().iloc[0], date):
            return "date"
        if _mostly(counts, readings):
            units = {unit(text): text for text in counts if readings(text)}
            if len(units) == 1 or (len(units) == 2 and "" in units and not units.keys() & {"%", "k", "K", "M", "bn"}):
                return "number"
            if len(counts) > 20:
                raise InputError(
                    f"Column {cells.name!r} mixes units, as in {listing(units.values(), 3)}; convert them."
                )
        words = sum(len(text.split()) for text in texts) / len(texts)
        return "text" if words >= 3 and len(counts) > max(10, len(texts) * 0.7) else "category"

    def _measured(self, cells: pd.Series, kind: str, numbers: Array | None, known: Column | None) -> Reading:
        name, findings = str(cells.name), []
        column, spelled = Column(name, kind), known and known.spelling
        if kind == "date":
            typed = [] if cells.dtype.kind == "M" else list(map(tidy, cells.dropna().unique()))
            order = date_order(typed, name, self.settings.date_order or spelled or None)
            column = Column(name, kind, order, known.zone if known else zone_of(cells))
            if typed and has_short_year(typed[0]):
                message = (
                    f"In {name!r}, {typed[0]} is read {str(order).replace('_', ' ')}, with a year from 1969 to 2068."
                )
                findings.append(Finding("file_layout", message))
        elif kind == "number" and numbers is None:
            column = Column(name, kind, self._mark(cells, spelled or None))
        values = numbers if kind == "number" and numbers is not None else column.read(cells)
        if (numbers is None or kind != "number") and (lost := unreadable(cells, values, kind)):
            findings.append(Finding("unreadable_cells", lost))
        if max(np.fmax.reduce(values), -np.fmin.reduce(values)) > LARGEST:
            infinite = np.count_nonzero(np.abs(values) > LARGEST)
            values = np.where(np.abs(values) > LARGEST, np.nan, values)
            findings.append(Finding("infinite_cells", f"{infinite:,} infinite cell(s) in {name!r} count as blank."))
        return Reading(column, values, findings=findings)

    def _mark(self, cells: pd.Series, fallback: str | None) -> str:
        texts = _sample(cells)
        if mark := self.settings.decimal or decimal_mark(texts) or self._file_mark or fallback:
            return mark
        separator = self.table.separator
        # Between semicolons either mark is likely. Elsewhere a point is taken as a decimal point.
        suspects = texts if separator == ";" else [text for text in texts if "," in text and separator in ("\t", "|")]
        if open_cells := [text for text in suspects if len(set(readings(text).values())) > 1]:
            raise InputError(
                f"In column {cells.name!r}, {open_cells[0]} could have a decimal or a thousands mark; "
                "set decimal to '.' or ','."
            )
        return "."

    @cached_property
    def _file_mark(self) -> str | None:
        frame = self.table.frame.iloc[:, :200].select_dtypes(
            ["string", "float"] if self.table.separator else ["string"]
        )
        return decimal_mark(map(tidy, frame.iloc[spaced(len(frame), 50)].to_numpy().ravel()))

    def _category(self, cells: pd.Series) -> Reading:
        name, found = str(cells.name), distinct(cells)
        codes, keys = merge_spellings(*found)
        findings, spellings = [], set(map(tidy, found[1]))
        if len(spellings) > len(keys):
            merged = Counter(map(label_key, spellings)).most_common(1)[0][0]
            alike = " and ".join(repr(text) for text in sorted(spellings) if label_key(text) == merged)
            findings.append(Finding("spellings_merged", f"In {name!r}, spellings like {alike} count as one value."))
        return Reading(Column(name, "category", levels={key: i for i, key in enumerate(keys)}), codes, False, findings)

    def _unless_identifier(self, reading: Reading, cells: pd.Series) -> Reading:
        name, kind, values = reading.column.name, reading.column.kind, reading.values
        if kind == "category":
            known = values[values != reading.column.levels[""]]
        elif kind == "number" and _is_whole(values):
            known = values[~np.isnan(values)]
        else:
            return reading
        named = names.is_identifier(name) or names.is_index(name)
        if kind == "number" and not named:
            return Reading(Column(name, "identifier")) if _is_row_number(known) else reading
        levels = np.count_nonzero(np.bincount(known)) if kind == "category" else len(pd.unique(known))
        if (levels == len(known) and (named or levels >= 20)) or (levels >= 20 and levels > 0.95 * len(known)):
            return Reading(Column(name, "identifier"), repeats=bool(levels < len(known)))
        if names.is_index(name):
            is_index = levels >= len(known) / 10 or name.startswith("Unnamed")
            return Reading(Column(name, "identifier")) if is_index else reading
        if not named:
            return reading
        is_broad = len(known) >= _ROWS_IN_A_CATEGORY * levels and not names.is_record(name)
        if levels < (10 if names.is_subject(name) else 20) or names.is_shared(name) or is_broad:
            return reading if kind == "category" else self._category(cells)
        return Reading(Column(name, "identifier"), repeats=True, recurs=True)


def _sample(cells: pd.Series) -> list[str]:
    filled = cells.dropna() if cells.hasnans else cells
    # A stride could fall in step with a pattern in the rows; a golden-ratio walk does not.
    picks = (np.arange(_SAMPLE) * 0.6180339887 % 1 * len(filled)).astype(int)
    return [tidy(cell) for cell in (filled if len(filled) <= _SAMPLE else filled.iloc[picks]).tolist()]


def _mostly(counts: Counter[str], test: Any) -> bool:
    """True if the cells that fail are stray, rather than values such as '5+' in a short scale."""
    failing = sum(times for text, times in counts.items() if not test(text))
    placeholders = sum(not test(text) for text in counts)  # such as 'unknown' or 'POA'
    return failing <= counts.total() * (0.02 if len(counts) <= 20 else 0.5 if placeholders <= 3 else 0.1)


def _is_constant(values: Array) -> bool:
    def alike(part: Array) -> bool:
        return bool((part == values[0]).all() or np.isnan(part).all())

    return alike(values[:100]) and alike(values)


def _is_whole(values: Array) -> bool:
    return not any((np.floor(part) < part).any() for part in (values[:100], values))


def _is_code(cells: pd.Series, values: Array) -> bool:
    """Digits that are no quantity: 00501, or a key too long for a float."""
    if cells.dtype.kind in "iufm" or not _is_whole(values):
        return False
    text = cells.astype("str")
    suspects = text[text.str.startswith(("0", " ")) | (values > 1e16)]
    return bool(suspects.str.fullmatch(r"\s*(0\d+|\d{17,})\s*").any())


def _is_row_number(known: Array) -> bool:
    """Whole numbers that count the rows, perhaps shuffled, or in order with some rows removed."""
    rows, low = len(known), known.min()
    span = known.max() - low + 1
    if rows < 12 or not rows <= span <= 2 * rows:
        return False
    # A short run that starts elsewhere is more likely years or ages.
    if low > 5 and rows < 200 and (1800 < low < 2100 or low < 100):
        return False
    return bool(len(pd.unique(known)) == rows and (span <= 1.05 * rows or (np.diff(known) > 0).all()))
