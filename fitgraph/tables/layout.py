"""Tells a table from what people put around it: titles, units, totals, empty rows and columns."""

import re

import numpy as np
import pandas as pd

from ..core.errors import counted
from ..model.durations import is_duration
from ..model.labels import BLANKS, tidy
from ..model.numbers import readings

_TOTAL = re.compile(r"(grand )?(totals?|sum|average|mean|summe|gesamt):?", re.IGNORECASE)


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
    notes, unwanted = list[str](), list[int]()
    if len(candidates):
        inside = np.count_nonzero(candidates != np.arange(len(frame) - len(candidates), len(frame)))
        notes += [f"Skipped {counted(inside, 'empty row')} inside the table."] * bool(inside)
        frame = frame.drop(frame.index[candidates])
    if len(frame) <= 3:
        return frame, notes
    for skipped, what in (
        (_repeated_headers(frame), "that repeat the header"),
        ([0] * _is_units_row(frame.iloc[:12, :50]), "of units"),
        (_summary_rows(frame), "of totals"),
    ):
        notes += [f"Skipped {counted(len(skipped), 'row')} {what}."] * bool(len(skipped))
        unwanted = [*unwanted, *skipped]
    return (frame.drop(frame.index[unwanted]) if unwanted else frame), notes


def _repeated_headers(frame: pd.DataFrame) -> list[int]:
    alike = np.flatnonzero(frame.iloc[:, -1] == frame.columns[-1])[:10_000].tolist()
    repeats = [row for row in alike if frame.shape[1] > 1 and list(frame.iloc[row])[1:] == list(frame.columns)[1:]]
    # Where every name is also a value of its column in other rows, as in male and smoker, these rows are data.
    others = frame.drop(frame.index[repeats]).iloc[:, 1:] if repeats else None
    return [] if others is None or (others == others.columns).any().all() else repeats


def _summary_rows(frame: pd.DataFrame) -> list[int]:
    """Subtotals in the first column, and closing rows whose label occurs nowhere else."""
    first = frame.iloc[:, 0]
    rows = [] if first.dtype.kind == "f" else np.flatnonzero(first.astype("str").str.match(r"(?i)sub-?total")).tolist()
    for row in range(len(frame) - 1, len(frame) - 4, -1):
        labelled = [(i, cell) for i, cell in enumerate(frame.iloc[row, :50]) if _TOTAL.fullmatch(tidy(cell))]
        if not any((frame.iloc[:, index] == cell).sum() == 1 for index, cell in labelled):
            break
        rows.append(row)
    return sorted(set(rows))


def _blank(cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind == "f":
        return np.asarray(cells.isna())
    return np.asarray(cells.isna() | (cells.astype("str").str.strip() == ""))


def _is_units_row(head: pd.DataFrame) -> bool:
    columns = [[tidy(cell) for cell in column] for column in head.to_numpy().T]
    above = [top for top, *rest in columns if sum(bool(readings(cell)) for cell in rest) > len(rest) / 2]
    words = [top for top in above if top.lower() not in BLANKS]
    dashes = [top for top in above if top and not top.strip("-–—")]  # for a column without a unit
    is_filled = len(words) + len(dashes) >= min(2, len(above))
    return bool(words) and is_filled and not any(readings(word) or is_duration(word) for word in words)
