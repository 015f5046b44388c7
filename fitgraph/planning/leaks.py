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
_COMMON_WORD = 0.02  # of the rows


@dataclass(frozen=True)
class _Columns:
    """Inputs of one kind as numbers, NaN where blank, with the table's column behind each."""

    values: Array
    sources: Array
    are_codes: bool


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
    return firsts if len(firsts) < 1.5 * len(pd.unique(units[rows])) else rows


def _balanced(data: Dataset, rows: Array) -> Array:
    """A sample in which a rare class keeps its rows."""
    if not data.classes or len(rows) <= _ROWS:
        return np.asarray(rows[spaced(len(rows), _ROWS)])
    by_class = (rows[data.y[rows] == label] for label in range(data.classes))
    return np.concatenate([own[spaced(len(own), max(_ROWS // data.classes, 20))] for own in by_class])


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
    leaks, y = np.zeros(len(is_open), dtype=bool), data.y[rows]
    separating, far_apart = leaks.copy(), leaks.copy()
    events = _events(data, y)
    for columns in _as_numbers(data, rows, is_open):
        unexplained, is_code = _unexplained(columns, y, data.classes, units[rows])
        unexplained /= max(usual, 1e-300)
        if data.classes:
            leaks[columns.sources[is_code & (unexplained < _BY_CODE)]] = True
            separating[columns.sources[~is_code & (unexplained < _BY_MEASUREMENT)]] = True
            far_apart[columns.sources[~is_code & (unexplained < _FAR_APART)]] = True
            for column in np.flatnonzero(~is_code & (unexplained < _BY_MEASUREMENT)):
                leaks[columns.sources[column]] |= is_cut(columns.values[:, column], y)
        else:
            leaks[columns.sources[unexplained < _OF_A_QUANTITY]] = True
            for column in np.flatnonzero(is_code & (unexplained < _BY_TWO_BANDS)):
                leaks[columns.sources[column]] |= is_band(columns.values[:, column], y)
        # In a series that seldom changes, yesterday's state is as one-sided as any leak.
        if events is None or usual <= _BY_CODE:
            continue
        for column in _with_a_common_value(columns.values):
            values, may_be_copy = columns.values[:, column], data.classes == 2 and usual > _STEADY_CLASS
            leaks[columns.sources[column]] |= is_one_sided(values, columns.are_codes, events, max(data.classes, 2))
            leaks[columns.sources[column]] |= may_be_copy and is_copy_with_slips(values, y)
    return np.asarray(leaks | (separating & ((far_apart & ~leaks).sum() == 1)))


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
