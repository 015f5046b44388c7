"""Reads cells as numbers, however a spreadsheet spelled them."""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..core.arrays import Array
from .labels import distinct, tidy
from .units import CURRENCIES, main_unit, stray_units, unit_key

_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_DRESSED = re.compile(
    r"(?P<before>[-+($€£¥₹ ]*)(?P<digits>\d[\d.,' ]*?|[.,]\d+)(?P<power>[eE][+-]?\d+)?"
    r"(?P<after>[-)]?) ?(?P<unit>[%$€£¥₹]|(?<= )[^\W\d][\w/²³]{0,5}|°\w?)?\)?"
)
_FORMS = {
    ".": re.compile(r"(\d+|[1-9]\d{0,2}(,\d\d)*([,' ]\d{3})+)(\.\d*)?|\.\d+"),
    ",": re.compile(r"(\d+|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?|,\d+"),
}


@lru_cache(maxsize=2**14)  # the first rows of a file are read many times over, to find its layout
def readings(text: str) -> dict[str, float]:
    """The number that tidy text means under each decimal mark that it allows."""
    if text.lower().lstrip("+-") in ("inf", "infinity", "∞"):
        return dict.fromkeys(_FORMS, np.inf)
    if re.fullmatch(r"[$€£¥₹] ?-|- ?[$€£¥₹]", text):  # an accountant's zero
        return dict.fromkeys(_FORMS, 0.0)
    match = _DRESSED.fullmatch(text.replace("−", "-").replace("’", "'"))
    if not match:
        return {}
    sign = -1 if set(match["before"] + match["after"]) & {"-", "("} else 1
    found = {}
    for mark, form in _FORMS.items():
        if form.fullmatch(match["digits"]):
            digits = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
            found[mark] = sign * float(digits + (match["power"] or ""))
    return found


def unit_of(text: str) -> str:
    match = _DRESSED.fullmatch(text.replace("−", "-").replace("’", "'"))
    return unit_key(match["unit"] or match["before"].strip("-+( ")) if match else ""


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark that most of the telling cells have: 1,5 tells, while 15 and 1,500 do not."""
    told = [next(iter(found)) for text in texts if len(found := readings(text)) == 1]
    return max(_FORMS, key=told.count) if told else None


def read_numbers(cells: pd.Series, mark: str, unit: str | None = None) -> Array:
    """Floats, with NaN for what is no number. `mark` settles cells like 1,500.

    Cells in another unit than `unit` are NaN too. "" allows none but a currency; None checks nothing.
    """
    if pd.api.types.is_numeric_dtype(cells):
        return np.asarray(cells.to_numpy(dtype=float, na_value=np.nan))
    if cells.dtype.kind == "m":
        return np.asarray(cells.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan))
    if not isinstance(cells.dtype, pd.StringDtype):
        return _in_one_unit(*_read_each(cells, mark), unit)
    text = pa.array(cells)
    if mark == ",":
        text = pc.replace_substring(pc.replace_substring(text, ".", "'"), ",", ".")
    try:
        return np.asarray(pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        text = pc.ascii_trim_whitespace(text)
    plain = pc.if_else(pc.match_substring_regex(text, _PLAIN), text, None)
    numbers = np.array(pc.cast(plain, pa.float64()).to_numpy(zero_copy_only=False))
    rest = np.isnan(numbers)
    units = np.full(len(cells), "", dtype=object)
    numbers[rest], units[rest] = _read_each(cells[rest], mark)
    return _in_one_unit(numbers, units, unit)


def _in_one_unit(numbers: Array, units: Array, unit: str | None) -> Array:
    if unit is None or not units.any():
        return numbers
    telling = ~np.isnan(numbers) & (numbers != 0)  # zero is zero in any unit
    counts = Counter(units[telling])
    main = unit or main_unit(Counter({sign: counts[sign] for sign in CURRENCIES if counts[sign]}))
    is_stray = pd.Series(units).isin(stray_units(counts, main)).to_numpy()
    return np.where(is_stray & telling, np.nan, numbers)


def _read_each(cells: pd.Series, mark: str) -> tuple[Array, Array]:
    """Each cell's number and unit."""

    def read(cell: object) -> float:
        if isinstance(cell, int | float | Decimal):
            return float(cell)
        found = readings(tidy(cell))
        # Only typed text can have a decimal comma.
        return found.get(mark if isinstance(cell, str) else ".", next(iter(found.values()), np.nan))

    codes, values = distinct(cells)
    units = [unit_of(tidy(value)) if isinstance(value, str) else "" for value in values]
    return np.array([read(value) for value in values])[codes], np.array(units, dtype=object)[codes]
