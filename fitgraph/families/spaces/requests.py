"""The `families` and `augment` settings, checked and turned into lists of values."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from ...core.errors import InputError, OpenTaskError, listing, suggestion
from ...core.findings import Finding
from ...settings.definition import Settings
from ...tables.dataset import Dataset
from ..base import Family, Grid, Parameter, count
from ..linear import LinearFamily
from ..own import Own
from ..registry import FAMILIES

# Every family takes these two; they act before its fit.
FEATURES = count("features", "low")
NOISE = Parameter("noise", "high")
# Every built-in family takes this one, for a numeric target.
LINK = Parameter("link", choices=("identity", "log"), plain="identity")


@dataclass(frozen=True)
class Request:
    family: Family
    given: Grid  # the values that the user asked for
    ranged: frozenset[str] = frozenset()  # those of them that came as {low, high}
    named: bool = True  # False where the user left the families to us

    @property
    def parameters(self) -> dict[str, Parameter]:
        link = () if isinstance(self.family, Own) else (LINK,)
        return {parameter.name: parameter for parameter in (*self.family.parameters, FEATURES, NOISE, *link)}

    @property
    def customised(self) -> bool:
        """Whether the user chose values, and so left the default space."""
        return isinstance(self.family, Own) or bool(set(self.given) - {"noise", "link"})

    @property
    def bounded(self) -> bool:
        """Whether its models stay tame outside their training rows. A degree written out is the textbook's."""
        if isinstance(self.family, LinearFamily):
            return "degree" not in self.given
        return not self.customised


def make_requests(settings: Settings) -> list[Request]:
    if settings.families is None:
        requests = [Request(family, {}, named=False) for family in FAMILIES.values() if family.by_default]
    else:
        requests = [_request(name, space) for name, space in settings.families.items()]
    if settings.augment and settings.augment.noise is not None:
        noise = _values(NOISE, settings.augment.noise, "augment")
        requests = [replace(request, given={"noise": noise, **request.given}) for request in requests]
    return requests


def _request(name: str, space: Mapping[str, Any]) -> Request:
    space = dict(space)
    if "estimator" in space:
        if name in FAMILIES or name == "average":
            raise InputError(f"{name!r} is a built-in family; give your own estimator another name.")
        family: Family = _own(name, space.pop("estimator"), space)
    elif name in FAMILIES:
        family = FAMILIES[name]
    else:
        raise InputError(f"There is no family {name!r}. {suggestion(name, FAMILIES)}")
    parameters = Request(family, {}).parameters
    for key in space:
        if key not in parameters:
            raise InputError(f"Family {name!r} has no parameter {key!r}. {suggestion(key, parameters)}")
    given = {key: _values(parameters[key], value, name) for key, value in space.items()}
    if given.get("kernel") == ["linear"] and "gamma" in given and name == "svm":
        raise InputError("gamma would do nothing with svm's linear kernel.")
    return Request(family, given, frozenset(key for key, value in space.items() if _is_range(value)))


def _own(name: str, estimator: Any, space: Mapping[str, Any]) -> Own:
    estimator = imported(estimator)
    try:
        estimator = estimator() if isinstance(estimator, type) or not hasattr(estimator, "fit") else estimator
        known = estimator.get_params()
    except (TypeError, AttributeError) as error:
        raise InputError(f"The estimator of {name!r} is no scikit-learn estimator: {error}.") from None
    if not hasattr(estimator, "predict"):
        raise InputError(f"The estimator of {name!r} has no predict method.")
    if unknown := [key for key in space if key not in known and key not in ("features", "noise")]:
        raise InputError(f"The estimator of {name!r} has no parameter {unknown[0]!r}. {suggestion(unknown[0], known)}")
    return own_family(name, estimator, space)


def own_family(name: str, estimator: Any, settings: Iterable[str]) -> Own:
    return Own(name, estimator, [key for key in settings if key not in ("features", "noise")])


def imported(value: Any) -> Any:
    """The object behind an import path, which may name a module in the working folder."""
    if not isinstance(value, str):
        return value
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return resolve_name(value)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import {value!r}: {error}.") from None


def _is_range(value: Any) -> bool:
    return isinstance(value, Mapping) and bool({"low", "high"} & set(value))


def _values(parameter: Parameter, asked: Any, owner: str) -> list[Any]:
    where = f"{parameter.name} of {owner}"
    if _is_range(asked):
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
    if whole and high - low < (50 if parameter.on_path else 20):
        return list(range(int(low), int(high) + 1))
    if parameter.log:
        per_decade = (12 if whole else 4) if parameter.on_path else (4 if whole else 2)
        points = np.geomspace(low, high, int(np.clip(round(np.log10(high / low) * per_decade) + 1, 5, 61)))
    else:
        points = np.linspace(low, high, 25 if parameter.on_path else 11 if whole else 5)
    inner = (round(point) if whole else float(f"{point:.4g}") for point in points[1:-1])
    ends = [int(low), int(high)] if whole else [low, high]
    return sorted({*ends, *(point for point in inner if low < point < high)})


def needs_frame(requests: list[Request], settings: Settings) -> bool:
    function = settings.augment and settings.augment.function
    if function is not None and not callable(imported(function)):
        raise InputError("augment.function must be a function of (X, y), or its import path.")
    return bool(function) or any(request.family.takes_frame for request in requests)


def check_requests(requests: list[Request], data: Dataset) -> tuple[list[Request], list[Finding]]:
    """The requests that suit the table. One that the user named and that does not suit is refused."""

    def suits(family: Family) -> bool:
        return family.classification if data.classes else family.regression

    kept, findings = [], []
    for request in requests:
        family, problem = request.family, request.family.unavailable()
        if not request.named:
            if problem and suits(family):
                findings.append(Finding("family_left_out", f"{family.name} is left out: {problem}."))
            kept += [request] * (suits(family) and not problem)
            continue
        if not suits(family):
            other = "" if isinstance(family, Own) else "; use logistic" if data.classes else "; use ridge or lasso"
            message = f"Family {family.name!r} does not suit a {data.target.task} task{other}"
            if data.target.could_be_either:
                raise OpenTaskError(f"{message}, or set task.")
            raise InputError(f"{message}.")
        if isinstance(family, Own) and data.weights is not None and not family.weight_keyword():
            problem = "its estimator takes no sample_weight"
        if family.takes_frame and {"features", "noise"} & set(request.given):
            problem = "features and noise need prepared columns, and its pipeline prepares its own"
        if (
            not isinstance(family, Own)
            and "log" in request.given.get("link", ())
            and (data.classes or data.y.min() < 0)
        ):
            problem = "link log needs a numeric target that is never negative"
        if problem:
            raise InputError(f"Family {family.name!r} cannot run: {problem}.")
        kept.append(request)
    return kept, findings
