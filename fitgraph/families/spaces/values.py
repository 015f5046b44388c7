"""A parameter's value, list or range, checked and turned into a list."""

from collections.abc import Mapping
from math import floor
from typing import Any

import numpy as np

from ...core.errors import InputError, listing
from ..base import Parameter
from .axis import Axis

# These go by whether the parameter lies on a path, where a further value is nearly free, and by whether it is whole.
_EVERY_STEP = {True: 50, False: 20}  # a range with no more values is listed in full
_STEPS_A_DECADE = {(True, True): 12, (True, False): 4, (False, True): 4, (False, False): 2}
_EVEN_POINTS = {(True, True): 25, (True, False): 25, (False, True): 11, (False, False): 5}
_LOGARITHMIC_POINTS = (5, 61)  # the fewest and the most


def is_range(value: Any) -> bool:
    return isinstance(value, Mapping) and bool({"low", "high"} & set(value))


def values_of(parameter: Parameter, asked: Any, owner: str) -> list[Any]:
    where = f"{parameter.name} of {owner}"
    if is_range(asked):
        return _lattice(range_of(parameter, asked, owner), parameter.on_path)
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


def range_of(parameter: Parameter, bounds: Mapping[str, Any], owner: str) -> Axis:
    where = f"{parameter.name} of {owner}"
    if not {"low", "high"} <= set(bounds) <= {"low", "high", "log", "step"} or parameter.choices:
        raise InputError(f"{where} takes a value, a list, or a range of numbers as {{low, high, log, step}}.")
    low, high = (_checked(parameter, bounds[end], where) for end in ("low", "high"))
    is_logarithmic, step = bounds.get("log", parameter.log), bounds.get("step", 0)
    if not isinstance(is_logarithmic, bool):
        raise InputError(f"log for {where} cannot be {is_logarithmic!r}; it is true or false.")
    step = _checked(Parameter("step", whole=parameter.whole), step, f"The step of {where}")
    if low > high:
        raise InputError(f"{where} has low above high.")
    if step and "log" not in bounds:
        is_logarithmic = False
    if is_logarithmic and low <= 0:
        raise InputError(f"The range of {where} is logarithmic, so low must be above 0; a list may hold 0.")
    if _is_whole(parameter, bounds):
        low, high, step = int(low), int(high), int(step) or 1
    if is_logarithmic and step and not (isinstance(step, int) and step == 1):
        raise InputError(f"The range of {where} is logarithmic, so its step is 0 for any value, or 1 for whole ones.")
    if step:  # the last step that fits
        high = Axis(low, high, step=step).stepped(low + floor((high - low) / step + 1e-9) * step)
    return Axis(low, high, is_logarithmic, step)


def _is_whole(parameter: Parameter, bounds: Mapping[str, Any]) -> bool:
    """Of the user's own estimator's parameters, only the way that the numbers are written tells."""
    written_whole = all(isinstance(bounds.get(key, 1), int | np.integer) for key in ("low", "high", "step"))
    may_be_whole = bool(bounds.get("step")) or (parameter.unchecked and not parameter.log)
    return parameter.whole or (written_whole and may_be_whole)


def _lattice(axis: Axis, on_path: bool) -> list[Any]:
    """A range as a coarse list: studies can then share their fits."""
    low, high, whole = axis.low, axis.high, axis.is_whole
    if axis.size <= _EVERY_STEP[on_path]:
        return [axis.stepped(low + place * axis.step) for place in range(int(axis.size))]
    if axis.log:
        steps = round((np.log10(high) - np.log10(low)) * _STEPS_A_DECADE[on_path, whole])
        points = np.geomspace(low, high, int(np.clip(steps + 1, *_LOGARITHMIC_POINTS)))
    else:
        points = np.linspace(low, high, _EVEN_POINTS[on_path, whole])
    inner = (axis.stepped(point if whole else float(f"{point:.4g}")) for point in points[1:-1])
    return sorted({low, high, *(point for point in inner if low < point < high)})
