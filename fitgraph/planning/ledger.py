"""Which rows are test rows under a name, so that none that was trained on is ever tested on.

It holds hashes, and no cell of the table. `fitgraph.tasks.ledgers` stores it.
"""

import hashlib
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import DamagedError, InputError, counted, listing
from ..core.findings import Finding
from ..core.formats import refuse_newer
from ..model.frames import match_columns
from ..model.labels import are_blank, label_key
from ..model.schema import Column
from ..splits.schemes import Split
from ..tables.hashing import hash_labels, hash_texts, mix, number_bits
from .problem import Problem, Terms, hold_out

FORMAT = 2
_ABOUT = ("settings", "columns", "by_group", "trained_until", "task", "subjects", "last_targets")
_TELLING_STEPS = 10
_LOST_TEST_ROWS = 0.1  # as a share of them, from which it is a finding


@dataclass(frozen=True)
class Sides:
    """What a ledger knows of each row of a table."""

    trained: Array  # it is a development row, or a copy of one
    tested: Array
    known: Array


@dataclass(frozen=True)
class Ledger:
    settings: dict[str, Any]  # those that may not change
    columns: list[list[Any]]  # name, kind and spelling of the columns by which a row is known
    by_group: bool
    keys: Array
    details: Array  # with inputs and target mixed in; they only tell apart rows that share a key
    is_test: Array
    trained_until: float | None = None  # the latest time of any development row
    # Format 1 lacks the rest.
    task: str | None = None
    subjects: Sequence[str] = ()
    last_rows: Array = field(default_factory=lambda: np.empty(0, dtype=int))  # each row's entry in the last run, or -1
    last_targets: str = ""  # a digest of their targets, in that order

    @property
    def terms(self) -> Terms:
        return Terms(self.task, self.settings["group"], tuple(self.subjects), self.settings["time"])

    def to_bytes(self) -> bytes:
        about = {name: getattr(self, name) for name in _ABOUT}
        file, text = io.BytesIO(), json.dumps({"format": FORMAT, **about})
        arrays: dict[str, Any] = {name: value for name, value in vars(self).items() if name not in _ABOUT}
        np.savez(file, about=np.array(text), **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Ledger:
        try:
            arrays = dict(np.load(io.BytesIO(stored)))
            about = json.loads(str(arrays.pop("about")))
            refuse_newer(about.pop("format"), FORMAT, "The ledger")
            return cls(**about, **arrays)
        except InputError:
            raise
        except Exception:  # each kind of damage has an error of its own
            raise DamagedError("the ledger's file is damaged") from None

    def holds_the_same(self, other: Ledger) -> bool:
        return all(np.array_equal(value, vars(other)[name]) for name, value in vars(self).items())

    def _missing(self, problem: Problem) -> list[str]:
        assert problem.frame is not None
        names = [name for name, *_ in self.columns]
        found = match_columns(names, problem.frame.columns)
        return [name for name in names if name not in found]

    def starts_with_its_last_rows(self, problem: Problem) -> bool:
        """Whether the table begins with the last run's targets, in their order, and so with its rows."""
        rows = len(self.last_rows)
        return bool(rows) and _digest(_targets(problem)[:rows]) == self.last_targets

    def knowing(self, problem: Problem) -> Ledger:
        """This ledger, able to know the table's rows although a column by which it knew them is gone."""
        if not self._missing(problem) or not self.starts_with_its_last_rows(problem):
            return self
        if not np.isin(np.flatnonzero(~self.is_test), self.last_rows).all():
            return self  # a development row that the last run lacked would be forgotten, and could come back
        ledger = replace(self, columns=empty_ledger(problem).columns)
        keys, details = (hashes[: len(self.last_rows)] for hashes in ledger._hashes(problem))
        entered = self.last_rows >= 0
        is_test = self.is_test[self.last_rows[entered]]
        return replace(ledger, keys=keys[entered], details=details[entered], is_test=is_test)

    def _hashes(self, problem: Problem) -> tuple[Array, Array]:
        data, frame = problem.data, problem.frame
        assert frame is not None
        found = match_columns([name for name, *_ in self.columns], frame.columns)
        if missing := self._missing(problem):
            raise InputError(
                f"The ledger knows rows by {listing(missing)}, which the table lacks. Keep it in the table (drop "
                "may leave it out of the model), or draw new test rows with --renew-test."
            )
        keys = inputs = np.zeros(len(data), dtype=np.uint64)
        for name, kind, spelling in self.columns:
            cells = frame[found[name]].iloc[data.positions]
            if kind in ("category", "text"):
                hashes = hash_labels(cells)
            else:
                values = Column(name, kind, spelling).read(cells)
                with np.errstate(over="ignore"):  # single precision, so that a change of export keeps the key
                    hashes = number_bits(values if kind == "date" else values.astype(np.float32).astype(float))
            keys = mix(keys + hashes)
        if data.ids is not None and not self.by_group and self.columns[0][0] == data.ids.name:
            keys, inputs = np.where(data.ids.isna(), data.row_hashes, keys), data.row_hashes
        if self.by_group and data.groups is not None and problem.settings.group is None:
            # In a column that was found to name the groups, each blank is a group of its own.
            is_blank = are_blank(frame[found[self.columns[0][0]]])[data.positions]
            keys = np.where(is_blank, data.row_hashes, keys) if is_blank.any() else keys
        return keys, keys if self.by_group else mix(mix(keys + _targets(problem)) + inputs)

    def _entries(self, keys: Array, details: Array) -> Array:
        """Each row's entry, or -1. Rows that share a key are paired off, unchanged ones first."""
        if self.by_group:
            return np.asarray(pd.Index(self.keys).get_indexer(keys))

        def numbered(hashes: Array) -> Array:
            return mix(hashes + pd.Series(hashes).groupby(hashes).cumcount().to_numpy().astype(np.uint64))

        entries, free = np.full(len(keys), -1), np.ones(len(self.keys), dtype=bool)
        for ours, theirs in ((self.details, details), (self.keys, keys)):
            open_entries, rows = np.flatnonzero(free), np.flatnonzero(entries < 0)
            match = pd.Index(numbered(ours[open_entries])).get_indexer(numbered(theirs[rows]))
            entries[rows[match >= 0]] = open_entries[match[match >= 0]]
            free[entries[entries >= 0]] = False
        return entries

    def _was_trained(self, keys: Array, details: Array, entries: Array) -> Array:
        # Of changed rows that share a key, any may be the one that was trained on.
        unclaimed = ~self.is_test & ~np.isin(self.details, details)
        in_doubt = np.isin(keys, self.keys[unclaimed]) & ~np.isin(details, self.details)
        return np.asarray(np.append(~self.is_test, False)[entries] | in_doubt)

    def sides(self, problem: Problem) -> Sides:
        keys, details = self._hashes(problem)
        entries = self._entries(keys, details)
        trained = self._was_trained(keys, details, entries)
        if self.trained_until is not None and problem.timeline:
            trained = trained | (problem.timeline.times <= self.trained_until)
        else:
            trained = np.isin(problem.stratifier.units, problem.stratifier.units[trained])
        return Sides(trained, np.append(self.is_test, False)[entries], np.isin(keys, self.keys))

    def split(self, problem: Problem, draw: int = 0) -> tuple[Split, Ledger]:
        """The run's split, and the ledger with this run's rows entered."""
        if changed := [name for name, value in _fixed_settings(problem).items() if value != self.settings[name]]:
            raise InputError(
                f"Under this name {changed[0]} was {self.settings[changed[0]]!r}, and changing it would mix old "
                "training rows into the test rows. Use another name, or draw new test rows with --renew-test."
            )
        if (knowing := self.knowing(problem)) is not self:
            return knowing.split(problem, draw)
        keys, details = self._hashes(problem)
        entries = self._entries(keys, details)
        was_trained = self._was_trained(keys, details, entries)
        was_test = np.append(self.is_test, False)[entries] & ~was_trained
        if not len(self.keys) or problem.data.sides is not None:
            split = hold_out(problem, draw=draw)
            if reused := was_trained[split.scored].sum():
                raise InputError(
                    f"split_column would test on {counted(reused, 'row')} that models under this name were trained on. "
                    "Use another name, or start afresh with --renew-test."
                )
        elif problem.timeline or (problem.splitter and problem.splitter.runs_forward):
            split = hold_out(problem, after=self.trained_until)
            split = Split(split.train, split.scored[~was_trained[split.scored]])
        else:
            split = _extend(problem, was_trained, was_test)
        keyed_now = empty_ledger(problem)
        if problem.data.ids is not None and keyed_now.columns[0][0] != self.columns[0][0]:  # id is newly set
            carried = replace(keyed_now, trained_until=self.trained_until)
            return split, carried._entered(problem, split, *carried._hashes(problem), np.full(len(keys), -1))
        return split, self._entered(problem, split, keys, details, entries)

    def findings(self, problem: Problem) -> list[Finding]:
        if problem.timeline:
            return []
        ledger = self.knowing(problem)
        sides = ledger.sides(problem)
        was_test = sides.tested
        if (lost := (was_test & sides.trained).sum()) > _LOST_TEST_ROWS * was_test.sum():
            message = (
                f"{lost:,} of the ledger's {was_test.sum():,} test rows are copies or near-copies of its development "
                "rows, and are not used. Draw new ones with --renew-test."
            )
            return [Finding("test_rows_lost", message)]
        known = sides.known.sum()
        if 2 * known >= min(len(self.keys), len(problem.data)):
            return []
        message = (
            f"The ledger knows only {known:,} of these rows. If the others are old rows with changed inputs, "
            "earlier models trained on some of today's test rows; set id."
        )
        return [Finding("rows_unknown", message)]

    def _entered(self, problem: Problem, split: Split, keys: Array, details: Array, entries: Array) -> Ledger:
        is_test, old_details, rows = self.is_test.copy(), self.details.copy(), np.append(split.train, split.scored)
        is_test[(trained := entries[split.train])[trained >= 0]] = False
        old_details[entries[entries >= 0]] = details[entries >= 0]
        new = rows[entries[rows] < 0]
        if self.by_group:
            new = new[np.unique(keys[new], return_index=True)[1]]
        times, known = problem.data.times, [] if self.trained_until is None else [self.trained_until]
        last_rows = entries.copy()
        last_rows[new] = len(self.keys) + np.arange(len(new))
        return replace(
            self,
            task=problem.terms.task,
            subjects=list(problem.terms.subjects),
            last_rows=last_rows[: 0 if self.by_group else None],
            last_targets=_digest(_targets(problem)) if _targets_tell_the_order(problem) else "",
            keys=np.append(self.keys, keys[new]),
            details=np.append(old_details, details[new]),
            is_test=np.append(is_test, np.isin(new, split.scored)),
            trained_until=None if times is None else float(np.append(times[split.train], known).max()),
        )


def _extend(problem: Problem, was_trained: Array, was_test: Array) -> Split:
    """Known rows keep their side, copies join them, and new rows bring the share back to its setting."""
    units, share = problem.stratifier.units, problem.settings.test_size
    near_training = np.isin(units, units[was_trained])
    is_test = np.isin(units, units[was_test]) & ~near_training
    new = np.flatnonzero(~near_training & ~is_test)
    if (wanted := round(share * len(units)) - is_test.sum()) > 0 and problem.stratifier.count(new) > 1:
        random = np.random.default_rng([problem.settings.seed, len(units)])
        is_test[new] = problem.stratifier.hold_out(new, min(wanted / len(new), 2 * share, 0.9), random)
    # A test row that has become the copy of a development row can serve on neither side.
    return Split(np.flatnonzero(~is_test & ~was_test), np.flatnonzero(is_test))


def _fixed_settings(problem: Problem) -> dict[str, Any]:
    settings, terms = problem.settings, problem.terms
    target = settings.target.strip().casefold()
    return {"target": target, "group": terms.group, "time": terms.time, "test_size": settings.test_size}


def _targets(problem: Problem) -> Array:
    data, labels = problem.data, problem.data.target.labels
    return number_bits(data.y) if labels is None else hash_texts(map(label_key, labels))[data.y]


def _targets_tell_the_order(problem: Problem) -> bool:
    """In a table that is sorted by its target, rows with one target could change places unseen."""
    steps = np.diff(problem.data.y)
    return bool(min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) >= _TELLING_STEPS)


def _digest(hashes: Array) -> str:
    return hashlib.sha256(np.ascontiguousarray(hashes).data).hexdigest()[:24]


def renewed(old: Ledger, problem: Problem) -> tuple[Split, Ledger]:
    """A new ledger with a new draw: the seed alone would pick the worn rows again."""
    return empty_ledger(problem).split(problem, draw=1 + int(old.keys[old.is_test].sum() >> 1))


def empty_ledger(problem: Problem) -> Ledger:
    data, roles = problem.data, problem.data.roles.single
    by_group = "group" in roles and "time" not in roles
    columns: list[list[Any]] = [[column.name, column.kind, column.spelling] for column in data.schema.columns]
    if by_group:
        columns = [[roles["group"], "category", None]]
    elif "id" in roles:
        columns = [[roles["id"], "category", None], *(c for c in columns if c[0] == roles.get("time"))]
    none = np.empty(0, dtype=np.uint64)
    return Ledger(_fixed_settings(problem), columns, by_group, none, none, none.astype(bool))
