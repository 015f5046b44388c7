"""Numbers and settings as a reader wants to see them."""

import re
from collections.abc import Mapping
from typing import Any

AVERAGE = "average"  # stands in for the family, where several models are shipped
VERDICTS = {
    "high_bias": "High bias",
    "high_variance": "High variance",
    "good_fit": "Good fit",
    "no_signal": "No signal",
    "cut_short": "Cut short",
}


def number(value: Any, digits: int = 4) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "n/a" if value is None else str(value)
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.0f}" if 1000 <= abs(rounded) < 1e12 else f"{rounded:g}"


def duration(seconds: float) -> str:
    units = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}
    unit = next((name for name, size in units.items() if seconds >= 2 * size or seconds == size), "second")
    count = number(seconds / units[unit], 3)
    return f"{count} {unit}{'s' * (count != '1')}"


def printable(text: str) -> str:
    """Without control characters, with which a cell could rewrite a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def settings_text(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {number(value)}" for name, value in params.items())


def percent(share: float) -> str:
    """With a decimal near either end, where rounding would hide what there is."""
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.995 <= share < 1 else f"{share:.0%}"


def interval_text(score: Mapping[str, Any] | None, digits: int = 4) -> str:
    if not score:
        return "n/a"
    estimate, low, high = (number(score[end], digits) for end in ("estimate", "low", "high"))
    return estimate if score["low"] is None else f"{estimate} ({low} to {high})"


def share_text(share: Mapping[str, Any]) -> str:
    estimate = percent(share["estimate"])
    return estimate if share["low"] is None else f"{estimate} ({percent(share['low'])} to {percent(share['high'])})"
