"""Reads cells as category labels and booleans."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError

# Blanks only where a number, date or boolean is expected. Among words they are values.
BLANKS = frozenset(
    {
        "",
        "?",
        "-",
        "--",
        "–",
        "—",
        ".",
        "..",
        "...",
        "na",
        "n/a",
        "n.a.",
        "nan",
        "nat",
        "null",
        "none",
        "<na>",
        "\\n",
        "missing",
    }
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
TRUTH = {"true": 1.0, "yes": 1.0, "t": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "f": 0.0, "n": 0.0}
_WHOLE = re.compile(r"-?\d+\.0+")


def tidy(cell: Any) -> str:
    """A cell as text, without the differences that nobody can see."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return " ".join(unicodedata.normalize("NFKC", str(cell)).replace("\0", "").split())


def label_key(cell: Any) -> str:
    """One key for the spellings of one label: Paris, PARIS and 'Paris.'; 2 and 2.0."""
    text = tidy(cell)
    if _WHOLE.fullmatch(text):
        return text.split(".")[0]
    if len(text) > 2:
        text = text.removesuffix(".")
    # In short or mixed-case codes (AA, Aa, AaBb) the case is the meaning.
    is_word = len(text) > 2 or text.lower() == "no"
    if " " in text or (is_word and text in (text.upper(), text.title(), text.capitalize())):
        return text.lower()
    return text


def distinct(cells: pd.Series) -> tuple[Array, list[Any]]:
    """Each cell's position among the distinct values. The last value, "", stands for blanks."""
    try:
        codes, values = pd.factorize(cells)
    except TypeError, NotImplementedError:
        raise InputError(f"Column {cells.name!r} holds lists or objects; flatten or drop it.") from None
    return np.where(codes < 0, len(values), codes), [*values.tolist(), ""]


def read_labels(cells: pd.Series) -> tuple[Array, list[str]]:
    """Each cell's position among the sorted label keys. A blank has the key ""."""
    return merge_spellings(*distinct(cells))


def are_blank(cells: pd.Series) -> Array:
    codes, keys = read_labels(cells)
    return np.asarray(np.array([key.lower() in BLANKS for key in keys])[codes])


def merge_spellings(codes: Array, values: list[Any]) -> tuple[Array, list[str]]:
    keys = [label_key(value) for value in values]
    levels = sorted(set(keys))
    position = {key: index for index, key in enumerate(levels)}
    return np.array([position[key] for key in keys], dtype=np.int32)[codes], levels


def read_booleans(cells: pd.Series) -> Array:
    codes, values = distinct(cells)
    truth = TRUTH | {"1": 1.0, "0": 0.0}
    return np.asarray(np.array([truth.get(label_key(v).lower(), np.nan) for v in values])[codes])
