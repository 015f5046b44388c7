"""Finds the columns that give the target away, on development rows."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.arrays import Array, spaced
from ..model.dates import PARTS
from ..tables.dataset import Dataset
from ..tables.names import is_earlier
from .clocks import Clock
from .one_sided import is_copy_with_slips, is_one_sided
from .sums import find_sum
from .thresholds import find_comparison, is_band, is_cut

_ROWS, _LEAST_PAIRS, _MOST_SUMS = 3000, 30, 3
# How little of the target may be left unexplained. A fine measurement can honestly come close
# (petal width nearly tells the iris), while a code or a blank that does so was written afterwards.
_BY_CODE, _BY_MEASUREMENT, _OF_A_QUANTITY = 0.15, 0.02, 0.002
# Where a second measurement leaves no more than this, the classes are simply far apart.
_FAR_APART = 0.25
_STEADY_CLASS = 0.5  # where a class changes more seldom than this over time, yesterday's is such a copy
_BY_TWO_BANDS = 0.9  # even a small band at one end leaves less
_LEAST_DIFFERING_PAIRS = 15  # that chance alone would give; with fewer, only a one-sided leak can be told from luck
_CODE_VALUES = 40  # a number with fewer values is read as a code
_CLASSES_PER_SUBJECT = 1.5  # on average; with fewer, the class belongs to the subject rather than to the row
_LEAST_OF_A_CLASS = 20  # rows in the sample
_COMMON_WORD = 0.02  # of the rows


@dataclass(frozen=True)
class _Columns:
    """Inputs of one kind as numbers, NaN where blank, with the table's column behind each."""

    values: Array
    sources: Array
    are_codes: bool


_Measured = tuple[_Columns, Array, Array]  # with what `_unexplained` gives for them


def find_leaks(
    data: Dataset,
    development: Array,
    units: Array,
    clocks: list[Clock],
    unused: Collection[str],
    known: Collection[str],
) -> list[list[str]]:
    """Each leak's columns: one, or the few that add up to the target. `units` holds each row's subject."""
    rows, names = _independent(data, development, units), data.schema.names
    sample = _balanced(data, rows)
    usual = _usual_difference(data, rows, clocks)
    is_open = np.array([name not in unused and name not in known and not is_earlier(name) for name in names])
    suspects = _single_leaks(data, sample, units, usual, is_open)
    if data.classes and len(sample) < len(rows) and suspects.any():
        # The sample holds more of a rare class than the table does, which flatters any strong sign of it.
        suspects &= _single_leaks(data, rows, units, usual, suspects)
    leaks, tried = [[names[source]] for source in np.flatnonzero(suspects)], set(unused)
    for _ in range(_MOST_SUMS):
        taken = tried.union(*leaks)
        if not (terms := find_sum(data, sample, taken) or find_comparison(data, sample, taken)):
            break
        unknown = [name for name in terms if name not in known]
        leaks += [unknown] if unknown else []
        tried.update(unknown or terms)
    return leaks


def _independent(data: Dataset, rows: Array, units: Array) -> Array:
    """Where each subject has one class, its further rows are no further evidence."""
    if not data.classes or len(pd.unique(units[rows])) == len(rows):
        return rows
    firsts = rows[~pd.Series(units[rows] * data.classes + data.y[rows]).duplicated().to_numpy()]
    return firsts if len(firsts) < _CLASSES_PER_SUBJECT * len(pd.unique(units[rows])) else rows


def _balanced(data: Dataset, rows: Array) -> Array:
    """A sample in which a rare class keeps its rows."""
    if not data.classes or len(rows) <= _ROWS:
        return np.asarray(rows[spaced(len(rows), _ROWS)])
    by_class = (rows[data.y[rows] == label] for label in range(data.classes))
    return np.concatenate([own[spaced(len(own), max(_ROWS // data.classes, _LEAST_OF_A_CLASS))] for own in by_class])


def _ranks(y: Array, among: Array) -> Array:
    """So that neither outliers nor a transform hide anything."""
    ordered = np.sort(among)
    return np.asarray((np.searchsorted(ordered, y) + np.searchsorted(ordered, y, side="right")) / len(among))


def _usual_difference(data: Dataset, rows: Array, clocks: list[Clock]) -> float:
    """How much the targets of neighbours in time differ, as a share of what any two do.

    Yesterday's value is close to today's in any smooth series, and that is no leak.
    """
    shares = [1.0]
    for clock in clocks:
        if len(y := data.y[clock.in_order(rows)]) > _LEAST_PAIRS:
            if data.classes:
                steps = y[1:] != y[:-1]
            else:  # ranking is slow, so a sample of the pairs stands for all
                firsts = spaced(len(y) - 1, 10 * _ROWS)
                y = _ranks(y[np.stack([firsts, firsts + 1])], y[firsts])
                steps = (y[1] - y[0]) ** 2
            shares.append(steps.mean() / max(_any_two_differ(y.ravel(), data.classes), 1e-300))
    return min(shares)


def _any_two_differ(y: Array, classes: int) -> float:
    return float(1 - (np.bincount(y) ** 2).sum() / len(y) ** 2 if classes else 2 * y.var())


def _single_leaks(data: Dataset, rows: Array, units: Array, usual: float, is_open: Array) -> Array:
    """True for each open column that gives the target away by itself."""
    y, kinds = data.y[rows], list(_as_numbers(data, rows, is_open))
    measured = []
    for columns in kinds:
        unexplained, is_code = _unexplained(columns, y, data.classes, units[rows])
        measured.append((columns, unexplained / max(usual, 1e-300), is_code))
    leaks = _one_sided_leaks(data, kinds, y, usual)
    if data.classes:
        leaks |= _leaks_of_classes(measured, y, leaks)
    else:
        leaks |= _leaks_of_a_quantity(measured, y)
    return np.isin(np.arange(len(is_open)), list(leaks))


def _leaks_of_classes(measured: list[_Measured], y: Array, found: set[int]) -> set[int]:
    """The table's columns that tell the class, besides those `found` already."""
    leaks: set[int] = set()
    separating: set[int] = set()
    far_apart: set[int] = set()
    for columns, unexplained, is_code in measured:
        leaks.update(columns.sources[is_code & (unexplained < _BY_CODE)])
        far_apart.update(columns.sources[~is_code & (unexplained < _FAR_APART)])
        for column in np.flatnonzero(~is_code & (unexplained < _BY_MEASUREMENT)):
            separating.add(columns.sources[column])
            if is_cut(columns.values[:, column], y):
                leaks.add(columns.sources[column])
    stands_alone = len(far_apart - leaks - found) == 1
    return leaks | separating if stands_alone else leaks


def _leaks_of_a_quantity(measured: list[_Measured], y: Array) -> set[int]:
    leaks: set[int] = set()
    for columns, unexplained, is_code in measured:
        leaks.update(columns.sources[unexplained < _OF_A_QUANTITY])
        suspects = np.flatnonzero(is_code & (unexplained < _BY_TWO_BANDS))
        leaks.update(columns.sources[column] for column in suspects if is_band(columns.values[:, column], y))
    return leaks


def _one_sided_leaks(data: Dataset, kinds: list[_Columns], y: Array, usual: float) -> set[int]:
    # In a series that seldom changes, yesterday's state is as one-sided as any leak.
    if (events := _events(data, y)) is None or usual <= _BY_CODE:
        return set()
    leaks, may_be_copy = set(), data.classes == 2 and usual > _STEADY_CLASS
    for columns in kinds:
        for column in _with_a_common_value(columns.values):
            values = columns.values[:, column]
            is_copy = may_be_copy and is_copy_with_slips(values, y)
            if is_copy or is_one_sided(values, columns.are_codes, events, max(data.classes, 2)):
                leaks.add(columns.sources[column])
    return leaks


def _events(data: Dataset, y: Array) -> Array | None:
    """The classes; or for a quantity that is mostly 0, such as a claim, whether there was one."""
    if data.classes:
        return y
    return (y != 0).astype(int) if np.mean(y == 0) >= 0.5 else None


def _with_a_common_value(values: Array) -> Array:
    ordered = np.sort(np.nan_to_num(values, nan=np.inf, posinf=np.inf), axis=0)
    return np.flatnonzero((ordered[1:] == ordered[:-1]).mean(axis=0) > _COMMON_WORD)


def _as_numbers(data: Dataset, rows: Array, is_open: Array) -> Iterator[_Columns]:
    schema, inputs = data.schema, data.inputs

    def of_kind(cells: Array, sources: Array) -> tuple[Array, Array]:
        wanted = np.flatnonzero(is_open[sources])
        return cells[np.ix_(rows, wanted)].astype(float), sources[wanted]

    plain = schema.sources("number", "boolean")
    numbers, number_sources = of_kind(inputs.numbers, plain)
    days, date_sources = of_kind(inputs.numbers[:, len(plain) :: len(PARTS)], schema.sources("date"))
    codes, category_sources = of_kind(inputs.codes, schema.sources("category"))
    yield _Columns(numbers, number_sources, False)
    gappy = np.isnan(numbers).any(axis=0)
    yield _Columns(np.where(np.isnan(numbers[:, gappy]), np.nan, 0), number_sources[gappy], True)
    placeholder = (days == np.fmin.reduce(days, axis=0)) | (days == np.fmax.reduce(days, axis=0))  # such as 1900-01-01
    yield _Columns(np.where(np.isnan(days), np.nan, placeholder), date_sources, True)
    blanks = [schema.columns[source].levels[""] for source in category_sources]
    yield _Columns(np.where(codes == blanks, np.nan, codes), category_sources, True)
    for source, words in zip(schema.sources("text"), inputs.words):
        if is_open[source]:
            words = words[rows]
            common = np.flatnonzero(words.getnnz(axis=0) > _COMMON_WORD * len(rows))
            flags = np.column_stack([np.where(words.getnnz(axis=1), 0, np.nan), words[:, common].toarray()])
            yield _Columns(flags, np.full(flags.shape[1], source), True)


def _unexplained(columns: _Columns, y: Array, classes: int, units: Array) -> tuple[Array, Array]:
    """How much the targets of neighbours along each column differ, as a share of what any two do; and which are codes.

    Two rows of one unit are no fair pair.
    """
    y = y if classes else _ranks(y, y)
    usual, count = _any_two_differ(y, classes), columns.values.shape[1]
    if not count or not usual or (classes and usual * len(y) < _LEAST_DIFFERING_PAIRS):
        return np.full(count, np.inf), np.zeros(count, dtype=bool)
    shuffled = np.random.default_rng(0).permutation(len(y))
    order = shuffled[np.argsort(np.ascontiguousarray(columns.values[shuffled].T), axis=1)]
    values = np.take_along_axis(columns.values.T, order, axis=1)
    later, earlier = order[:, 1:], order[:, :-1]
    step = (values[:, 1:] != values[:, :-1]) & ~np.isnan(values[:, :-1])
    # Across two codes, rows are no more alike than by chance; a few such borders are to be expected.
    few_values = step.sum(axis=1) < min(_CODE_VALUES, len(y) / 10)
    fair = (units[later] != units[earlier]) & ~(step & few_values[:, None])
    is_code = few_values | columns.are_codes
    differences = y[later] != y[earlier] if classes else (y[later] - y[earlier]) ** 2
    borders = np.where(is_code, 0, max(0, classes - 1))
    pairs = fair.sum(axis=1)
    share = np.maximum((differences * fair).sum(axis=1) - borders, 0) / np.maximum(pairs, 1) / usual
    return np.where(pairs >= _LEAST_PAIRS, share, np.inf), is_code
