"""Whoever watches a run from outside, such as the terminal."""

from collections.abc import Callable
from contextvars import ContextVar

# Told the name of the running step, and the share of it that is done.
progress: ContextVar[Callable[[str, float], None]] = ContextVar("progress", default=lambda *_: None)
# Told what the user should hear before the run ends.
warnings: ContextVar[Callable[[str], None]] = ContextVar("warnings", default=lambda _: None)
