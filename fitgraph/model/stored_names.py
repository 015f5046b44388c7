"""The names that models of format 1 gave to their parts. `pickle` opens them with today's classes."""

from collections.abc import Mapping
from typing import Any

_RENAMED = {"sharpness": "calibration", "memory": "index"}


def with_todays_names(state: Mapping[str, Any]) -> dict[str, Any]:
    return {_RENAMED.get(name, name): value for name, value in state.items()}
