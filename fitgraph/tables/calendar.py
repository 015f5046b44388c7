"""Times that are spread over several columns, such as year, month and day."""

from collections.abc import Callable, Iterable

import numpy as np

from ..core.arrays import Array
from . import names

# Each part's finer parts, the first that the table has being used, with their first value and their count.
_FINER = {
    "year": {"month": (1, 12), "week": (1, 53), "quarter": (1, 4)},
    "month": {"day": (1, 31)},
    "day": {"hour": (0, 24)},
}


def with_finer_parts(name: str, values: Array, columns: Iterable[str], numbers: Callable[[str], Array | None]) -> Array:
    """A column's values, with its finer parts as a fraction: July of 2020 is 2020.5."""
    parts = {names.calendar_part(column): column for column in columns}
    part, length = names.calendar_part(name), 1.0
    while finer := next((one for one in _FINER.get(part or "", ()) if one in parts), None):
        (first, count), cells = _FINER[part or ""][finer], numbers(parts[finer])
        if cells is None or np.nanmin(cells) < first or np.nanmax(cells) >= first + count:
            break
        part, length = finer, length / count
        values = values + np.nan_to_num(cells - first) * length
    return values
