"""The `families`, `augment` and `sampler` settings, checked and turned into lists of values."""

import inspect
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

lazy from optuna.samplers import BaseSampler

from ...core.errors import InputError, suggestion
from ...core.words import AVERAGE
from ...settings.definition import Settings
from ..base import Family, Grid, Parameter
from ..own import UserEstimator
from ..registry import FAMILIES
from .axis import Axis
from .modifiers import MODIFIERS, NOISE
from .values import is_range, range_of, values_of

# For a numeric target.
LINK = Parameter("link", choices=("identity", "log"), plain="identity")


@dataclass(frozen=True)
class Request:
    family: Family
    given: Grid  # the values that the user asked for
    ranges: Mapping[str, Axis] = field(default_factory=dict)  # behind those of them that came as {low, high}
    stepped: frozenset[str] = frozenset()  # the ranges with a step, whose every value the sampler may propose
    named: bool = True  # False where the user left the families to us
    sampler: Any = None  # the user's own

    @property
    def parameters(self) -> dict[str, Parameter]:
        shared = [modifier.parameter for modifier in MODIFIERS.values()] + [LINK] * self.family.takes_link
        parameters = {parameter.name: parameter for parameter in (*self.family.parameters, *shared)}
        own_ranges = (name for name in self.ranges if parameters[name].unchecked)
        return parameters | {name: replace(parameters[name], log=self.ranges[name].log) for name in own_ranges}

    @property
    def _chosen(self) -> set[str]:
        """The parameters by which the user has shaped the space."""
        mere_additions = {LINK.name, *(name for name, modifier in MODIFIERS.items() if not modifier.customises)}
        return set(self.given) - mere_additions

    @property
    def customised(self) -> bool:
        return self.family.is_customised(self._chosen)

    @property
    def bounded(self) -> bool:
        return self.family.stays_tame(self._chosen)


def make_requests(settings: Settings) -> list[Request]:
    if settings.families is None:
        requests = [Request(family, {}, named=False) for family in FAMILIES.values() if family.by_default]
    else:
        requests = [_request(name, space) for name, space in settings.families.items()]
    if settings.augment and settings.augment.noise is not None:
        noise = {NOISE.parameter.name: settings.augment.noise}
        requests = [_with_values(request, noise, "augment") for request in requests]
    sampler = _sampler(settings)
    return [replace(request, sampler=sampler) for request in requests]


def _sampler(settings: Settings) -> Any:
    if settings.sampler is None:
        return None
    sampler = imported(settings.sampler)
    if callable(sampler):
        seeded = {"seed": settings.seed} if "seed" in inspect.signature(sampler).parameters else {}
        try:
            sampler = sampler(**seeded)
        except TypeError as error:
            raise InputError(f"The sampler cannot be made ({error}); name an object or a function instead.") from None
    if not isinstance(sampler, BaseSampler):
        raise InputError("sampler is an Optuna sampler or its import path, such as optuna.samplers.RandomSampler.")
    return sampler


def _request(name: str, space: Mapping[str, Any]) -> Request:
    space = dict(space)
    if "estimator" in space:
        if name in FAMILIES or name == AVERAGE:
            raise InputError(f"{name!r} is a built-in family; give your own estimator another name.")
        family: Family = _own(name, space.pop("estimator"), space.pop("raw_columns", None), space)
    elif name in FAMILIES:
        family = FAMILIES[name]
    else:
        raise InputError(f"There is no family {name!r}. {suggestion(name, FAMILIES)}")
    parameters = Request(family, {}).parameters
    for key in space:
        if key not in parameters:
            raise InputError(f"Family {name!r} has no parameter {key!r}. {suggestion(key, parameters)}")
    request = _with_values(Request(family, {}), space, name)
    if objection := family.objection(request.given, has_weights=False):
        raise InputError(f"Family {name!r} cannot run: {objection}.")
    return request


def _with_values(request: Request, space: Mapping[str, Any], owner: str) -> Request:
    """Values that the request has already stay."""
    parameters = request.parameters
    new = {key: value for key, value in space.items() if key not in request.given}
    given = {key: values_of(parameters[key], value, owner) for key, value in new.items()}
    ranges = {key: range_of(parameters[key], value, owner) for key, value in new.items() if is_range(value)}
    stepped = request.stepped | {key for key in ranges if "step" in space[key]}
    return replace(request, given={**given, **request.given}, ranges={**ranges, **request.ranges}, stepped=stepped)


def _own(name: str, estimator: Any, raw_columns: Any, space: Mapping[str, Any]) -> UserEstimator:
    if not isinstance(raw_columns, bool | None):
        raise InputError(f"raw_columns of {name} cannot be {raw_columns!r}; it is true or false.")
    estimator = imported(estimator)
    try:
        estimator = estimator() if isinstance(estimator, type) or not hasattr(estimator, "fit") else estimator
        known = estimator.get_params()
    except (TypeError, AttributeError) as error:
        raise InputError(f"The estimator of {name!r} is no scikit-learn estimator: {error}.") from None
    if not hasattr(estimator, "predict"):
        raise InputError(f"The estimator of {name!r} has no predict method.")
    if unknown := [key for key in space if key not in known and key not in MODIFIERS]:
        raise InputError(f"The estimator of {name!r} has no parameter {unknown[0]!r}. {suggestion(unknown[0], known)}")
    return own_family(name, estimator, space, raw_columns)


def own_family(name: str, estimator: Any, settings: Iterable[str], raw_columns: bool | None) -> UserEstimator:
    return UserEstimator(name, estimator, [key for key in settings if key not in MODIFIERS], raw_columns)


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


def needs_frame(requests: list[Request], settings: Settings) -> bool:
    function = settings.augment and settings.augment.function
    if function is not None and not callable(imported(function)):
        raise InputError("augment.function must be a function of (X, y), or its import path.")
    return bool(function) or settings.cv is not None or any(request.family.takes_frame for request in requests)
