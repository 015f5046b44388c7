"""Sizes past which a run is refused. docs/tables.md states them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .errors import InputError

ROWS = 20_000_000
COLUMNS = 100_000
CELLS = 500_000_000
CLASSES = 500
FILE_BYTES = 8 * 2**30
LINE_BYTES = 16 * 2**20
# Tables unpack to between 3 and 30 times their size. A small file may go further, as it can do no harm.
UNPACKED_TIMES, UNPACKED_BYTES = 100, 2**29
EXPANDED_COLUMNS = 20_000
EXPANDED_CELLS = 500_000_000
LEAVE_ONE_OUT = 3_000
SPLITS = 10_000  # of all studies together; 100 nested folds make this many
SPLIT_ROWS = 1_000_000_000  # each split holds its own list of rows, at 8 bytes a row
PATH_POINTS = 5_000
TRIALS = 10_000
THREADS = 1_024
SETTINGS_BYTES = 2**20
NESTED_VALUES = 1_000_000
NESTING = 50


def refuse_above(limit: int, count: int, what: str, fix: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} are past the limit of {limit:,}; {fix}.")


def refuse_shape(rows: int, columns: int) -> None:
    refuse_above(ROWS, rows, "rows", "take a sample")
    refuse_above(COLUMNS, columns, "columns", "drop some before reading")
    refuse_above(CELLS, rows * columns, "cells", "take a sample")


def too_deep(what: str) -> InputError:
    return InputError(f"{what} is nested past the limit of {NESTING} levels; flatten it.")


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, Mapping):
        return value.values()
    return value if isinstance(value, list | tuple | range) else ()


def refuse_sprawl(root: Any, what: str, parts: Callable[[Any], Iterable[Any]] = _parts) -> None:
    """Refuses a nested value that is too deep or too large, counting a shared part each time that it is used."""
    waiting, count = [(root, 0)], 0
    while waiting:
        value, depth = waiting.pop()
        for part in parts(value):
            if depth == NESTING:
                raise too_deep(what)
            if (count := count + 1) > NESTED_VALUES:
                raise InputError(f"{what} expands past the limit of {NESTED_VALUES:,} values; list fewer.")
            waiting.append((part, depth + 1))
