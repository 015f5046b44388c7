"""Errors that users can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad data or settings. The message names the cause and the fix."""


class SearchError(RuntimeError):
    """No candidate could be fitted."""


def suggestion(wrong: object, choices: Iterable[object]) -> str:
    """The sentence that follows an unknown name."""
    names = [str(choice) for choice in choices]
    if close := get_close_matches(str(wrong), names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from {listing(names, 14)}."


def listing(names: Iterable[object], most: int = 6) -> str:
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
