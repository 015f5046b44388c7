"""The built-in families by name."""

from pkgutil import resolve_name

from .base import Family
from .names import FAMILY_NAMES

FAMILIES: dict[str, Family] = {name: resolve_name(f"{__package__}.{path}")() for name, path in FAMILY_NAMES.items()}
