"""Errors that users can act on."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import SupportsInt

_NEAR = 0.7  # the share of their letters that two names have in common; rmes and rmse have 0.75


class InputError(ValueError):
    """Bad data or settings. The message names the cause and the fix.

    Examples
    --------
    >>> import fitgraph
    >>> try:
    ...     fitgraph.select("example:diabetes", target="progression", fold=3)
    ... except fitgraph.InputError as error:
    ...     print(error)
    Unknown setting 'fold'. Did you mean 'folds'?
    """


class OpenTaskError(InputError):
    """The target could be a quantity or classes. Under a name, an earlier run may have settled which."""


class UnreachableError(InputError):
    """The database that holds the table took no connection, which may pass."""


class DamagedError(InputError):
    """Something that an earlier run stored is gone, or cannot be read."""


class SearchError(RuntimeError):
    """No candidate could be fitted."""


class ServiceError(RuntimeError):
    """A server, a cluster or the disk failed."""


def is_disk_full(error: BaseException) -> bool:
    return any(words in str(error) for words in ("No space left", "disk is full", "Disk quota"))


def describe_failure(error: BaseException) -> str:
    """One sentence on why a run failed."""
    text = " ".join(str(error).split())
    if is_disk_full(error):
        return "The disk is full. Nothing stored was damaged: free some space, and run the same command again."
    if isinstance(error, MemoryError):
        return "Memory ran out; use fewer rows, columns or jobs, or a smaller model."
    return text if isinstance(error, InputError | SearchError | ServiceError) else f"{type(error).__name__}: {text}"


def near_miss(wrong: object, names: Iterable[str]) -> str | None:
    """The name that was most likely meant, if one is near enough."""
    by_spelling = {name.casefold().lstrip("-"): name for name in names}
    close = get_close_matches(str(wrong).casefold().lstrip("-"), by_spelling, n=1, cutoff=_NEAR)
    return by_spelling[close[0]] if close else None


def suggestion(wrong: object, choices: Iterable[object], most: int = 14) -> str:
    """The sentence that follows an unknown name."""
    names = [str(choice) for choice in choices]
    if close := near_miss(wrong, names):
        return f"Did you mean {close!r}?"
    return f"Choose from {listing(names, most)}."


def listing(names: Iterable[object], most: int = 6) -> str:
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: SupportsInt, noun: str, one: str = "", many: str = "") -> str:
    """Such as 1 row, or 2,000 rows. `one` and `many` are what follows in each case, such as is and are."""
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return (f"1 {noun} {one}" if int(count) == 1 else f"{int(count):,} {plural} {many}").rstrip()
