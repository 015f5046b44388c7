"""Reads cells as dates, and turns dates into inputs."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ..errors import InputError
from .arrays import Array
from .labels import distinct, tidy

PARTS = ("elapsed", "year sine", "year cosine", "week sine", "week cosine", "day sine", "day cosine")
SECONDS_A_DAY = 86_400

_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|(19|20)\d\d-[01]\d|\d\d?[-/.]\d\d?[-/.](\d{{4}}|\d\d)"
    rf"|(\d\d?[- ])?{_MONTH}[- ,]+(\d\d?,? )?(\d{{4}}|\d\d))([T ,]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_SPREADSHEET_DAY_OF_1970 = 25_569


def looks_like_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def date_order(texts: Iterable[str], name: str, fallback: str | None) -> str | None:
    """Whether the day or the month comes first; None if no cell puts the year last."""
    matches = [match for text in texts if (match := _YEAR_LAST.match(text))]
    day_first = next((match for match in matches if int(match[1]) > 12), None)
    month_first = next((match for match in matches if int(match[3]) > 12), None)
    if day_first and month_first:
        raise InputError(
            f"Column {name!r} mixes day-first ({day_first[0]}) and month-first ({month_first[0]}) dates; "
            "write them as YYYY-MM-DD."
        )
    if day_first or month_first:
        return "day_first" if day_first else "month_first"
    if fallback or not matches:
        return fallback
    if matches[0][2] == ".":
        return "day_first"
    raise InputError(
        f"Column {name!r} has dates like {matches[0][0]}, which could be day or month first; "
        "set date_order to day_first or month_first."
    )


def read_dates(cells: pd.Series, order: str | None) -> Array:
    """Seconds since 1970, with NaN for what is no date. Times with an offset are taken in UTC."""
    if pd.api.types.is_datetime64_any_dtype(cells):
        return _seconds(pd.to_datetime(cells, utc=True))
    codes, values = distinct(cells)
    texts = pd.Series([tidy(value) for value in values], dtype="str")
    serial = pd.to_numeric(texts.where(texts.str.fullmatch(r"\d{5}(\.\d+)?")))
    seconds = np.array((serial - _SPREADSHEET_DAY_OF_1970) * SECONDS_A_DAY, dtype=float).round()

    def attempt(form: str | None, among: Array, day_first: bool = False) -> None:
        unread = among & np.isnan(seconds)
        if form and unread.any():
            dates = pd.to_datetime(texts[unread], format=form, dayfirst=day_first, utc=True, errors="coerce")
            seconds[unread] = _seconds(dates)

    attempt("ISO8601", np.asarray(texts.str.match(r"\d{4}")))
    rest = np.isnan(seconds) & np.asarray(texts.str.fullmatch(_DATE.pattern, case=False))
    if rest.any():
        day_first = date_order(texts[rest], str(cells.name), order) == "day_first"
        form = guess_datetime_format(texts[rest].iloc[0], dayfirst=day_first)
        # One known form is far quicker than guessing cell by cell.
        if form and (form.find("%d") < form.find("%m")) == day_first:
            attempt(form, rest)
        attempt("mixed", rest, day_first)
    return np.asarray(seconds[codes])


def _seconds(dates: pd.Series) -> Array:
    elapsed = (dates - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds()
    return np.asarray(elapsed.to_numpy(dtype=float, na_value=np.nan))


def date_parts(seconds: Array) -> Array:
    """Elapsed days, and the position in the year, week and day as points on circles."""
    days = seconds / SECONDS_A_DAY
    turns = [days % 365.2425 / 365.2425, np.floor(days) % 7 / 7, seconds % SECONDS_A_DAY / SECONDS_A_DAY]
    waves = [wave(2 * np.pi * turn).round(12) for turn in turns for wave in (np.sin, np.cos)]
    return np.column_stack([days, *waves])
