"""One study's candidates for one family, and the fixed order in which they start."""

import hashlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product
from math import prod
from typing import Any

import cloudpickle
import numpy as np

from ...core import limits
from ...core.errors import InputError
from ..base import Family, Grid, Parameter, Params, Shape
from .axis import Axis
from .modifiers import MODIFIERS, modifiers_in
from .requests import LINK, Request

_COUNTED = 200  # in a smaller space, the settings that make no difference are worth counting out
_LISTED = 2000  # larger spaces are sampled, not listed
SCORED_CELLS = 400_000  # the most probabilities that a study scores at one point of a path
_SECONDS_A_CELL = 3e-8  # for each fit


@dataclass(frozen=True, eq=False)
class Candidate:
    """A setting that needs fits, and the path that each of its fits scores."""

    family: Family
    params: Params
    path: Grid
    stops_early: bool = False
    python_bound: bool = False
    bounded: bool = False  # stays tame outside its training rows

    @property
    def own_params(self) -> dict[str, Any]:
        """Those that the family reads, without those that act around its fit."""
        names = {parameter.name for parameter in self.family.parameters}
        return {name: value for name, value in self.params.items() if name in names}

    @property
    def log_link(self) -> bool:
        return "link" not in self.own_params and self.params.get("link") == "log"

    @property
    def selects_columns(self) -> bool:
        by_modifier = any(modifier.selects_columns for modifier, _ in modifiers_in(self.params))
        return by_modifier or self.family.selects_columns(self.params)

    @cached_property
    def points(self) -> list[dict[str, Any]]:
        return [dict(zip(self.path, values)) for values in product(*self.path.values())]

    @cached_property
    def key(self) -> str:
        params = [(name, identity(value)) for name, value in self.params.items()]
        return repr((self.family.name, params, dict(self.path), self.stops_early, self.bounded))

    def at(self, point: int) -> dict[str, Any]:
        values = {**self.params, **self.points[point]}
        order = [parameter.name for parameter in self.family.parameters]
        return {name: values[name] for name in dict.fromkeys([*order, *values]) if name in values}


def identity(value: Any) -> str:
    """Text that differs whenever two settings do; the repr of an estimator may be cut short."""
    if value is None or isinstance(value, str | int | float):
        return repr(value)
    return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()


class Space:
    def __init__(self, request: Request, shape: Shape, seed: int) -> None:
        self.request, self.family, self.shape, self.seed = request, request.family, shape, seed
        self.parameters, self.promise = request.parameters, self.family.promise(shape)
        defaults = dict(self.family.defaults(shape, {}))
        if request.customised:
            defaults |= {name: [value] for name, value in self.family.plain_values.items()}
        else:
            defaults |= {name: usual for name, modifier in MODIFIERS.items() if (usual := modifier.defaults(shape))}
            if shape.suits_log:
                defaults["link"] = list(LINK.choices)
        values = {**defaults, **request.given}
        for modifier, asked in modifiers_in(values):
            values[modifier.parameter.name] = sorted({min(value, modifier.most(shape)) for value in asked})
        self.grid = {name: self._ordered(name, v) for name, v in values.items() if not self.parameters[name].on_path}

    def _ordered(self, name: str, values: Any) -> list[Any]:
        parameter = self.parameters[name]
        if parameter.choices or parameter.unchecked:
            return list(values)
        return sorted(values, reverse=parameter.on_path and parameter.simpler == "high")

    def candidate(self, params: Params) -> Candidate:
        params = self.family.relevant({name: params[name] for name in self.grid})
        if "link" not in self.request.given and params.get("link") == LINK.plain:
            # Left unsaid, so that studies share this fit whether or not their own rows are skewed.
            params = {name: value for name, value in params.items() if name != "link"}
        path = self.path(params)
        # A list that the user wrote is scored in full.
        open_ended = all(name in self.request.ranges or name not in self.request.given for name in path)
        python_bound = self.family.is_python_bound(self._shape_for(params), params)
        stops_early = bool(self.family.patience) and open_ended
        return Candidate(self.family, params, path, stops_early, python_bound, self.request.bounded)

    def path(self, params: Params) -> Grid:
        values = {**self.defaults(params), **self.request.given}
        return {p.name: self._ordered(p.name, values[p.name]) for p in self.family.parameters if p.on_path}

    def defaults(self, params: Params) -> Grid:
        """The family's default values, for the target as a fit with these settings sees it."""
        if params.get("link") == "log" and self.shape.log_spread:
            return self.family.defaults(replace(self.shape, target_spread=self.shape.log_spread), params)
        return self.family.defaults(self.shape, params)

    @property
    def links(self) -> list[str]:
        """The links that compete, where there is more than one."""
        links = self.grid.get("link", []) if self.parameters.get("link") is LINK else []
        return links if len(links) > 1 else []

    def neutral(self, name: str) -> Any:
        """The parameter's value that changes nothing, if it has one."""
        return MODIFIERS[name].neutral(self.shape) if name in MODIFIERS else self.parameters[name].plain

    def most(self, name: str) -> float:
        return MODIFIERS[name].most(self.shape) if name in MODIFIERS else self.parameters[name].most

    def complete(self, params: Params) -> dict[str, Any]:
        """The point of the grid nearest to `params`, with plain values for what they leave out."""

        def nearest(name: str, values: list[Any]) -> Any:
            wanted = params.get(name, self.neutral(name))
            if wanted is None or self.parameters[name].choices or self.parameters[name].unchecked:
                return wanted if name in params and any(wanted is v or wanted == v for v in values) else values[0]
            return min(values, key=lambda value: abs(np.log1p(value) - np.log1p(wanted)))

        return {name: nearest(name, values) for name, values in self.grid.items()}

    def spelled_out(self, candidate: Candidate) -> dict[str, Any]:
        """Its value for every parameter of the grid, also those that it leaves unsaid."""
        return self.plain | dict(candidate.params)

    @cached_property
    def plain(self) -> dict[str, Any]:
        """The point of the grid at which no parameter does more than it must."""
        return self.complete({})

    @cached_property
    def free(self) -> dict[str, Axis]:
        """The ranges in which the sampler may also propose values between those of the grid."""
        ranges = {name: self.request.ranges[name] for name in self.grid if name in self.request.stepped}
        for name, axis in ranges.items():
            if (most := self.most(name)) < axis.high:  # which is then a value too, even if it lies on no step
                ranges[name] = replace(axis, high=most, step=axis.step if axis.stepped(most) == most else 1)
        return {name: axis for name, axis in ranges.items() if 1 < len(self.grid[name]) < axis.size}

    @cached_property
    def axes(self) -> dict[str, Axis]:
        """What the sampler chooses from."""

        def axis(name: str, values: list[Any]) -> Axis:
            # The user's sampler gets a list as Optuna's users write one, since some samplers take nothing else.
            as_choices = self.request.sampler is not None and name not in self.request.ranges
            return self.free.get(name) or (Axis.among if as_choices else Axis.through)(values)

        return {name: axis(name, values) for name, values in self.grid.items() if len(values) > 1}

    @cached_property
    def graphed(self) -> list[Parameter]:
        """The settings that get a fitting graph."""

        def is_graphed(parameter: Parameter) -> bool:
            if parameter.unchecked:
                return all(isinstance(value, int | float) for value in self.grid[parameter.name])
            return bool(parameter.simpler) and (parameter.plain is None or parameter.name in self.request.given)

        return [p for p in self.parameters.values() if (p.on_path or p.name in self.grid) and is_graphed(p)]

    def line(self, through: Candidate, name: str) -> list[Candidate]:
        """The points of one fitting graph: each value of one parameter, with the others held."""
        return [self.candidate(self.spelled_out(through) | {name: value}) for value in self.grid.get(name, [])]

    @cached_property
    def size(self) -> int:
        size = prod(self.free[name].size if name in self.free else len(values) for name, values in self.grid.items())
        if self.free:
            return int(min(size, sys.maxsize))
        return sum(1 for _ in self.in_order()) if 1 < size <= _COUNTED else int(size)

    @property
    def is_listed(self) -> bool:
        """Whether the user wrote out every value."""
        given, ranges = self.request.given, self.request.ranges
        return all(len(v) == 1 or (name in given and name not in ranges) for name, v in self.grid.items())

    def in_order(self) -> Iterator[Candidate]:
        """Every candidate once, in an order fixed without looking at any score."""
        seen = set()
        for params in self._settings():
            if (candidate := self.candidate(params)).key not in seen:
                seen.add(candidate.key)
                yield candidate

    @cached_property
    def starters(self) -> list[dict[str, Any]]:
        """The family's best bets, as points of the grid."""
        starters = [self.complete(params) for params in self.family.starters(self.shape) or [{}]]
        for modifier, _ in modifiers_in(self.grid):
            modified = ({**starters[0], modifier.parameter.name: value} for value in modifier.starters(self.shape))
            starters[1:1] = list(map(self.complete, modified))
        return starters

    def _settings(self) -> Iterator[Params]:
        for starter in self.starters:
            yield from [starter | {"link": link} for link in self.links] or [starter]
        random, sizes = np.random.default_rng(self.seed), [len(values) for values in self.grid.values()]
        if prod(sizes) <= _LISTED:
            listed = list(product(*map(range, sizes)))
            picks: Any = (listed[index] for index in random.permutation(len(listed)))
        else:
            picks = (random.integers(sizes) for _ in range(20 * _LISTED))
        for pick in picks:
            yield {name: values[index] for (name, values), index in zip(self.grid.items(), pick)}

    def first(self, most: int) -> list[Candidate]:
        return list(islice(self.in_order(), most))

    def _shape_for(self, params: Params) -> Shape:
        shape = self.shape
        for modifier, value in modifiers_in(params):
            shape = modifier.reshape(shape, value)
        return shape

    def seconds(self, candidate: Candidate) -> float:
        """For one fit, and for scoring its path where many classes make that count."""
        fitting = self.family.seconds(self._shape_for(candidate.params), candidate.params, candidate.path)
        cells = min(self.shape.rows * self.shape.classes, SCORED_CELLS) * self.shape.has_many_classes
        return fitting + len(candidate.points) * cells * _SECONDS_A_CELL

    def _width(self, candidate: Candidate) -> int:
        return self.family.expanded_width(self._shape_for(candidate.params), candidate.params)

    def fits_in_memory(self, candidate: Candidate, rows: int) -> bool:
        width = self._width(candidate)
        return width * rows <= limits.EXPANDED_CELLS and width <= max(self.shape.width, limits.EXPANDED_COLUMNS)

    def refuse_if_too_large(self, rows: int) -> None:
        ordered = {name for name in self.grid if not self.parameters[name].unchecked}
        largest = self.candidate({n: v[-1] if n in ordered else v[0] for n, v in self.grid.items()})
        limits.refuse_above(
            limits.PATH_POINTS, len(largest.points), f"path points for {self.family.name}", "list fewer"
        )
        if self.request.named:  # the budget leaves out a default family that needs far fewer
            count, what = self.family.coefficient_count(self.shape, largest.path), f"coefficients of {self.family.name}"
            limits.refuse_above(limits.EXPANDED_CELLS, count, what, "use another family, or fewer classes")
        if not self.fits_in_memory(largest, rows):
            width = self._width(largest)
            setting = "".join(f" with {n} {v}" for n, v in largest.params.items() if n in ("degree", "width"))
            raise InputError(
                f"{self.family.name}{setting} would turn {self.shape.columns:,} columns into {width:,}, on "
                f"{rows:,} rows, which will not fit in memory; lower it, or use fewer columns."
            )
