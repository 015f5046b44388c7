"""Reads cells as dates, and turns dates into inputs."""

import re
from collections.abc import Iterable
from datetime import timezone, tzinfo

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ..core.arrays import Array
from ..core.errors import InputError
from .labels import distinct, tidy

PARTS = ("elapsed", "year sine", "year cosine", "week sine", "week cosine", "day sine", "day cosine")
SECONDS_A_DAY = 86_400

_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|(19|20)\d\d-[01]\d|\d\d?[-/.]\d\d?[-/.](\d{{4}}|\d\d)"
    rf"|\d\d?{_MONTH}\d{{4}}|(\d\d?[- /])?{_MONTH}[- ,/]+(\d\d?,? )?(\d{{4}}|\d\d))([T ,]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_COMPACT = (
    r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
    r"([T _]?([01]\d|2[0-3])[0-5]\d([0-5]\d(\.\d+)?)?(Z|[+-]\d{2,4})?)?"
)
_WEEK = r"^((?:19|20)\d\d)[- ]?W(\d\d?)$"
_QUARTER = r"^(?:((?:19|20)\d\d)[- ]?Q([1-4])|Q([1-4])[- /]((?:19|20)\d\d))$"
_OFFSET = re.compile(r"(:|T\d\d|T\d{4})\d\d(\.\d+)? ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$")
_SPREADSHEET_DAY_OF_1970 = 25_569


def looks_like_date(text: str) -> bool:
    if (parts := _YEAR_LAST.match(text)) and min(int(parts[1]), int(parts[3])) > 12:  # a sort code, say
        return False
    return bool(_DATE.fullmatch(text) or re.match(_WEEK, text) or re.match(_QUARTER, text)) or is_compact_date(text)


def is_compact_date(text: str) -> bool:
    """Such as 20240131 or 20240131T235900."""
    return bool(re.fullmatch(_COMPACT, text))


def has_short_year(text: str) -> bool:
    return bool((match := _YEAR_LAST.match(text)) and len(match[4]) == 2)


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


def zone_of(cells: pd.Series) -> tzinfo | None:
    first = cells.iloc[int(cells.notna().argmax())]
    if isinstance(first, str):
        first = pd.to_datetime(first, errors="coerce") if _OFFSET.search(first) else None
    zone = getattr(first, "tzinfo", None)
    return zone if zone is None or zone.utcoffset(None) is None else timezone(zone.utcoffset(None))


def read_dates(cells: pd.Series, order: str | None, zone: tzinfo | None = None) -> Array:
    """Seconds since 1970 in UTC, with NaN for what is no date. Times that name no zone are in `zone`."""
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    if pd.api.types.is_datetime64_any_dtype(cells):
        seconds = _seconds(pd.to_datetime(cells, utc=True))
        return seconds if getattr(cells.dt, "tz", None) else _from_zone(seconds, zone)
    codes, values = distinct(cells)
    # Letters such as EST name no zone for certain, so those times are read as they stand.
    texts = pd.Series([tidy(value) for value in values], dtype="str").str.replace(
        r" [A-FH-TV-Z][A-Z]{1,2}T$", "", regex=True
    )
    serial = pd.to_numeric(texts.where(texts.str.fullmatch(r"\d{5}(\.\d+)?")))
    seconds = np.array((serial - _SPREADSHEET_DAY_OF_1970) * SECONDS_A_DAY, dtype=float).round()

    def attempt(form: str | None, among: Array, day_first: bool = False) -> None:
        unread = among & np.isnan(seconds)
        if form and unread.any():
            dates = pd.to_datetime(texts[unread], format=form, dayfirst=day_first, utc=True, errors="coerce")
            seconds[unread] = _seconds(dates)

    if (is_week := np.asarray(texts.str.match(_WEEK))).any():
        texts = texts.str.replace(_WEEK, r"\1-W\2-1", regex=True)
        attempt("%G-W%V-%u", is_week)
    if texts.str.match(_QUARTER).any():
        texts = texts.str.replace(_QUARTER, lambda q: f"{q[1] or q[4]}-{3 * int(q[2] or q[3]) - 2:02}-01", regex=True)
    texts = texts.str.replace(r"^(\d{8})[ _]?(\d{4})", r"\1T\2", regex=True)
    attempt("%b-%y", np.asarray(texts.str.fullmatch(r"[A-Za-z]{3}-\d\d")))
    attempt("ISO8601", np.asarray(texts.str.match(r"\d{4}")))
    rest = np.isnan(seconds) & np.asarray(texts.str.fullmatch(_DATE.pattern, case=False))
    if rest.any():
        day_first = date_order(texts[rest], str(cells.name), order) == "day_first"
        form = guess_datetime_format(texts[rest].iloc[0], dayfirst=day_first)
        # One known form is far quicker than guessing cell by cell.
        if form and (form.find("%d") < form.find("%m")) == day_first:
            attempt(form, rest)
        attempt("mixed", rest, day_first)
    if zone:
        seconds = np.where([bool(_OFFSET.search(text)) for text in texts], seconds, _from_zone(seconds, zone))
    return np.asarray(seconds[codes])


def _from_zone(seconds: Array, zone: tzinfo | None) -> Array:
    if zone is None:
        return seconds
    clock = pd.to_datetime(pd.Series(seconds), unit="s")
    return _seconds(clock.dt.tz_localize(zone, ambiguous=np.ones(len(clock), dtype=bool), nonexistent="shift_forward"))


def _seconds(dates: pd.Series) -> Array:
    elapsed = (dates - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds()
    return np.asarray(elapsed.to_numpy(dtype=float, na_value=np.nan))


def date_parts(seconds: Array) -> Array:
    """Elapsed days, and the position in the year, week and day as points on circles: a row for each."""
    codes, seconds = pd.factorize(seconds, use_na_sentinel=False)  # dates repeat, and sines are slow
    days = seconds / SECONDS_A_DAY
    turns = [days % 365.2425 / 365.2425, np.floor(days) % 7 / 7, seconds % SECONDS_A_DAY / SECONDS_A_DAY]
    waves = [wave(2 * np.pi * turn).round(12) for turn in turns for wave in (np.sin, np.cos)]
    return np.asarray(np.array([days, *waves]).take(codes, axis=1))
