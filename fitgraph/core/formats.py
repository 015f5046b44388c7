"""Everything that is stored carries a format version. docs/architecture.md lists them."""

from .errors import InputError


def refuse_newer(found: int, known: int, what: str) -> None:
    if found > known:
        raise InputError(f"{what} has format {found}, from a newer fitgraph; this one reads up to {known}. Upgrade it.")
