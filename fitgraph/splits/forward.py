"""Splits that run forward in time. Rows with one date stay on one side."""

import re
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError

_UNITS = {("", "sec", "second"): 1, ("min", "minute"): 60, ("h", "hour"): 3600, ("d", "day"): 86_400}
_SECONDS = {name: size for names, size in _UNITS.items() for name in names} | {"w": 604_800, "week": 604_800}


def read_gap(gap: float | str | None, is_date: bool) -> float:
    """The gap in the time column's units, which are seconds for dates."""
    if gap is None:
        return 0.0
    match = re.fullmatch(r"(\d+\.?\d*) ?([a-z]*?)s?", str(gap).strip().lower())
    if not match or match[2] not in _SECONDS:
        raise InputError(f"gap {gap!r} is no duration; write it like 30min, 12h, 28d or 4w.")
    size, has_unit = float(match[1]) * _SECONDS[match[2]], match[0][-1].isalpha()
    if size and has_unit != is_date:
        form = "a duration such as 28d, as time holds dates" if is_date else "a number in the time column's units"
        raise InputError(f"gap must be {form}.")
    return size


@dataclass(frozen=True)
class Timeline:
    times: Array
    gap: float
    groups: Array | None
    copies: Array | None

    def starts(self, rows: Array, shares: Array) -> Array:
        """The distinct dates nearest to having these shares of the rows before them."""
        dates, counts = np.unique(self.times[rows], return_counts=True)
        if len(dates) <= len(shares):
            raise InputError(
                f"Validating forward in time needs {len(shares) + 1} distinct times here, but there are "
                f"{len(dates)}; use fewer folds."
            )
        before = (np.cumsum(counts) - counts / 2) / len(rows)
        steps = np.arange(len(shares))
        spare = np.clip(np.searchsorted(before, shares) - steps, 1, len(dates) - len(shares))
        return np.asarray(dates[np.maximum.accumulate(spare) + steps])

    def split(
        self, rows: Array, start: float, end: float, share: float, random: np.random.Generator
    ) -> tuple[Array, Array]:
        """Rows to train on, and later rows to score. With groups, `share` of the later rows are scored."""
        times = self.times[rows]
        train, scored = rows[times < start - self.gap], rows[(times >= start) & (times < end)]
        if self.copies is not None:
            scored = scored[~np.isin(self.copies[scored], self.copies[train])]
        if self.groups is None or not len(scored):
            return train, scored
        later, sizes = np.unique(self.groups[scored], return_counts=True)
        # Groups that are new cost no training rows, so they are all scored.
        seen = np.isin(later, self.groups[train])
        order = np.lexsort([random.random(len(later)), seen])
        enough = np.searchsorted(np.cumsum(sizes[order]), share * len(scored)) + 1
        unseen = later[order[: max(enough, np.count_nonzero(~seen))]]
        return train[~np.isin(self.groups[train], unseen)], scored[np.isin(self.groups[scored], unseen)]

    def before(self, rows: Array, scored: Array) -> Array:
        """The rows that do not fall in the gap before the user's own scored rows."""
        start, times = self.times[scored].min(), self.times[rows]
        return np.asarray(rows[(times < start - self.gap) | (times >= start)])

    def blocks(self, rows: Array) -> Array:
        """Stretches of time, long enough to count as independent of each other."""
        dates, position = np.unique(self.times[rows], return_inverse=True)
        return np.asarray(position * min(len(dates), max(8, round(len(dates) ** 0.4))) // len(dates))
