"""The numbers of the fitting graphs. Drawing only draws them."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..families.base import Parameter
from .sweeps import Sweep

Point = tuple[dict[str, Any], float, float, float]  # settings, train, validation, standard error


@dataclass(frozen=True)
class Origin:
    """How a graph's scores stand to those of the search."""

    splits: int
    search_splits: int
    score: float  # of the family's chosen trial, in the search
    rule: str


@dataclass(frozen=True)
class Curve:
    """One setting over its whole range, with the others held at the family's best."""

    family: str
    parameter: Parameter
    table: pd.DataFrame  # value, train, validation, standard_error
    chosen: Any
    held: dict[str, Any]
    origin: Origin
    least_lambda: float | None = None  # then the table also has the scores at this lambda


@dataclass(frozen=True)
class Map:
    family: str
    table: pd.DataFrame  # validation scores: a row for each lambda, a column for each value of a setting
    chosen: dict[str, Any]
    held: dict[str, Any]
    origin: Origin


@dataclass(frozen=True)
class Graphs:
    """One family's fitting graphs."""

    curves: list[Curve]
    map: Map | None = None


def _points(sweep: Sweep) -> list[Point]:
    return [
        (trial.candidate.at(point), train, validation, spread)
        for trial in sweep.trials
        if trial.spread is not None
        for point, (train, validation, spread) in enumerate(zip(trial.train, trial.validation, trial.spread))
    ]


def _slice(points: list[Point], held: dict[str, Any], *varied: str) -> pd.DataFrame:
    def matches(params: dict[str, Any]) -> bool:
        if params.keys() != {*held, *varied}:
            return False
        return all(params[name] is value or params[name] == value for name, value in held.items())

    scored: dict[tuple[Any, ...], list[float]] = {}
    for params, *scores in points:
        if matches(params):
            scored.setdefault(tuple(params[name] for name in varied), scores)
    columns = [*(f"value_{n}" for n in range(len(varied))), "train", "validation", "standard_error"]
    return pd.DataFrame([[*values, *scored[values]] for values in sorted(scored)], columns=columns)


def fitting_graphs(sweeps: list[Sweep], rule: str) -> Graphs:
    best, space = sweeps[0].best.params, sweeps[0].space
    family, sources = space.family.name, [(sweep, _points(sweep)) for sweep in sweeps]
    score = float(sweeps[0].best.trial.validation[sweeps[0].best.point])

    def origin(sweep: Sweep) -> Origin:
        return Origin(sweep.splits, sweeps[0].splits, score, rule)

    curves = []
    for parameter in (p for p in space.graphed if p.name in best):
        held = {name: value for name, value in best.items() if name != parameter.name}
        for sweep, points in sources:
            table = _slice(points, held, parameter.name).rename(columns={"value_0": "value"})
            if len(table) >= max(2, len(space.grid.get(parameter.name, ()))):
                table, least = _with_least_regularised(table, points, held, parameter)
                curves.append(Curve(family, parameter, table, best[parameter.name], held, origin(sweep), least))
                break
    across = [curve.parameter for curve in curves if curve.parameter.name != "lambda"]
    if not across or len(across) == len(curves):
        return Graphs(curves)
    # Unless lambda lies on the path, only a setting that does has been scored at every lambda.
    setting = (across[0] if space.parameters["lambda"].on_path else max(across, key=lambda p: p.on_path)).name
    held = {name: value for name, value in best.items() if name not in (setting, "lambda")}
    grids = ((sweep, _slice(points, held, "lambda", setting)) for sweep, points in sources)
    sweep, table = max(grids, key=lambda grid: (grid[1]["value_0"].nunique(), len(grid[1])))
    table = table.pivot(index="value_0", columns="value_1", values="validation")
    return Graphs(curves, Map(family, table.rename_axis(index="lambda", columns=setting), best, held, origin(sweep)))


def _with_least_regularised(
    table: pd.DataFrame, points: list[Point], held: dict[str, Any], parameter: Parameter
) -> tuple[pd.DataFrame, float | None]:
    """A well-chosen lambda hides the arm of the curve on which the error rises again."""
    if parameter.name not in ("degree", "depth") or "lambda" not in held:
        return table, None
    least = min(params["lambda"] for params, *_ in points)
    other = _slice(points, held | {"lambda": least}, parameter.name)
    if least == held["lambda"] or len(other) != len(table):
        return table, None
    return table.assign(train_least_lambda=other["train"], validation_least_lambda=other["validation"]), least
