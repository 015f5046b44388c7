"""Finds the columns that settings name, and reads those that are not inputs."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError, suggestion
from ..model.arrays import Array
from ..model.frames import match_columns
from ..model.labels import TRUTH, read_labels
from ..settings import Settings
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

    def not_inputs(self) -> dict[str, str]:
        roles = {name: role for role, name in self.single.items() if role != "time" or name == self.single.get("id")}
        return dict.fromkeys(self.dropped, "dropped") | roles


def find_roles(table: Table, settings: Settings) -> Roles:
    def find(name: str, setting: str) -> str:
        if found := match_columns([name], table.frame.columns):
            return str(found[name])
        raise InputError(f"No column {name!r} in {table.source} for {setting}. {suggestion(name, table.frame.columns)}")

    single = {role: find(name, role) for role in _SINGLE if (name := getattr(settings, role)) is not None}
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
    return Roles(single, dropped, kinds)


def read_weights(reader: ColumnReader, name: str, used: Array) -> Array:
    weights: Array = reader.read(name, "number").values
    _refuse_cells(reader.table.frame[name], ~(weights >= 0) & used, "a weight is a number of 0 or more")
    return weights


def read_times(reader: ColumnReader, name: str, kind: str | None) -> Reading:
    reading = reader.read(name, kind, may_identify=False)
    if reading.column.kind not in ("date", "number"):
        raise InputError(f"time needs dates or numbers that vary, but {name!r} is read as {reading.column.kind}.")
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
