"""The task, the classes and the positive class."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.stats import rankdata

from ..core import limits
from ..core.arrays import Array, spaced
from ..core.errors import InputError, OpenTaskError, listing, suggestion
from ..core.findings import Finding
from ..model.durations import SPELLINGS
from ..model.labels import BLANKS, TRUTH, distinct, label_key, read_labels, tidy
from ..model.numbers import readings
from ..model.schema import unreadable_cells
from ..settings.definition import Settings
from ..settings.metric_names import FOR_NUMBERS
from . import names
from .kinds import ColumnReader, Reading
lazy from .whole_numbers import read_whole_numbers

_READ_ROWS, _READ_COLUMNS, _READ_LEVELS = 10_000, 200, 5  # for telling a quantity from class codes
_MOST_CODES = limits.CLASSES
_MOST_TERMS = 10


@dataclass(frozen=True)
class Target:
    name: str
    values: Array  # numbers, or positions in `labels`; NaN where blank
    labels: Array | None  # the user's own; of two, the positive one is last
    findings: list[Finding]
    could_be_either: bool = False  # whole numbers, whose task was inferred

    @property
    def classes(self) -> int:
        return 0 if self.labels is None else len(self.labels)

    @property
    def task(self) -> str:
        return {0: "regression", 2: "binary"}.get(self.classes, "multiclass")


def read_target(
    reader: ColumnReader, name: str, settings: Settings, inputs: Callable[[], list[Reading]], earlier_task: str | None
) -> Target:
    """`earlier_task` is that of earlier runs under this name, which settles how whole numbers are read."""
    cells = reader.table.frame[name]
    reading = reader.read(name, "number" if settings.task == "regression" else None, may_identify=False)
    kind, values = reading.column.kind, reading.values
    numeric = kind == "number" or (kind == "constant" and values.dtype.kind == "f")
    if kind in ("date", "text") and settings.task is None:
        raise InputError(f"The target {name!r} holds {kind} values; a target is a number or a class.")
    if kind == "number" or settings.task == "regression":
        junk = unreadable_cells(cells, values)
        junk = junk[[not readings(tidy(cell)) for cell in junk]]  # infinite, which only leaves the row out
        if len(junk) and settings.task in (None, "regression"):
            raise InputError(
                f"The target {name!r} has {junk.iloc[0]!r} in row {junk.index[0] + 1}, which is no number; "
                "correct or blank that cell, or set task to multiclass."
            )
        numeric = not len(junk)
    if kind == "constant":
        raise InputError(f"The target {name!r} has one value or none; a model needs at least two.")

    if reading.column.spelling in SPELLINGS and cells.dtype.kind != "m" and _are_terms(values, settings):
        numeric = False
    if numeric and _is_regression(name, values, settings, inputs, earlier_task):
        target = Target(name, values, None, [])
    else:
        target = _classes(name, cells, values if numeric else None, reader.table.separator is not None, settings)
    if target.classes != 2 and settings.positive is not None:
        raise InputError(f"positive is for two classes, but the task is {target.task}.")
    if settings.task == "binary" and target.classes != 2:
        raise InputError(f"task is binary, but the target {name!r} has {target.classes} classes.")
    if settings.task is None:
        why = f"{target.classes} classes" if target.classes else "a quantity"
        why += ", as in earlier runs under this name" if earlier_task == target.task else ""
        target.findings.append(Finding("task_inferred", f"{name!r} is read as {why}, so the task is {target.task}."))
    is_whole = numeric and not (values[:_READ_ROWS] % 1 > 0).any()
    return replace(target, could_be_either=is_whole and settings.task is None)


def _are_terms(durations: Array, settings: Settings) -> bool:
    """Whether durations are a few labels, such as 3 months and 2 years."""
    if settings.task:
        return settings.task != "regression"
    return settings.built_in_metric not in FOR_NUMBERS and len(pd.unique(durations)) <= _MOST_TERMS


def _is_regression(
    name: str, values: Array, settings: Settings, inputs: Callable[[], list[Reading]], earlier_task: str | None
) -> bool:
    if settings.task:
        return settings.task == "regression"
    if settings.costs:
        return "over" in settings.costs or "under" in settings.costs
    rows = np.flatnonzero(~np.isnan(values))
    head = pd.unique(values[rows[:1000]])
    levels = head if len(head) > _MOST_CODES else pd.unique(values[rows])
    whole = not (levels % 1).any()
    if settings.built_in_metric:
        return settings.built_in_metric in FOR_NUMBERS or not (whole or len(levels) == 2)
    if len(levels) > 2 and (not whole or len(levels) > min(_MOST_CODES, len(rows) / 3)):
        return True
    if earlier_task:
        return earlier_task == "regression"
    if len(levels) <= 2:
        return len(levels) < 2
    if (says_classes := names.says_classes(name)) is not None:
        return not says_classes
    rows = rows[spaced(len(rows), _READ_ROWS)]
    if (reading := read_whole_numbers(values[rows], _as_numbers(inputs(), rows))) is None:
        raise OpenTaskError(
            f"The target {name!r} has the whole numbers {levels.min():g} to {levels.max():g}, which could be a "
            "quantity or the codes of classes; set task to regression or multiclass."
        )
    return reading == "quantity"


def _as_numbers(readings: list[Reading], rows: Array) -> Array:
    """The inputs' ranks, and flags for their commonest levels."""
    columns = [np.zeros(len(rows))]
    for reading in (readings[index] for index in spaced(len(readings), _READ_COLUMNS)):
        if reading.column.kind in ("number", "boolean", "date"):
            columns.append(rankdata(np.nan_to_num(reading.values[rows], nan=-np.inf)))
        elif reading.column.kind == "category":
            codes = reading.values[rows]
            columns += [codes == level for level in np.argsort(-np.bincount(codes), kind="stable")[:_READ_LEVELS]]
    return np.column_stack(columns).astype(float)


def _classes(name: str, cells: pd.Series, numbers: Array | None, from_text: bool, settings: Settings) -> Target:
    codes, keys = read_labels(cells if numbers is None else pd.Series(numbers))
    filled = [key for key in keys if key.lower() not in BLANKS]
    # Among true and false, NA is a missing answer; among other words it is one more label.
    blanks = BLANKS if {key.lower() for key in filled} in ({"true", "false"}, {"t", "f"}) else ("", "?")
    used = [index for index in np.unique(codes).tolist() if keys[index].lower() not in blanks]
    limits.refuse_above(limits.CLASSES, len(used), f"classes in {name!r}", "for a number, set task to regression")
    if len(used) < 2:
        raise InputError(f"The target {name!r} has one value or none; a model needs at least two.")
    spellings = [_spellings(cells[codes == index]) for index in used]
    labels = [spelled[0] for spelled in spellings]
    if numbers is not None and any(isinstance(label, str) for label in labels) and from_text:
        whole = all(tidy(label).lstrip("+-").isdigit() for label in labels)
        labels = [(int if whole else float)(numbers[codes == index][0]) for index in used]
    elif from_text and {str(label).lower() for label in labels} == {"true", "false"}:
        labels = [label.lower() == "true" for label in labels]
    elif len({type(label) for label in labels}) > 1:
        labels = [tidy(label) for label in labels]
    typed = np.array(labels, dtype=object if isinstance(labels[0], str) else None)

    findings = [
        Finding("spellings_merged", f"In {name!r}, {listing(spelled)} count as one class.")
        for spelled in spellings
        if len(spelled) > 1 and numbers is None
    ]
    order = np.argsort(typed)
    if len(typed) == 2:
        positive = _positive(typed, np.bincount(codes)[used], settings.positive)
        order = np.array([1 - positive, positive])
        if settings.positive is None:
            findings.append(Finding("positive_inferred", f"The positive class is {labels[positive]!r}."))
    positions = np.full(len(keys), np.nan)
    positions[np.array(used)[order]] = np.arange(len(used))
    return Target(name, positions[codes], typed[order], findings)


def _spellings(cells: pd.Series) -> list[Any]:
    """How one class is written, the commonest way first."""
    codes, values = distinct(cells)
    ranked = [values[index] for index in pd.Series(codes).value_counts().index]
    return list(dict.fromkeys(value.strip() if isinstance(value, str) else value for value in ranked))


def _positive(labels: Array, counts: Array, asked: Any) -> int:
    if asked is not None:
        return find_label(labels, asked, "positive")
    keys = [label_key(label).lower() for label in labels]
    for index, key in enumerate(keys):
        if key in ("1", "true", "yes") or (TRUTH.get(key) and keys[1 - index] in TRUTH):
            return index
    return 0 if counts[0] < counts[1] else 1


def find_label(labels: Array, asked: Any, setting: str) -> int:
    """The position of the class that a setting names, however YAML or a flag typed it."""

    def loosely(label: Any) -> Any:
        key = label_key(label).lower()
        return TRUTH.get(key, float(key) if key.isdigit() else key)

    for spell in (label_key, loosely):
        if len(matches := [i for i, label in enumerate(labels) if spell(label) == spell(asked)]) == 1:
            return matches[0]
    raise InputError(f"{setting} names {asked!r}, which is no class of the target. {suggestion(asked, labels)}")
