"""Reads durations and times of day as seconds."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from .labels import distinct, tidy

# A column's spelling, which says what 12:30 means in it.
HOURS_FIRST, MINUTES_FIRST = "h:mm", "m:ss"
SPELLINGS = (HOURS_FIRST, MINUTES_FIRST)

_DAY = 86_400
_SECONDS = {
    name: seconds
    for names, seconds in {
        "y yr yrs year years": 365.25 * _DAY,
        "mo mos mon mons month months": 365.25 / 12 * _DAY,
        "w wk wks week weeks": 7 * _DAY,
        "d day days": _DAY,
        "h hr hrs hour hours": 3600,
        "m min mins minute minutes": 60,
        "s sec secs second seconds": 1,
        "ms msec millisecond milliseconds": 1e-3,
        "us usec microsecond microseconds": 1e-6,
        "ns nsec nanosecond nanoseconds": 1e-9,
    }.items()
    for name in names.split()
}
# Alone, 5m is as likely metres or millions, 80s a decade, and 3d or 60w anything.
_DOUBTFUL = ("m", "s", "d", "w", "y")
_LETTERED = re.compile(r"\d+[A-Z]")  # a seat, a size or a loan's term
_LONGEST_STOPWATCH = 3  # hours
_AMOUNT = r"\d+(?:[.,]\d+)?"
_PART = re.compile(rf"(?P<sign>[+-]?)(?P<amount>{_AMOUNT}) ?(?P<unit>[a-z]+)\.?,? ?(?:and )?")
_CLOCK = re.compile(
    r"(?P<sign>[+-]?)(?:(?P<days>\d+)[. ](?=\d+:\d\d:))?"  # days as in .NET and SQL's intervals
    r"(?P<first>\d+):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?P<fraction>[.,]\d+)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?(?: ?(?:z|utc)|(?<=:\d\d:\d\d)[+-]\d\d(?::?\d\d)?)?"
)
_REWRITTEN = [
    (re.compile(pattern), usual)
    for pattern, usual in (
        (r"^(\d\d?)(?= ?[ap]\.?m\.?$)", r"\1:00"),  # 2 pm
        (r"^(\d+) ?h ?([0-5]\d)$", r"\1:\2:00"),  # 2h50
        (r"^(\d+:\d\d) ?(h|hrs?|uhr)$", r"\1:00"),  # 14:30 h
        (r"^(\d+):(?=\d\d:\d\d:\d\d)", r"\1 "),  # days before the clock
        (r"^@ ", ""),  # PostgreSQL's verbose style
        ("μs", "us"),
    )
]
_ISO = re.compile(rf"(-?)p(-?(?:{_AMOUNT}[ymwd])*)(?:t((?:{_AMOUNT}[hms])+))?")


def _split(text: str) -> tuple[list[re.Match[str]], re.Match[str] | None] | None:
    """The parts with a unit and the closing clock, as in "1 day, 8:36:23"; None for what is no duration."""
    text, parts, at = text.lower(), [], 0
    for pattern, usual in _REWRITTEN:
        text = pattern.sub(usual, text)
    if iso := _ISO.fullmatch(text):
        text = iso[1] + iso[2].replace("m", "mo") + ("+" * ("-" in iso[2]) + iso[3] if iso[3] else "")
    while (part := _PART.match(text, at)) and part["unit"] in _SECONDS:
        parts.append(part)
        at = part.end()
    clock = _CLOCK.fullmatch(text, at)
    return (parts, clock) if clock or (parts and at == len(text)) else None


def is_duration(text: str) -> bool:
    return _split(text) is not None


def seconds_of(text: str, spelling: str) -> float:
    if not (split := _split(text)):
        return 0.0 if text == "0" else np.nan
    parts, clock = split
    pieces = [(part["sign"], float(part["amount"].replace(",", ".")) * _SECONDS[part["unit"]]) for part in parts]
    pieces += [(clock["sign"], _clock_seconds(clock, spelling))] if clock else []
    # Python writes an hour ago as "-1 day, 23:00:00". Elsewhere a leading minus is the whole duration's.
    if pieces[0][0] == "-" and not (parts and clock) and all(sign != "+" for sign, _ in pieces):
        return -sum(size for _, size in pieces)
    return sum(-size if sign == "-" else size for sign, size in pieces)


def _clock_seconds(clock: re.Match[str], spelling: str) -> float:
    fields = [int(clock[name]) for name in ("first", "second", "third") if clock[name]]
    if len(fields) == 2:
        is_minutes = (spelling == MINUTES_FIRST or clock["fraction"]) and not clock["half"]
        fields = [0, *fields] if is_minutes else [*fields, 0]
    hours, minutes, seconds = fields
    if clock["half"]:
        hours = hours % 12 + 12 * (clock["half"] == "p")
    fraction = float((clock["fraction"] or "0").replace(",", "."))
    return int(clock["days"] or 0) * _DAY + hours * 3600 + minutes * 60 + seconds + fraction


def spelling_of(texts: Collection[str], name: str = "") -> str | None:
    """How a column of durations is spelled; None if its cells are as likely something else."""
    splits = [split for text in texts if (split := _split(text))]
    clocks = [clock for _, clock in splits if clock]
    if clocks:
        return MINUTES_FIRST if _is_stopwatch(clocks, name) else HOURS_FIRST
    if any(_ISO.fullmatch(text.lower()) for text in texts):
        return HOURS_FIRST
    units = {part["unit"] for parts, _ in splits for part in parts}
    is_doubtful = len(units) <= 1 and units <= set(_DOUBTFUL)
    may_be_months = "m" in units and all(_SECONDS[unit] >= _DAY for unit in units - {"m"})
    are_codes = all(_LETTERED.fullmatch(text) for text in texts if is_duration(text))
    return None if is_doubtful or may_be_months or are_codes else HOURS_FIRST


def _is_stopwatch(clocks: list[re.Match[str]], name: str) -> bool:
    """A stopwatch shows 59:30 and then 1:02:10. A clock stays below 25, and shows the later hours too."""
    short = max((int(clock["first"]) for clock in clocks if not clock["third"] and not clock["half"]), default=0)
    hours = max((int(clock["first"]) for clock in clocks if clock["third"]), default=None)
    if re.search(r"hour|hrs", name.lower()) or (hours or 0) >= short:
        return False
    return short > 24 or (hours is not None and hours <= _LONGEST_STOPWATCH and short > 2 * hours + 1)


def usual_unit(counts: Counter[str]) -> str | None:
    """The one unit of time that most of the cells are in, however they spell it."""
    sizes: Counter[float] = Counter()
    for text, times in counts.items():
        if (part := _PART.fullmatch(text.lower())) and part["unit"] in _SECONDS:
            sizes[_SECONDS[part["unit"]]] += times
    usual = next((size for size, times in sizes.items() if 2 * times > counts.total()), None)
    return {size: name for name, size in _SECONDS.items()}[usual] if usual else None


def read_durations(cells: pd.Series, spelling: str, unit: str | None) -> Array:
    """The cells in `unit`, or else in seconds. Bare numbers are taken to be in that already."""
    size = _SECONDS[unit or "seconds"]

    def read(cell: Any) -> float:
        if isinstance(cell, int | float) or (unit and re.fullmatch(_AMOUNT, tidy(cell))):
            return float(cell.replace(",", ".") if isinstance(cell, str) else cell)
        return seconds_of(tidy(cell), spelling) / size

    if cells.dtype.kind == "m":
        return np.asarray(cells.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan) / size)
    codes, values = distinct(cells)
    return np.asarray(np.array([read(value) for value in values])[codes])
