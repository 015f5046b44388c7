"""The rows that a run uses, typed and with their roles."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError, counted, listing
from ..core.findings import Finding
from ..model.columns import as_keys
from ..model.labels import are_blank
from ..model.schema import Inputs, Schema
from ..settings.definition import Settings
from .calendar import with_finer_parts
from .hashing import hash_inputs, hash_labels
from .kinds import ColumnReader, Reading
from .read import Table
from .roles import TEST, Found, Roles, checked_times, find_roles, read_keys, read_sides, read_weights
from .slices import SliceColumn, spelled_levels
from .target import Target, read_target

_THREADED_ROWS = 50_000
_CLUSTERS_IN_A_CLASS = 3


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    inputs: Inputs
    target: Target
    y: Array
    positions: Array  # of each row in the user's table
    kinds: dict[str, str]  # every column's kind or role
    roles: Roles
    findings: list[Finding]
    weights: Array | None = None
    groups: Array | None = None
    times: Array | None = None
    time_is_date: bool = False
    sides: Array | None = None
    folds: Array | None = None
    ids: pd.Series | None = None
    group_cells: pd.Series | None = None
    levels: dict[str, dict[int, str]] = field(default_factory=dict)  # of each category among the inputs, as spelled
    slices: dict[str, SliceColumn] = field(default_factory=dict)  # those that the user named

    def __len__(self) -> int:
        return len(self.y)

    @property
    def classes(self) -> int:
        return self.target.classes

    def are_the_classes(self, clusters: Array, rows: Array) -> bool:
        """Whether clusters of rows are simply the classes, which could not be learned if each were kept whole."""
        if not self.classes:
            return False
        return bool(pd.Series(clusters[rows]).groupby(self.y[rows]).nunique().median() < _CLUSTERS_IN_A_CLASS)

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


class Source:
    """A table whose columns are each typed once, however many datasets are made of them."""

    def __init__(self, table: Table, settings: Settings, keeps_frame: bool, earlier_task: str | None = None) -> None:
        self.table, self.settings, self.keeps_frame = table, settings, keeps_frame
        self.roles, self._reader = find_roles(table, settings), ColumnReader(table, settings)
        self._readings: dict[tuple[str, str | None, bool], Reading] = {}
        name = self.roles.single["target"]
        self.target = read_target(self._reader, name, settings, lambda: self._inputs(self.roles), earlier_task)

    def reading(self, name: str, is_time: bool = False, kind: str | None = None) -> Reading:
        key = name, kind or self.roles.kinds.get(name), not is_time
        if key not in self._readings:
            self._readings[key] = self._reader.read(*key)
        return self._readings[key]

    def found_time(self, name: str) -> Reading:
        """A column as the time that nobody named. A year takes in any month and day that stand beside it."""

        def numbers(column: str) -> Array | None:
            reading = self.reading(column, is_time=True)
            return reading.values if reading.column.kind == "number" else None

        reading = self.reading(name, is_time=True)
        if reading.column.kind != "number":
            return reading
        others = [column for column in self.table.frame.columns if column != self.target.name]
        return replace(reading, values=with_finer_parts(name, reading.values, others, numbers))

    def keys(self, name: str) -> Array:
        """A number for each row's value in a column that was found to name groups. A blank is a group of its own."""
        cells = self.table.frame[name]
        is_blank = are_blank(cells)
        codes = read_keys(cells, ~is_blank, "group")
        return np.where(is_blank, codes.max() + 1 + np.arange(len(cells)), codes)

    def is_identifier(self, name: str) -> bool:
        return name == self.roles.single.get("id") or self.reading(name).column.kind == "identifier"

    def subjects(self, names: Sequence[str]) -> Array:
        """A number for each row, the same where these inputs are equal, or where this identifier starts alike."""

        def telling(name: str) -> Any:
            if not self.is_identifier(name):
                return self.reading(name).values
            return self.table.frame[name].astype("str").str.replace(r"[-_./ ][^-_./ ]*$", "", regex=True).to_numpy()

        values = pd.DataFrame({name: telling(name) for name in names})
        return np.asarray(values.groupby(list(names), dropna=False).ngroup())

    def _inputs(self, roles: Roles) -> list[Reading]:
        # Where new rows come from the same customers, which customer it is can be an input.
        asks_of_the_same = "group" not in roles.single and ("time" in roles.single or self.settings.group is False)

        def read(name: str) -> Reading:
            reading = self.reading(name, is_time=name == roles.single.get("time"))
            return self.reading(name, kind="category") if reading.recurs and asks_of_the_same else reading

        taken = roles.not_inputs()
        names = [name for name in self.table.frame.columns if name not in taken]
        if len(self.table.frame) < _THREADED_ROWS:
            return list(map(read, names))
        with ThreadPoolExecutor(self.settings.jobs or 4) as pool:
            return list(pool.map(read, names))

    def dataset(self, found: Found | None = None) -> Dataset:
        found = found or Found()
        table, frame, target = self.table, self.table.frame, self.target
        added = {role: name for role, name in (("group", found.group), ("time", found.time)) if name}
        roles = replace(self.roles, single=self.roles.single | added, subjects=found.subjects)
        readings = [reading for reading in self._inputs(roles) if reading.column.name not in found.left_out]
        findings = [*table.findings, *target.findings, *(f for reading in readings for f in reading.findings)]
        used = np.ones(len(frame), dtype=bool)

        def leave_out(rows: Array, why: str) -> None:
            if count := np.count_nonzero(rows & used):
                findings.append(Finding("rows_left_out", f"{counted(count, 'row', 'is', 'are')} left out: {why}."))
                used[rows] = False

        def read(role: str, how: Callable[[str], Any]) -> Any:
            return how(roles.single[role]) if role in roles.single else None

        leave_out(np.isnan(target.values), "the target is blank or infinite")
        read_time = self.found_time if found.time else partial(self.reading, is_time=True)
        if time := read("time", lambda name: checked_times(read_time(name))):
            leave_out(np.isnan(time.values), "the time is blank or unreadable")
        if (weights := read("weight", lambda name: read_weights(self._reader, name, used))) is not None:
            leave_out(weights == 0, "the weight is 0")
        if not used.any() or not np.ptp(target.values[used]):
            raise InputError(f"The target {target.name!r} has one value or none; a model needs at least two.")

        inputs = [reading for reading in readings if reading.column.kind not in ("identifier", "constant")]
        findings += _unused_columns(readings, len(inputs))
        schema = Schema([reading.column for reading in inputs], self.keeps_frame, roles.single.get("time"))
        cells = schema.assemble([reading.values for reading in inputs], [frame[name] for name in schema.names])
        sides = read("split_column", lambda name: read_sides(frame[name], used))
        in_folds = used if sides is None else used & (sides != TEST)
        by_row = {
            "weights": weights,
            "times": time and time.values,
            "groups": self._groups(found, used),
            "folds": read("fold_column", lambda name: read_keys(frame[name], in_folds, "fold_column")),
            "sides": sides,
        }
        named = {"ids": read("id", lambda name: as_keys(frame[name])), "group_cells": read("group", frame.get)}
        rows = self._fixed_order[used[self._fixed_order]] if table.unordered else np.flatnonzero(used)
        kinds = {reading.column.name: reading.column.kind for reading in readings} | found.left_out | roles.not_inputs()
        return Dataset(
            schema,
            cells if used.all() and not table.unordered else cells.take(rows),
            replace(target, values=target.values[rows]),
            target.values[rows].astype(int if target.classes else float),
            rows,
            {name: kinds[name] for name in frame.columns},
            roles,
            findings,
            time_is_date=bool(time and time.column.kind == "date"),
            levels={one.column.name: spelled_levels(one, frame[one.column.name]) for one in inputs},
            slices={name: self._slice_column(name, rows) for name in roles.slices},
            **{name: part[rows] for name, part in by_row.items() if part is not None},
            **{name: part.iloc[rows] for name, part in named.items() if part is not None},
        )

    def _slice_column(self, name: str, rows: Array) -> SliceColumn:
        """It need not be an input, and one that names rows or groups is taken for a category."""
        reading = self.reading(name)
        if reading.column.kind in ("identifier", "text", "constant") or name == self.roles.single.get("group"):
            reading = self.reading(name, kind="category")
        return SliceColumn(reading.column.kind, reading.values[rows], spelled_levels(reading, self.table.frame[name]))

    def _groups(self, found: Found, used: Array) -> Array | None:
        if name := self.roles.single.get("group"):
            return read_keys(self.table.frame[name], used, "group")
        if found.group:
            return self.keys(found.group)
        return self.subjects(found.subjects) if found.subjects else None

    @cached_property
    def _fixed_order(self) -> Array:
        """An order for a query's rows. It goes by the most telling column, so that dropping another keeps it."""
        frame = self.table.frame
        hashes = {name: pd.util.hash_pandas_object(frame[name].astype("str"), index=False) for name in frame}
        steady = [self.roles.single.get(role) for role in ("id", "target")]

        def priority(name: str) -> tuple[int, bool, bool, str]:
            return -hashes[name].nunique(), name not in steady, frame[name].dtype.kind == "f", name

        return np.asarray(np.lexsort([hashes[name] for name in sorted(hashes, key=priority, reverse=True)]))


def _unused_columns(readings: list[Reading], inputs: int) -> list[Finding]:
    notes = []
    for kind, why in (("identifier", "identifiers or row numbers"), ("constant", "constant or empty")):
        if names := [reading.column.name for reading in readings if reading.column.kind == kind]:
            notes.append(f"Not used, being {why}: {listing(names)}.")
    if not inputs:
        raise InputError(" ".join(["No column is left to predict from.", *notes, "Set kinds to use one."]))
    return [Finding("columns_unused", note) for note in notes]
