"""A parameter's value, list or range, checked and turned into a list."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.errors import InputError, listing
from ..base import Parameter

# These go by whether the parameter lies on a path, where a further value is nearly free, and by whether it is whole.
_EVERY_WHOLE_NUMBER = {True: 50, False: 20}  # a shorter range is listed in full
_STEPS_A_DECADE = {(True, True): 12, (True, False): 4, (False, True): 4, (False, False): 2}
_EVEN_POINTS = {(True, True): 25, (True, False): 25, (False, True): 11, (False, False): 5}
_LOGARITHMIC_POINTS = (5, 61)  # the fewest and the most


def is_range(value: Any) -> bool:
    return isinstance(value, Mapping) and bool({"low", "high"} & set(value))


def values_of(parameter: Parameter, asked: Any, owner: str) -> list[Any]:
    where = f"{parameter.name} of {owner}"
    if is_range(asked):
        return _lattice(parameter, asked, where)
    listed = asked.tolist() if isinstance(asked, np.ndarray) else asked
    # A tuple is one value for the user's own estimator, as in hidden_layer_sizes.
    several = isinstance(listed, list | range) or (isinstance(listed, tuple) and not parameter.unchecked)
    values = list(listed) if several else [listed]
    if not values:
        raise InputError(f"{where} is an empty list.")
    return values if parameter.unchecked else list(dict.fromkeys(_checked(parameter, v, where) for v in values))


def _checked(parameter: Parameter, value: Any, where: str) -> Any:
    if parameter.choices:
        if value not in parameter.choices:
            raise InputError(f"{where} cannot be {value!r}; choose from {listing(parameter.choices)}.")
        return value
    is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool) and np.isfinite(value)
    if not is_number or not parameter.least <= value <= parameter.most or (parameter.whole and value % 1):
        least = "above 0" if 0 < parameter.least < 1e-5 else f"of {parameter.least:g} or more"
        most = f", up to the limit of {parameter.most:,g}" if np.isfinite(parameter.most) else ""
        raise InputError(f"{where} cannot be {value!r}; it is a {'whole ' * parameter.whole}number {least}{most}.")
    return int(value) if parameter.whole else float(value)


def _lattice(parameter: Parameter, bounds: Mapping[str, Any], where: str) -> list[Any]:
    """A range as a coarse list: studies can then share their fits."""
    if set(bounds) != {"low", "high"} or parameter.choices:
        raise InputError(f"{where} takes a value, a list, or a range of numbers as {{low, high}}.")
    low, high = (_checked(parameter, bounds[end], where) for end in ("low", "high"))
    whole = parameter.whole or (
        parameter.unchecked and not parameter.log and all(isinstance(end, int) for end in bounds.values())
    )
    if low > high:
        raise InputError(f"{where} has low above high.")
    if parameter.log and low <= 0:
        raise InputError(f"The range of {where} is logarithmic, so low must be above 0; a list may hold 0.")
    if whole and high - low < _EVERY_WHOLE_NUMBER[parameter.on_path]:
        return list(range(int(low), int(high) + 1))
    if parameter.log:
        steps = round(np.log10(high / low) * _STEPS_A_DECADE[parameter.on_path, whole])
        points = np.geomspace(low, high, int(np.clip(steps + 1, *_LOGARITHMIC_POINTS)))
    else:
        points = np.linspace(low, high, _EVEN_POINTS[parameter.on_path, whole])
    inner = (round(point) if whole else float(f"{point:.4g}") for point in points[1:-1])
    ends = [int(low), int(high)] if whole else [low, high]
    return sorted({*ends, *(point for point in inner if low < point < high)})
