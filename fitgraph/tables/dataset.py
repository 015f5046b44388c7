"""The rows that a run uses, typed and with their roles."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from ..findings import Finding
from ..model.arrays import Array
from ..model.schema import Inputs, Schema
from ..settings import Settings
from .hashing import hash_inputs, hash_labels
from .kinds import ColumnReader, Reading
from .read import Table
from .roles import TEST, Roles, find_roles, read_keys, read_sides, read_times, read_weights
from .target import Target, read_target

_THREADED_ROWS = 50_000


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    inputs: Inputs
    target: Target
    y: Array
    positions: Array  # of each row in the user's table
    kinds: dict[str, str]  # every column's kind or role
    roles: Roles
    identifiers: dict[str, pd.Series]  # those that repeat
    findings: list[Finding]
    weights: Array | None = None
    groups: Array | None = None
    times: Array | None = None
    time_is_date: bool = False
    sides: Array | None = None
    folds: Array | None = None
    ids: pd.Series | None = None
    group_cells: pd.Series | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def classes(self) -> int:
        return self.target.classes

    @cached_property
    def row_hashes(self) -> Array:
        return hash_inputs(self.schema, self.inputs)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any value that a run reads."""
        digest = hashlib.sha256(repr((sorted(self.kinds.items()), self.target.labels)).encode())
        named = [hash_labels(cells) for cells in (self.ids, self.group_cells) if cells is not None]
        for part in (self.row_hashes, self.y, self.weights, self.times, self.sides, self.folds, *named):
            digest.update(b"-" if part is None else np.ascontiguousarray(part).data)
        return digest.hexdigest()[:24]


def build_dataset(table: Table, settings: Settings, keeps_frame: bool) -> Dataset:
    frame, roles, reader = table.frame, find_roles(table, settings), ColumnReader(table, settings)
    target, readings = read_target(reader, roles.single["target"], settings), _read_inputs(reader, roles)
    findings = [*table.findings, *target.findings, *(f for reading in readings for f in reading.findings)]
    used = np.ones(len(frame), dtype=bool)

    def leave_out(rows: Array, why: str) -> None:
        if count := np.count_nonzero(rows & used):
            findings.append(Finding("rows_left_out", f"{count:,} row(s) are left out: {why}."))
            used[rows] = False

    def read(role: str, how: Callable[[str], Any]) -> Any:
        return how(roles.single[role]) if role in roles.single else None

    leave_out(np.isnan(target.values), "the target is blank or infinite")
    if time := read("time", lambda name: read_times(reader, name, roles.kinds.get(name))):
        leave_out(np.isnan(time.values), "the time is blank or unreadable")
    if (weights := read("weight", lambda name: read_weights(reader, name, used))) is not None:
        leave_out(weights == 0, "the weight is 0")
    if not used.any() or not np.ptp(target.values[used]):
        raise InputError(f"The target {target.name!r} has one value or none; a model needs at least two.")

    inputs = [reading for reading in readings if reading.column.kind not in ("identifier", "constant")]
    findings += _unused_columns(readings, len(inputs))
    schema = Schema([reading.column for reading in inputs], keeps_frame)
    cells = schema.assemble([reading.values for reading in inputs], [frame[name] for name in schema.names])
    rows = np.flatnonzero(used)
    sides = read("split_column", lambda name: read_sides(frame[name], used))
    in_folds = used if sides is None else used & (sides != TEST)
    by_row = {
        "weights": weights,
        "times": time and time.values,
        "groups": read("group", lambda name: read_keys(frame[name], used, "group")),
        "folds": read("fold_column", lambda name: read_keys(frame[name], in_folds, "fold_column")),
        "sides": sides,
    }
    named = {"ids": read("id", frame.get), "group_cells": read("group", frame.get)}
    if table.unordered:
        keys = [target.values, *(part for part in by_row.values() if part is not None), hash_inputs(schema, cells)]
        keys = [hash_labels(part) for part in named.values() if part is not None] + keys
        rows = rows[np.lexsort([key[rows] for key in keys])]
    repeating = [reading.column.name for reading in readings if reading.repeats]
    repeating += [roles.single["id"]] if "id" in roles.single else []
    kinds = {reading.column.name: reading.column.kind for reading in readings} | roles.not_inputs()
    return Dataset(
        schema,
        cells if used.all() and not table.unordered else cells.take(rows),
        replace(target, values=target.values[rows]),
        target.values[rows].astype(int if target.classes else float),
        rows,
        {name: kinds[name] for name in frame.columns},
        roles,
        {name: frame[name].iloc[rows] for name in repeating},
        findings,
        time_is_date=bool(time and time.column.kind == "date"),
        **{name: part[rows] for name, part in by_row.items() if part is not None},
        **{name: part.iloc[rows] for name, part in named.items() if part is not None},
    )


def _read_inputs(reader: ColumnReader, roles: Roles) -> list[Reading]:
    def read(name: str) -> Reading:
        return reader.read(name, roles.kinds.get(name), may_identify=name != roles.single.get("time"))

    taken = roles.not_inputs()
    names = [name for name in reader.table.frame.columns if name not in taken]
    if len(reader.table.frame) < _THREADED_ROWS:
        return list(map(read, names))
    with ThreadPoolExecutor(reader.settings.jobs or 4) as pool:
        return list(pool.map(read, names))


def _unused_columns(readings: list[Reading], inputs: int) -> list[Finding]:
    notes = []
    for kind, why in (("identifier", "identifiers or row numbers"), ("constant", "constant or empty")):
        if names := [reading.column.name for reading in readings if reading.column.kind == kind]:
            notes.append(f"Not used, being {why}: {listing(names)}.")
    if not inputs:
        raise InputError(" ".join(["No column is left to predict from.", *notes, "Set kinds to use one."]))
    return [Finding("columns_unused", note) for note in notes]
