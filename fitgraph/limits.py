"""Sizes past which a run is refused. docs/tables.md states them."""

from .errors import InputError

ROWS = 20_000_000
COLUMNS = 100_000
CELLS = 500_000_000
CLASSES = 500
FILE_BYTES = 8 * 2**30
EXPANDED_COLUMNS = 20_000
EXPANDED_CELLS = 500_000_000
LEAVE_ONE_OUT = 3_000
PATH_POINTS = 5_000


def refuse_above(limit: int, count: int, what: str, fix: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} are past the limit of {limit:,}; {fix}.")
