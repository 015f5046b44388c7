"""Model selection with an honest error."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import InputError
    from .result import Result
    from .selection import select
    from .selector import ModelSelector
    from .settings import Settings

__all__ = ["InputError", "ModelSelector", "Result", "Settings", "select"]

_MODULES = {
    "InputError": "errors",
    "ModelSelector": "selector",
    "Result": "result",
    "Settings": "settings",
    "select": "selection",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `fitgraph --help` does not wait for scikit-learn.
    if name not in _MODULES:
        raise AttributeError(f"module 'fitgraph' has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
