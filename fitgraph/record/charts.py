"""The numbers of every figure."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ..diagnosis.curves import Curve, Map
from ..diagnosis.pictures import Picture
from ..diagnosis.verdict import Diagnosis
from ..search.nested import Searched
from ..settings.definition import as_json
from ..settings.naming import file_name
from ..tables.target import Target
from .model_charts import charts_of_the_model
from .record import Chart
from .selection import Selection


def charts_of(selection: Selection, summary: dict[str, Any]) -> dict[str, Chart]:
    """By a name that is safe for a file, even where the file system ignores case."""
    charts: dict[str, Chart] = {}
    of_the_selection = *_of_the_search(selection), *_of_the_choice(selection, summary["leaderboard"])
    for title, chart in (*of_the_selection, *charts_of_the_model(selection, summary)):
        name = file_name(title)
        while name.casefold() in map(str.casefold, charts):
            name += "_"
        charts[name] = chart
    return charts


def _of_the_search(selection: Selection) -> Iterator[tuple[str, Chart]]:
    diagnosis, chosen = selection.diagnosis, selection.searched.final.best_single.family
    for family in sorted(diagnosis.graphs, key=lambda family: family != chosen):
        graphs = diagnosis.graphs[family]
        for curve in graphs.curves:
            yield f"{family}_{curve.parameter.name}", _curve(curve)
        if graphs.map:
            yield f"{family}_map", _map(graphs.map)
    for name, picture in diagnosis.pictures.items():
        yield name, _picture(picture, selection.plan.data.target)
    yield "search_progress", _progress(selection.searched)


def _of_the_choice(selection: Selection, leaderboard: list[dict[str, Any]]) -> Iterator[tuple[str, Chart]]:
    if selection.diagnosis.curves:
        yield "learning_curves", _learning(selection.diagnosis)
    if len(leaderboard) > 1:
        yield "leaderboard", Chart("leaderboard", pd.DataFrame(leaderboard))


def _curve(curve: Curve) -> Chart:
    details = {
        "family": curve.family,
        "setting": curve.parameter.name,
        "simpler": curve.parameter.simpler,
        "log": curve.parameter.log,
        "chosen": curve.chosen,
        "held": curve.held,
        "origin": asdict(curve.origin),
        "least_lambda": curve.least_lambda,
    }
    return Chart("curve", curve.table, as_json(details), curve.family)


def _map(grid: Map) -> Chart:
    details = {
        "family": grid.family,
        "setting": grid.table.columns.name,
        "chosen": grid.chosen,
        "held": grid.held,
        "origin": asdict(grid.origin),
    }
    return Chart("map", grid.table.rename_axis(columns=None).reset_index(), as_json(details), grid.family)


def _picture(picture: Picture, target: Target) -> Chart:
    details = {
        "title": picture.title,
        "panels": list(picture.surfaces),
        "rows": picture.rows,
        "x": picture.x,
        "y": picture.y,
        "target": target.name,
        "labels": target.labels,
    }
    surfaces = {label.replace("\n", ": "): values for label, values in picture.surfaces.items()}
    return Chart("picture", picture.grid.assign(**surfaces), as_json(details))


def _progress(searched: Searched) -> Chart:
    """Each trial's score, and the best so far in its study."""
    rows = []
    for outcome in searched.outcomes:
        validator, least = outcome.search.validator, np.inf
        for trial in (trial for trial in outcome.search.trials if trial.is_scored):
            least = min(least, trial.loss)
            family, best_so_far = trial.candidate.family.name, validator.scorer.score(least)
            rows.append((str(validator.study.name), trial.number, family, trial.score, best_so_far))
    return Chart("progress", pd.DataFrame(rows, columns=["study", "trial", "family", "validation", "best_so_far"]))


def _learning(diagnosis: Diagnosis) -> Chart:
    rows = [
        {"family": curve.family, "rows": size, "train": train, "validation": validation, "standard_error": error}
        for curve in diagnosis.curves
        for size, train, validation, error in zip(curve.rows, curve.train, curve.validation, curve.spread)
    ]
    if ahead := diagnosis.forecast:
        estimate, low, high = ahead.score.estimate, ahead.score.low, ahead.score.high
        rows.append({"family": "forecast", "rows": ahead.rows, "validation": estimate, "low": low, "high": high})
    return Chart("learning", pd.DataFrame(rows))
