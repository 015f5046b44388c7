"""The random test rows and outer folds, drawn so that they outlast a change of columns.

Which rows are copies depends on the columns. So the draw is made without regard to copies, and each set of them then
follows its first row. Only the rows whose copies change can move.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Array, first_seen
from .stratified import Stratifier

# Large sets of copies can leave a side with this much more or less than its share. They are then drawn whole.
_LOPSIDED = 0.4
_CLASS_ROWS = 3  # a class that should have this many rows on a side must have one


@dataclass(frozen=True)
class Draw:
    by_group: Stratifier  # knows nothing of copies
    by_unit: Stratifier
    share: float
    seed: list[int]  # of the test rows
    own_test: Array | None  # true for the user's own test rows

    @cached_property
    def _first_held(self) -> Array:
        """True for the test rows as drawn without regard to copies."""
        if self.own_test is not None:
            return self.own_test
        rows = np.arange(len(self.by_group.y))
        if not self.share:
            return np.zeros(len(rows), dtype=bool)
        return self.by_group.hold_out(rows, self.share, np.random.default_rng(self.seed))

    @cached_property
    def held(self) -> Array:
        """True for the test rows."""
        rows = np.arange(len(self.by_unit.y))
        if self.own_test is not None:
            return self.own_test
        held = self._first_held[self._leaders(rows)]
        if self._is_lopsided(rows, self._first_held, held):
            return self.by_unit.hold_out(rows, self.share, np.random.default_rng(self.seed))
        return held

    def deal(self, rows: Array, folds: int, seed: list[int]) -> Array:
        """A fold for each of the development rows."""
        first_held = self._first_held
        drawn, random = np.zeros(len(first_held), dtype=int), np.random.default_rng(seed)
        drawn[~first_held] = self.by_group.deal(np.flatnonzero(~first_held), folds, random)
        if first_held[rows].any():
            drawn[first_held] = self.by_group.deal(np.flatnonzero(first_held), folds, random)
        fold = drawn[self._leaders(rows)]
        if np.array_equal(fold, drawn[~first_held]):
            return fold
        even = np.arange(len(rows)) % folds
        if self._is_lopsided(rows, even[np.argsort(np.argsort(self.by_unit.y[rows], kind="stable"))], fold):
            return self.by_unit.deal(rows, folds, np.random.default_rng(seed))
        return fold

    def _leaders(self, rows: Array) -> Array:
        """The first of these rows in each row's unit."""
        unit = first_seen(self.by_unit.units[rows])
        is_first = np.diff(np.maximum.accumulate(unit), prepend=-1) > 0
        return np.asarray(rows[is_first][unit])

    def _is_lopsided(self, rows: Array, fair: Array, sides: Array) -> bool:
        """Whether the rows' `sides` are far from a `fair` share-out, in size or in a class."""
        if np.array_equal(fair, sides):
            return False
        classes, count = max(self.by_unit.classes, 1), int(fair.max()) + 1
        label = self.by_unit.y[rows] if self.by_unit.classes else 0
        wanted, got = (
            np.bincount(side * classes + label, minlength=count * classes)[: count * classes].reshape(count, classes)
            for side in (fair.astype(int), sides.astype(int))
        )
        off = np.abs(got.sum(axis=1) - wanted.sum(axis=1)) > _LOPSIDED * wanted.sum(axis=1)
        return bool(off.any() or ((got == 0) & (wanted >= _CLASS_ROWS)).any())
