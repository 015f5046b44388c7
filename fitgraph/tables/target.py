"""The task, the classes and the positive class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import limits
from ..errors import InputError, listing, suggestion
from ..findings import Finding
from ..model.arrays import Array
from ..model.labels import BLANKS, TRUTH, distinct, label_key, read_labels, tidy
from ..model.numbers import readings
from ..model.schema import unreadable_cells
from ..settings import Settings
from .kinds import ColumnReader

_MOST_NUMBERED_CLASSES = 10
_FOR_NUMBERS = ("rmse", "mse", "mae", "r2")


@dataclass(frozen=True)
class Target:
    name: str
    values: Array  # numbers, or positions in `labels`; NaN where blank
    labels: Array | None  # the user's own; of two, the positive one is last
    findings: list[Finding]

    @property
    def classes(self) -> int:
        return 0 if self.labels is None else len(self.labels)

    @property
    def task(self) -> str:
        return {0: "regression", 2: "binary"}.get(self.classes, "multiclass")


def read_target(reader: ColumnReader, name: str, settings: Settings) -> Target:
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
                "mend it, or set task to multiclass."
            )
        numeric = not len(junk)
    if kind == "constant":
        raise InputError(f"The target {name!r} has one value or none; a model needs at least two.")

    if numeric and _is_regression(values, settings):
        target = Target(name, values, None, [])
    else:
        target = _classes(name, cells, values if numeric else None, reader.table.separator is not None, settings)
    if target.classes != 2 and settings.positive is not None:
        raise InputError(f"positive is for two classes, but the task is {target.task}.")
    if settings.task == "binary" and target.classes != 2:
        raise InputError(f"task is binary, but the target {name!r} has {target.classes} classes.")
    if settings.task is None:
        why = f"{target.classes} classes" if target.classes else "a quantity"
        target.findings.append(Finding("task_inferred", f"{name!r} is read as {why}, so the task is {target.task}."))
    return target


def _is_regression(values: Array, settings: Settings) -> bool:
    if settings.task:
        return settings.task == "regression"
    if settings.costs:
        return "over" in settings.costs or "under" in settings.costs
    head = pd.unique(values[:1000][~np.isnan(values[:1000])])
    levels = head if len(head) > 100 else pd.unique(values[~np.isnan(values)])
    whole = not (levels % 1).any()
    if settings.metric:
        return settings.metric in _FOR_NUMBERS or not (whole or len(levels) == 2)
    few = len(levels) <= min(_MOST_NUMBERED_CLASSES, len(values) / 3)
    return not (len(levels) == 2 or (whole and few))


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
