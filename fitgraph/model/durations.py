"""Reads durations and times of day as seconds."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from .arrays import Array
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
    }.items()
    for name in names.split()
}
# Alone, 5m is as likely metres or millions, 80s a decade, and 3d or 60w anything.
_DOUBTFUL = ("m", "s", "d", "w", "y")
_AMOUNT = r"\d+(?:[.,]\d+)?"
_PART = re.compile(rf"(?P<sign>[+-]?)(?P<amount>{_AMOUNT}) ?(?P<unit>[a-z]+)\.?,? ?(?:and )?")
_CLOCK = re.compile(
    r"(?P<sign>[+-]?)(?:(?P<days>\d+)[. ](?=\d+:\d\d:))?"  # days as in .NET and SQL's intervals
    r"(?P<first>\d+):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?P<fraction>[.,]\d+)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?(?: ?(?:z|utc)|(?<=:\d\d:\d\d)[+-]\d\d(?::?\d\d)?)?"
)
_FULL_HOUR = re.compile(r"^(\d\d?)(?= ?[ap]\.?m\.?$)")
_ISO = re.compile(rf"(-?)p(-?(?:{_AMOUNT}[ymwd])*)(?:t((?:{_AMOUNT}[hms])+))?")


def _split(text: str) -> tuple[list[re.Match[str]], re.Match[str] | None] | None:
    """The parts with a unit and the closing clock, as in "1 day, 8:36:23"; None for what is no duration."""
    text, parts, at = _FULL_HOUR.sub(r"\1:00", text.lower()), [], 0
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


def spelling_of(texts: Collection[str]) -> str | None:
    """How a column of durations is spelled; None if its cells are as likely something else."""
    splits = [split for text in texts if (split := _split(text))]
    clocks = [clock for _, clock in splits if clock]
    units = {part["unit"] for parts, _ in splits for part in parts}
    if not clocks and len(units) <= 1 and units <= set(_DOUBTFUL) and not any(_ISO.match(t.lower()) for t in texts):
        return None
    short = [int(clock["first"]) for clock in clocks if not clock["third"] and not clock["half"]]
    hours = [int(clock["first"]) for clock in clocks if clock["third"]]
    # A stopwatch shows 59:30 and then 1:02:10. A clock stays below 25, and shows the later hours too.
    is_stopwatch = max(short, default=0) > 24 or (short and hours and max(hours) < 10)
    return MINUTES_FIRST if is_stopwatch else HOURS_FIRST


def read_durations(cells: pd.Series, spelling: str) -> Array:
    def read(cell: Any) -> float:
        return float(cell) if isinstance(cell, int | float) else seconds_of(tidy(cell), spelling)

    codes, values = distinct(cells)
    return np.asarray(np.array([read(value) for value in values])[codes])
