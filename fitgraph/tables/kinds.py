"""Infers how a column is to be read. It never sees the target's values beside an input's."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.stats import mannwhitneyu

from ..core.arrays import Array, spaced
from ..core.errors import InputError, counted, listing
from ..core.findings import Finding
from ..model.dates import date_order, has_short_year, is_compact_date, looks_like_date, zone_of
from ..model.durations import HOURS_FIRST, MINUTES_FIRST, SPELLINGS, is_duration, spelling_of, usual_unit
from ..model.labels import BLANKS, TRUTH, distinct, label_key, merge_spellings, read_labels, tidy
from ..model.numbers import decimal_mark, read_numbers, readings, unit_of
from ..model.schema import LARGEST, Column, unreadable, unreadable_cells
from ..model.units import CURRENCIES, STRAY_SHARE, main_unit, stray_units
from ..settings.definition import Settings
from . import names
from .read import Table

_SAMPLE = 400
_MERGED = 0.99  # floats that tell fewer of the cells apart have lost digits that matter
_ROWS_IN_A_CATEGORY = 30  # with as many, an id names a kind of thing, unless its rows show that it names a subject
_LEAST_KEYS, _SHORTEST_KEY = 20, 1000  # fewer or smaller numbers may all differ by chance, or by design
_CELLS_FOR_A_SIZE, _SIZES_DIFFER = 10, 1e-4  # so low a p-value, since a false alarm refuses the table
_NO_DATE = (0, 99_991_231, 99_999_999)  # what databases put among compact dates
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
            if inferred and (_is_code(cells, reading) or _is_mostly_lost(cells, reading)):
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
            cells.iloc[:1].astype("float64[pyarrow]")  # a column of words fails slowly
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
            return "date" if is_serial or _are_compact_dates(numbers) else "number"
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
        if _duration_spelling(counts, str(cells.name)):
            return "number"
        if _mostly(counts, readings):
            units = _units(counts)
            main = main_unit(units)
            strays = stray_units(units, main)
            if main and main not in CURRENCIES and _bare_cells_differ(counts):
                strays.add("")
            if sum(units[unit] for unit in strays) <= STRAY_SHARE * units.total():
                return "number"
            if len(counts) > 20:
                examples = {unit_of(text): text for text in counts if readings(text)}
                raise InputError(
                    f"Column {cells.name!r} mixes units, as in {listing(examples.values(), 3)}; convert them."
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
        elif kind == "number":
            column = self._number_column(cells, numbers is None, known)
            if column.spelling in SPELLINGS and numbers is None and not known:
                findings.append(_read_as_seconds(cells, column))
        is_read = kind == "number" and numbers is not None and cells.dtype.kind != "m"
        values = numbers if numbers is not None and is_read else column.read(cells)
        if (numbers is None or kind != "number") and (lost := unreadable(cells, values, kind)):
            findings.append(Finding("unreadable_cells", lost))
        if max(np.fmax.reduce(values), -np.fmin.reduce(values)) > LARGEST:
            infinite = np.count_nonzero(np.abs(values) > LARGEST)
            values = np.where(np.abs(values) > LARGEST, np.nan, values)
            message = f"In {name!r}, {counted(infinite, 'infinite cell', 'counts', 'count')} as blank."
            findings.append(Finding("infinite_cells", message))
        return Reading(column, values, findings=findings)

    def _number_column(self, cells: pd.Series, is_spelled: bool, known: Column | None) -> Column:
        name = str(cells.name)
        if known and known.spelling in SPELLINGS:
            return known
        if not is_spelled:
            return Column(name, "number", HOURS_FIRST if cells.dtype.kind == "m" else None, unit="")
        counts = Counter(text for text in _sample(cells) if text.lower() not in BLANKS)
        if known:  # whose numbers are in no unit of time that we know
            return Column(name, "number", self._mark(cells, known.spelling), unit=getattr(known, "unit", None))
        if spelling := _duration_spelling(counts, name):
            return Column(name, "number", spelling, unit=usual_unit(counts))
        return Column(name, "number", self._mark(cells, None), unit=main_unit(_units(counts)))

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
        elif kind == "number" and reading.column.spelling not in SPELLINGS and _is_whole(values):
            known = values[~np.isnan(values)]
        else:
            return reading
        named = names.is_identifier(name) or names.is_index(name)
        if kind == "number" and not named:
            is_key = _is_row_number(known) or (names.may_be_key(name) and _are_keys(known))
            return Reading(Column(name, "identifier")) if is_key else reading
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


def _are_compact_dates(numbers: Array) -> bool:
    """Whole numbers such as 20240131, every one of them."""

    def all_fit(values: Array) -> bool:
        return all(is_compact_date(tidy(value)) for value in values)

    def filled(values: Array) -> Array:
        return np.asarray(values[~np.isnan(values) & ~np.isin(values, _NO_DATE)])

    start = filled(numbers[:_SAMPLE])
    return len(start) > 0 and all_fit(start) and all_fit(filled(pd.unique(numbers)))


def _units(counts: Counter[str]) -> Counter[str]:
    """How many of the numbers are in each unit."""
    units: Counter[str] = Counter()
    for text, times in counts.items():
        if any(readings(text).values()):
            units[unit_of(text)] += times
    return units


def _bare_cells_differ(counts: Counter[str]) -> bool:
    """Whether most cells name no unit, and are of another size than those that do."""
    bare, named = list[float](), list[float]()
    for text in counts.elements():
        if (found := readings(text)) and (size := abs(min(found.values()))):
            (named if unit_of(text) else bare).append(size)
    if len(bare) <= len(named) or len(named) < _CELLS_FOR_A_SIZE:
        return False
    return bool(mannwhitneyu(bare, named).pvalue < _SIZES_DIFFER)


def _duration_spelling(counts: Counter[str], name: str) -> str | None:
    has_unit = usual_unit(counts) is not None
    if not _mostly(counts, lambda text: text == "0" or is_duration(text) or (has_unit and bool(readings(text)))):
        return None
    # A column that is all in one unit, such as "12 min", stays in that unit.
    is_in_one_unit = len(_units(counts)) <= 1 and all(readings(text) for text in counts if is_duration(text))
    return None if is_in_one_unit else spelling_of(counts, name)


def _read_as_seconds(cells: pd.Series, column: Column) -> Finding:
    example = cells.dropna().iloc[:_SAMPLE]
    seconds = column.read(example)
    # The shortest way of writing them is the one that leaves most open.
    lengths = np.where(np.isnan(seconds), np.inf, example.astype("str").str.len())
    place = int(lengths.argmin()) if column.spelling == MINUTES_FIRST else int(np.isnan(seconds).argmin())
    unit, cell = column.unit or "seconds", tidy(example.iloc[place])
    return Finding("file_layout", f"{column.name!r} is read in {unit}, so that {cell} is {seconds[place]:,.10g}.")


def _is_mostly_lost(cells: pd.Series, reading: Reading) -> bool:
    """Whether the reading blanks more cells than it reads, which shows that the column is of another kind."""
    if not any(finding.code == "unreadable_cells" for finding in reading.findings):
        return False
    return bool(len(unreadable_cells(cells, reading.values)) > np.count_nonzero(~np.isnan(reading.values)))


def _are_keys(known: Array) -> bool:
    return len(known) >= _LEAST_KEYS and known.min() >= _SHORTEST_KEY and len(pd.unique(known)) == len(known)


def _is_constant(values: Array) -> bool:
    def alike(part: Array) -> bool:
        return bool((part == values[0]).all() or np.isnan(part).all())

    return alike(values[:100]) and alike(values)


def _is_whole(values: Array) -> bool:
    return not any((np.floor(part) < part).any() for part in (values[:100], values))


def _is_code(cells: pd.Series, reading: Reading) -> bool:
    """Digits that are no quantity: 00501, or a key too long for a float."""
    values, column = reading.values, reading.column
    if column.kind != "number" or column.spelling in SPELLINGS or cells.dtype.kind == "f" or not _is_whole(values):
        return False
    if np.fmax.reduce(values) > 2**53 and len(pd.unique(values[~np.isnan(values)])) < _MERGED * cells.nunique():
        return True
    if cells.dtype.kind in "iu":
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
