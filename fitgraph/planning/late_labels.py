"""Finds labels that are not in yet: events that seem to stop at the latest dates."""

import numpy as np

from ..core.arrays import Array, spaced
from ..core.findings import Finding
from ..model.dates import PARTS
from ..tables import names
from ..tables.dataset import Dataset

_DATED_ROWS = 100_000


def find_late_labels(data: Dataset, development: Array) -> list[Finding]:
    """Whether events become far rarer at the latest dates than in any stretch before."""
    if data.times is not None:
        # The latest rows are the test rows, so this warning about their score has to read them.
        rows = spaced(len(data), _DATED_ROWS)
        clocks, y = {data.roles.single["time"]: data.times[rows]}, data.y[rows]
    else:
        rows, first = development[spaced(len(development), _DATED_ROWS)], len(data.schema.sources("number", "boolean"))
        elapsed, y = data.inputs.numbers[rows, first :: len(PARTS)].T, data.y[rows]
        clocks = {data.schema.columns[s].name: days for s, days in zip(data.schema.sources("date"), elapsed)}
        clocks = {name: days for name, days in clocks.items() if not names.is_birth(name)}
    if not clocks:
        return []
    events = y != (np.bincount(y).argmax() if data.classes > 2 else 0)
    what = "events" if data.classes else "targets other than 0"
    for name, clock in clocks.items():
        known = ~np.isnan(clock)
        for windows in (5, 10, 20, 40):
            edges = np.unique(np.quantile(clock[known], np.arange(1, windows) / windows, method="higher"))
            window = np.searchsorted(edges, clock[known], side="right")
            sizes, counts = np.bincount(window), np.bincount(window, events[known])
            rates = counts[sizes > 0] / sizes[sizes > 0]
            if len(rates) < 3:
                continue
            usual = np.quantile(rates[:-1], 0.2)
            if rates[-1] < 0.4 * usual and sizes[-1] * usual - counts[-1] > 3.5 * (sizes[-1] * usual) ** 0.5:
                message = (
                    f"The share of {what} falls from {np.median(rates[:-1]):.1%} to {rates[-1]:.1%} in the latest "
                    f"{sizes[-1] / sizes.sum():.0%} of rows by {name!r}. "
                    "If their labels are not in yet, leave those rows out."
                )
                return [Finding("late_labels", message)]
    return []
