"""A search space as it is written, turned into what a file can hold."""

import re
from collections.abc import Mapping
from typing import Any


def read_exponents(value: Any) -> Any:
    """YAML 1.1, in which prefect.yaml is read, leaves 1e-4 as text."""
    if type(value) is dict:
        return {name: read_exponents(item) for name, item in value.items()}
    if type(value) is list:
        return [read_exponents(item) for item in value]
    return float(value) if isinstance(value, str) and re.fullmatch(r"[+-]?\d*\.?\d+[eE][+-]?\d+", value) else value


def plain_distribution(value: Any) -> Any:
    """One of Optuna's or SciPy's distributions as a list or a range."""
    library = type(value).__module__
    if library.startswith("scipy.stats"):
        return _from_scipy(value)
    if library != "optuna.distributions":
        return value
    if hasattr(value, "choices"):
        return list(value.choices)
    return {"low": value.low, "high": value.high, "log": value.log, "step": value.step or 0}


def _from_scipy(distribution: Any) -> dict[str, Any]:
    is_frozen = hasattr(distribution, "dist")
    name = distribution.dist.name if is_frozen else getattr(distribution, "name", type(distribution).__name__)
    if name in ("uniform", "loguniform", "reciprocal", "randint", "Uniform") and (is_frozen or name == "Uniform"):
        low, high = distribution.support()
        if name == "randint":
            return {"low": int(low), "high": int(high), "log": False, "step": 1}
        return {"low": float(low), "high": float(high), "log": name in ("loguniform", "reciprocal"), "step": 0}
    raise ValueError(
        f"SciPy's {name} cannot be searched as it is; use uniform, loguniform or randint with their ends, "
        "or {low, high, log}"
    )


def plain_space(space: Any) -> Any:
    if not isinstance(space, Mapping):
        return {} if space is None else space
    return {name: plain_distribution(value) for name, value in space.items()}
