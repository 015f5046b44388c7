"""Finds the column that puts the rows in time order, where that order matters."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..core.arrays import Array, spaced, stable_order
from ..core.errors import InputError
from ..model.dates import SECONDS_A_DAY
from ..splits.series import find_series
from ..tables import names
from ..tables.dataset import Dataset, Source
from . import dependence

_LEAST_TIMES, _LEAST_ROWS = 8, 14
_MOST_BLANK = 0.3  # rows without a time are left out, so a column with more blanks is no clock
_PLACEHOLDER = 0.3  # a date that this share of the rows has stands for none
_MOST_CLOCKS = 4
_STRETCH = 20  # rows that a sample takes together, so that it keeps what neighbours in time share
_WIDTHS = (4, 32, 256)  # rows in the stretches of time that are compared
_LEAST_SHARED_ERROR = 0.02
# Dates scattered over this long may be births, whatever their name. Only a level that wanders shows otherwise.
_LIFETIME = 25 * 365 * SECONDS_A_DAY
_LEAST_WANDERING = 0.2
_YEARS, _YEAR_MONTH, _UNIX_SECONDS = (1900, 2100), (190_001, 210_001), (9e8, 2.2e9)
_LONGEST_CYCLE = 54


@dataclass(frozen=True, eq=False)
class Clock:
    name: str
    times: Array
    series: Array | None
    may_be_births: bool = False
    restarts: bool = False  # a number that counts from the start again for each series

    def in_order(self, rows: Array) -> Array:
        """Those of the rows that have a time, series after series."""
        rows = rows[~np.isnan(self.times[rows])]
        rows = rows[stable_order(self.times[rows])]
        return np.asarray(rows if self.series is None else rows[stable_order(self.series[rows])])


def possible_clocks(source: Source, data: Dataset) -> list[Clock]:
    """The named time column, or the dates and numbers that could be one. Dropping a date does not stop time."""
    if data.times is not None:
        return [Clock(data.roles.single["time"], data.times, find_series(data, data.times))]
    clocks: list[Clock] = []
    for name, role in data.kinds.items():
        if len(clocks) < _MOST_CLOCKS and _is_worth_reading(source, name, role) and not names.is_birth(name):
            with suppress(InputError):  # a column may have been dropped because it cannot be read
                reading = source.found_time(name)
                if reading.column.kind in ("date", "number"):
                    clocks += _as_clock(data, name, reading.values[data.positions], reading.column.kind == "date")
    return clocks


def _is_worth_reading(source: Source, name: str, role: str) -> bool:
    if role == "number":
        return names.is_clock(name) or np.fmin.reduce(source.reading(name).values[:_STRETCH]) > _YEAR_MONTH[0]
    return role in ("date", "dropped", "id", "identifier")


def _as_clock(data: Dataset, name: str, times: Array, is_date: bool) -> list[Clock]:
    known = times[~np.isnan(times)]
    distinct, counts = np.unique(known, return_counts=True)
    if len(known) < max(_LEAST_ROWS, (1 - _MOST_BLANK) * len(times)) or len(distinct) < _LEAST_TIMES:
        return []
    steps, gaps = np.diff(known), np.diff(distinct)
    # A table that goes through its series in turn starts again for each, but seldom.
    is_sorted = min(np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)) <= np.count_nonzero(steps) / _LEAST_TIMES
    is_stamp = is_date or _are_stamps(distinct, bool(is_sorted) or names.is_stamp(name))
    if counts.max() > _PLACEHOLDER * len(known) or not (is_stamp or names.is_clock(name)):
        return []
    series = find_series(data, times)
    if is_stamp:
        is_calendar = np.quantile(gaps, 0.9) <= 3 * np.quantile(gaps, 0.1) and len(distinct) <= len(known) / 2
        is_calendar |= gaps.max() <= 4 * gaps.min()
        may_be_births = is_date and np.ptp(distinct) > _LIFETIME and not is_sorted and not is_calendar
        return [Clock(name, times, series, may_be_births=bool(may_be_births))]
    restarts = bool((steps < 0).any() and (steps > 0).any())
    if _YEARS[0] < distinct[0] and distinct[-1] < _YEARS[1]:
        # In no order, and with no months or series, a year is that of a car or a house.
        return [Clock(name, times, series)] if is_sorted or series is not None or (distinct % 1).any() else []
    goes_round = restarts and distinct[-1] < _LONGEST_CYCLE and series is None  # as months and weeks do
    return [Clock(name, times, series, restarts=restarts)] if is_sorted and not goes_round else []


def _are_stamps(distinct: Array, may_be_unix: bool) -> bool:
    """Whether sorted numbers are dates like 202401 or 20240131, or Unix times in seconds or milliseconds."""

    def within(values: Array, low: float, high: float) -> bool:
        return bool(low <= values.min() and values.max() <= high)

    has_days = within(distinct % 100, 1, 31)
    months = distinct // 100 if has_days and distinct[0] > _YEAR_MONTH[1] else distinct
    if not (distinct % 1).any() and within(months, *_YEAR_MONTH) and within(months % 100, 1, 12):
        return True
    return may_be_unix and any(within(distinct / size, *_UNIX_SECONDS) for size in (1, 1000))


def shared_error(
    data: Dataset, clock: Clock, development: Array, subjects: Array | None, unused: Collection[str]
) -> float:
    """How much of their error rows that are close in time share; 0 unless it is enough to matter."""
    least = _LEAST_WANDERING if clock.may_be_births else _LEAST_SHARED_ERROR
    for series in [None] if clock.series is None else [None, clock.series]:
        rows = _stretches(Clock(clock.name, clock.times, series).in_order(development))
        if len(rows) >= _LEAST_ROWS and (share := _shared_error(data, clock, rows, series, subjects, unused)) >= least:
            return share
    return 0.0


def _stretches(rows: Array) -> Array:
    if len(rows) <= dependence.ROWS:
        return rows
    starts = spaced(len(rows) // _STRETCH, dependence.ROWS // _STRETCH) * _STRETCH
    return np.asarray(rows[(starts[:, None] + np.arange(_STRETCH)).ravel()])


def _shared_error(
    data: Dataset, clock: Clock, rows: Array, series: Array | None, subjects: Array | None, unused: Collection[str]
) -> float:
    """`rows` are in time order, within each of `series`."""
    times, schema = clock.times[rows], data.schema
    place = (rankdata(times, method="min") - 1).astype(int)
    elapsed = [place for name, place in schema.quantities.items() if name == clock.name]
    # The model may know the season, but not how late it is.
    folds = place * dependence.FOLDS // len(rows)
    errors, predictions = dependence.held_out_errors(data, rows, folds, unused, elapsed)
    if clock.may_be_births:
        powers = np.vander((times - times.mean()) / times.std(), 4)
        errors = errors - powers @ np.linalg.lstsq(powers, errors)[0]
    # A level may drift, and so may the relation to the inputs.
    traces = [errors] if clock.may_be_births else [errors, errors * (predictions - predictions.mean(axis=0))]
    # A fold that is high by chance is predicted by folds that are low, which would count its luck twice.
    traces = [trace - _means(trace, folds) / dependence.FOLDS for trace in traces]
    if series is not None:
        labels = series[rows]
        place = pd.Series(times).groupby(labels).rank(method="min").to_numpy(dtype=int) - 1
        traces = [trace - _means(trace, labels) for trace in traces]
    shares = [0.0]
    for width in (min(width, max(3, len(rows) // 6)) for width in _WIDTHS):
        stretch = place // width if series is None else series[rows] * len(rows) + place // width
        for trace in traces:
            shares.append(dependence.shared_error(*_one_for_each_subject(trace, stretch, subjects, rows, series)))
    return max(shares)


def _means(values: Array, labels: Array) -> Array:
    return np.asarray(pd.DataFrame(values).groupby(labels).transform("mean"))


def _one_for_each_subject(
    errors: Array, stretch: Array, subjects: Array | None, rows: Array, series: Array | None
) -> tuple[Array, Array]:
    """A subject's visits are close in time and share their errors, which says nothing about time."""
    if subjects is None or series is not None:
        return errors, stretch
    first = ~pd.DataFrame({"subject": subjects[rows], "stretch": stretch}).duplicated().to_numpy()
    return errors[first], stretch[first]
