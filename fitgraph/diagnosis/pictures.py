"""For a table with one or two number inputs: the fitted curves and decision boundaries themselves."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array, spaced
from ..core.errors import describe_failure
from ..core.findings import Finding
from ..core.words import number, settings_text
from ..fitting.schedule import without_evaluation
from ..fitting.workspace import NOT_ITS_FAULT, Job, OutOfTime
from ..model.decision import Decision
from ..model.schema import Inputs
from ..search.choice import Pick
from .curves import Curve, Graphs
from .experimenter import Experimenter

_FITTED_ROWS = 3000  # enough for the shape, and quick for any family
_SHOWN_ROWS = 600  # more dots would hide the fit
_STEPS = {1: 300, 2: 90}  # along each axis, by the number of inputs
_MARGIN = 0.04  # of a plane's range, so that no dot sits on the frame
_FAMILIES_SHOWN = 3


@dataclass(frozen=True)
class Picture:
    title: str
    grid: pd.DataFrame  # a column for each input
    surfaces: dict[str, Array]  # by each panel's title, the model's answer at every point of the grid
    rows: int  # that each model was fitted on
    x: Array  # the dots
    y: Array


def take_pictures(experimenter: Experimenter, graphs: dict[str, Graphs]) -> tuple[dict[str, Picture], list[Finding]]:
    """By figure name; none for any other table."""
    columns, chosen = experimenter.session.plan.data.schema.columns, experimenter.chosen.family
    if len(columns) not in _STEPS or any(column.kind != "number" for column in columns):
        return {}, []
    wanted = {}
    if curves := graphs[chosen].curves:
        wanted["fit"] = f"{chosen}: from simple to complex", _along_complexity(experimenter.chosen, curves[0])
    if len(graphs) > 1:
        wanted["fit_by_family"] = "The best model of each leading family", _by_family(experimenter)
    pictures, findings = {}, []
    for name, (title, picks) in wanted.items():
        try:
            pictures[name] = _picture(experimenter, title, picks)
        except OutOfTime:
            experimenter.skipped.append("the pictures of the fit")
        except NOT_ITS_FAULT:
            raise
        except Exception as error:  # the user's estimator may refuse values that the table does not have
            cause = describe_failure(error)[:120]
            findings.append(
                Finding("skipped", f"The figure {name!r} is left out, as a model failed on its grid ({cause}).")
            )
    return pictures, findings


def _along_complexity(best: Pick, curve: Curve) -> dict[str, Pick]:
    """The simplest, the chosen and the most complex model of a fitting graph."""
    name, candidate = curve.parameter.name, best.trial.candidate
    values = sorted(curve.table["value"].tolist(), reverse=curve.parameter.simpler == "high")

    def changed(changes: dict[str, Any]) -> Pick:
        settings = best.params | changes
        params = {setting: settings[setting] for setting in candidate.params}
        path = {setting: [settings[setting]] for setting in candidate.path}
        trial = replace(best.trial, candidate=replace(candidate, params=params, path=path))
        return Pick(replace(trial, calibration=None, decision=Decision()), 0)

    def caption(pick: Pick) -> str:
        return settings_text({setting: pick.params[setting] for setting in (name, "lambda") if setting in pick.params})

    loose = {} if curve.least_lambda is None else {"lambda": curve.least_lambda}
    picks = {
        "Simplest": changed({name: values[0]}),
        "Chosen": best,
        "Most complex": changed({name: values[-1]} | loose),
    }
    return {f"{title}\n{caption(pick)}": pick for title, pick in picks.items()}


def _by_family(experimenter: Experimenter) -> dict[str, Pick]:
    scorer = experimenter.validator.scorer
    ranked = sorted(experimenter.searched.final.by_family.values(), key=lambda choice: scorer.loss(choice.score))
    return {
        f"{choice.family}\ninner {scorer.metric.title} {number(choice.score, 3)}": choice.picks[0]
        for choice in ranked[:_FAMILIES_SHOWN]
    }


def _picture(experimenter: Experimenter, title: str, picks: dict[str, Pick]) -> Picture:
    session, data = experimenter.session, experimenter.session.plan.data
    rows = session.plan.development[spaced(len(session.plan.development), _FITTED_ROWS)]
    names = [data.schema.columns[source].name for source in data.schema.number_sources]
    x = data.inputs.numbers[rows]
    low, high = np.nanmin(x, axis=0), np.nanmax(x, axis=0)
    margin = _MARGIN * (high - low) if len(names) == 2 else 0
    ticks = np.linspace(low - margin, high + margin, _STEPS[len(names)]).T
    grid = pd.DataFrame({name: values.ravel() for name, values in zip(names, np.meshgrid(*ticks))})
    inputs, surfaces = data.schema.read(grid), {}
    for label, pick in picks.items():
        job = Job(pick.trial.candidate, without_evaluation(rows), session.ends)
        member = replace(session.fit_member(job, pick.point, label)(), calibration=pick.calibration)
        surfaces[label] = _surface(member.predict(inputs), pick, inputs, data.classes)
    shown = spaced(len(rows), _SHOWN_ROWS)
    return Picture(title, grid, surfaces, len(rows), x[shown], data.y[rows][shown])


def _surface(predictions: Array, pick: Pick, grid: Inputs, classes: int) -> Array:
    if classes == 2 and grid.numbers.shape[1] == 1:
        return predictions
    return pick.trial.decision.at(pick.point).answer(predictions, classes).astype(float)
