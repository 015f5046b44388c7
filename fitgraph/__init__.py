"""Model selection with an honest error."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api.result import Result
    from .api.selection import select
    from .api.selector import ModelSelector
    from .core.errors import InputError
    from .settings.definition import Settings

__all__ = ["InputError", "ModelSelector", "Result", "Settings", "select"]

_MODULES = {
    "InputError": "core.errors",
    "ModelSelector": "api.selector",
    "Result": "api.result",
    "Settings": "settings.definition",
    "select": "api.selection",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `fitgraph --help` does not wait for scikit-learn.
    if name not in _MODULES:
        raise AttributeError(f"module 'fitgraph' has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
