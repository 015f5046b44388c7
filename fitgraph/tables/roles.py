"""Finds the columns that settings name, and reads those that are not inputs."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError, suggestion
from ..model.frames import match_columns
from ..model.labels import TRUTH, read_labels
from ..settings.definition import Settings
from .header import NO_HEADER
from .kinds import ColumnReader, Reading
from .read import Table

_SINGLE = ("target", "weight", "id", "group", "time", "split_column", "fold_column")
_MAY_SHARE = ({"id", "group"}, {"id", "time"}, {"group", "fold_column"}, {"id", "group", "fold_column"})
TRAIN, VALIDATION, TEST = range(3)
_SIDES = {
    **dict.fromkeys(["train", "training"], TRAIN),
    **dict.fromkeys(["validation", "val", "valid"], VALIDATION),
    **dict.fromkeys(["test", "testing"], TEST),
}


@dataclass(frozen=True)
class Roles:
    single: dict[str, str]  # setting to column
    dropped: list[str]
    kinds: dict[str, str]
    known: list[str]
    slices: list[str]
    subjects: tuple[str, ...] = ()  # inputs that together tell the groups apart, where no column names them

    def not_inputs(self) -> dict[str, str]:
        roles = {name: role for role, name in self.single.items() if role != "time" or name == self.single.get("id")}
        return dict.fromkeys(self.dropped, "dropped") | roles


@dataclass(frozen=True)
class Found:
    """What the plan adds to the roles that the user named."""

    group: str | None = None
    subjects: tuple[str, ...] = ()
    time: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # column to its kind: leak or identifier


def find_roles(table: Table, settings: Settings) -> Roles:
    def find(name: str, setting: str) -> str:
        if found := match_columns([name], table.frame.columns):
            return str(found[name])
        hint = suggestion(name, table.frame.columns) if table.has_header else NO_HEADER
        raise InputError(f"No column {name!r} in {table.source} for {setting}. {hint}")

    single = {role: find(name, role) for role in _SINGLE if isinstance(name := getattr(settings, role), str)}
    for name in single.values():
        shared = [role for role in single if single[role] == name]
        if len(shared) > 1 and set(shared) not in _MAY_SHARE:
            raise InputError(f"Column {name!r} cannot be both {' and '.join(shared)}.")
    dropped = [find(name, "drop") for name in settings.drop]
    if single["target"] in dropped:
        raise InputError(f"Column {single['target']!r} cannot be both the target and dropped.")
    kinds: dict[str, str] = {find(name, "kinds"): kind for name, kind in settings.kinds.items()}
    if single["target"] in kinds:
        raise InputError("kinds is for inputs; set task to say how the target is read.")
    known = [find(name, "known") for name in settings.known]
    if idle := [name for name in known if name in dropped or name == single["target"]]:
        raise InputError(f"Column {idle[0]!r} is no input, so known would do nothing for it.")
    slices = [find(name, "slices") for name in settings.slices]
    if single["target"] in slices:
        raise InputError("slices cannot name the target: even a perfect model is too low where that is highest.")
    return Roles(single, dropped, kinds, known, slices)


def read_weights(reader: ColumnReader, name: str, used: Array) -> Array:
    weights: Array = reader.read(name, "number").values
    _refuse_cells(reader.table.frame[name], ~(weights >= 0) & used, "a weight is a number of 0 or more")
    return weights


def checked_times(reading: Reading) -> Reading:
    if (column := reading.column).kind not in ("date", "number"):
        raise InputError(f"time needs dates or numbers that vary, but {column.name!r} is read as {column.kind}.")
    return reading


def read_keys(cells: pd.Series, used: Array, role: str) -> Array:
    """A number for each distinct value, in the values' own order."""
    codes, keys = read_labels(cells)
    _refuse_cells(cells, (codes == keys.index("")) & used, f"{role} needs a value in every row")
    if all(key.lstrip("-").isdigit() for key in keys if key):
        return np.asarray(np.argsort(np.argsort([int(key or 0) for key in keys], kind="stable"))[codes])
    return codes


def read_sides(cells: pd.Series, used: Array) -> Array:
    codes, keys = read_labels(cells)
    name, meanings = str(cells.name).lower(), dict(_SIDES)
    # True and false say nothing by themselves: is_test and train mean opposite things.
    if (is_test := bool(re.search("test|hold|held", name))) != ("train" in name):
        meanings |= {word: TEST if truth == is_test else TRAIN for word, truth in (TRUTH | {"1": 1, "0": 0}).items()}
    sides = np.array([meanings.get(key.lower(), -1) for key in keys])[codes]
    _refuse_cells(cells, (sides < 0) & used, "split_column takes train, validation and test")
    return np.asarray(sides)


def _refuse_cells(cells: pd.Series, wrong: Array, rule: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        value = "nothing" if pd.isna(cells.iloc[row]) else repr(str(cells.iloc[row]))
        raise InputError(f"Column {cells.name!r} has {value} in row {row + 1}, but {rule}.")
