"""Tells a table from what people put around it: titles, units, totals, empty rows and columns."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..model.labels import BLANKS, tidy
from ..model.numbers import readings

_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt):?", re.IGNORECASE)


def find_header(rows: list[list[str]], wanted: Sequence[str]) -> int:
    """The first well-filled row that names a wanted column, else the first well-filled row."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = max(filled[len(filled) // 2 :], default=0)
    full = [index for index, count in enumerate(filled) if count > usual / 2 or count == usual - 1 == 1]
    names = {tidy(name).casefold() for name in wanted}
    naming = (index for index in full if any(tidy(cell).casefold() in names for cell in rows[index]))
    return next(naming, full[0] if full else 0)


def without_decoration(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The table proper, and a note on each row with content that was left out."""
    nameless = [i for i, name in enumerate(frame.columns) if not str(name).strip()]
    if empty := [i for i in nameless if _blank(frame.iloc[:, i]).all()]:
        frame = frame.iloc[:, np.delete(np.arange(frame.shape[1]), empty)]
    candidates = np.arange(len(frame))
    for column in range(frame.shape[1]):
        cells = frame.iloc[:, column]
        if not len(candidates := candidates[_blank(cells.iloc[candidates] if column else cells)]):
            break
    if len(candidates):
        frame = frame.drop(frame.index[candidates])
    notes = []
    if len(frame) > 3 and _is_units_row(frame.iloc[:12, :50]):
        frame = frame.iloc[1:]
        notes.append("Skipped a row of units below the header.")
    if len(frame) > 3 and _is_totals_row(frame.iloc[:, :50]):
        frame = frame.iloc[:-1]
        notes.append("Skipped a row of totals at the end.")
    return frame, notes


def _blank(cells: pd.Series) -> np.ndarray:
    return np.asarray(cells.isna() | (cells.astype("str").str.strip() == ""))


def _is_units_row(head: pd.DataFrame) -> bool:
    columns = [[tidy(cell) for cell in column] for column in head.to_numpy().T]
    above = [top for top, *rest in columns if sum(bool(readings(cell)) for cell in rest) > len(rest) / 2]
    words = [top for top in above if top.lower() not in BLANKS]
    return len(words) >= min(2, len(above)) > 0 and not any(map(readings, words))


def _is_totals_row(frame: pd.DataFrame) -> bool:
    labelled = [(i, cell) for i, cell in enumerate(frame.iloc[-1]) if _TOTAL.fullmatch(tidy(cell))]
    return any((frame.iloc[:, index] == cell).sum() == 1 for index, cell in labelled)
