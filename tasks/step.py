"""Runs a step of the method as a Prefect task."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any, ParamSpec, TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.logging import get_run_logger

P = ParamSpec("P")
T = TypeVar("T")

# Told the name of the running step, and the share of it that is done.
progress: ContextVar[Callable[[str, float], None]] = ContextVar("progress", default=lambda *_: None)
# Told what the user should hear before the run ends.
warnings: ContextVar[Callable[[str], None]] = ContextVar(
    "warnings", default=lambda text: get_run_logger().warning(text)
)


def warn(message: str) -> None:
    warnings.get()(message)


class _Opaque:
    """Prefect walks through every argument and result that it can open, which is slow on a table."""

    def __init__(self, value: Any) -> None:
        self.value = value


def step(name: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @task(name=name, description=function.__doc__, cache_policy=NO_CACHE, persist_result=False)
        def as_task(call: _Opaque) -> _Opaque:
            return _Opaque(call.value())

        def run(*args: P.args, **kwargs: P.kwargs) -> T:
            progress.get()(name, 0.0)
            result: T = as_task(_Opaque(partial(function, *args, **kwargs))).value
            return result

        return run

    return decorate
