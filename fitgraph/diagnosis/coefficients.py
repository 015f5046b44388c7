"""The coefficients of a linear choice, in the user's units, with intervals from the jackknife."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..core.arrays import Array, spaced
from ..fitting.schedule import without_evaluation
from ..fitting.workspace import Job
from ..model.member import Member
from ..model.schema import Column
from ..scoring.intervals import t_quantile
from ..search.choice import Pick
from .experimenter import Experimenter

INTERCEPT = "(intercept)"
_PARTS = 10  # each is left out once
_MOST_LISTED = 200
_SPREAD_ROWS = 500
_REFITTED_ROWS = 50_000  # on a larger table the parts are of a sample, whose spread is then scaled down


def coefficients(experimenter: Experimenter) -> pd.DataFrame:
    """Of the best single model, if it is a straight line: `term`, any `class`, `coefficient`, `low` and `high`."""
    session, pick = experimenter.session, experimenter.chosen
    candidate, rows = pick.trial.candidate, session.plan.development
    if not candidate.family.has_coefficients(pick.params):
        return pd.DataFrame()
    units = session.plan.problem.units(rows)
    units = np.arange(len(rows)) if units is None else pd.factorize(units)[0]
    lots = np.random.default_rng([session.plan.settings.seed, 6]).permutation(units.max() + 1)[units]
    is_sampled = lots < max(_PARTS, (units.max() + 1) * _REFITTED_ROWS / len(rows))
    parts = min(_PARTS, int(units.max()) + 1)
    row_sets = [rows, *(rows[is_sampled & (lots % parts != part)] for part in range(parts if parts > 2 else 0))]
    waits = [
        session.fit_member(Job(candidate, without_evaluation(own), session.ends), pick.point, f"coefficients {place}")
        for place, own in enumerate(row_sets)
    ]
    whole, *without_a_part = (_line(experimenter, replace(wait(), calibration=pick.calibration)) for wait in waits)
    if whole.empty:
        return pd.DataFrame()
    refitted = pd.DataFrame({part: line["coefficient"] for part, line in enumerate(without_a_part)}, index=whole.index)
    margin = t_quantile(parts) * np.sqrt(refitted.var(axis=1, ddof=0) * (parts - 1) * is_sampled.mean())
    table = whole.assign(low=whole["coefficient"] - margin, high=whole["coefficient"] + margin)
    table = table.sort_values("size", ascending=False, kind="stable").head(_MOST_LISTED).drop(columns="size")
    return table.reset_index().drop(columns="class" if session.plan.data.classes <= 2 else [])


def _line(experimenter: Experimenter, member: Member) -> pd.DataFrame:
    """By term and class. Its `size` is a coefficient's effect over the spread of its column."""
    data, predictor = experimenter.session.plan.data, member.predictor
    index = pd.MultiIndex.from_tuples([], names=["term", "class"])
    if not hasattr(predictor, "straight_line") or len(member.classes.present) < data.classes:
        return pd.DataFrame({"coefficient": np.empty(0)}, index=index)
    assert member.preparation
    slopes, intercept = predictor.straight_line()
    if member.calibration and data.classes:  # a temperature multiplies the log-odds
        slopes, intercept = slopes * member.calibration, intercept * member.calibration
    elif member.calibration:  # and a smearing factor adds to the logarithm
        intercept = intercept + np.log(member.calibration)
    if not data.classes:
        slopes, intercept = _as_decided(experimenter.chosen, slopes, intercept)
    spelled = replace(
        data.schema, columns=[_as_spelled(column, data.levels[column.name]) for column in data.schema.columns]
    )
    names = np.array(member.preparation.names(spelled), dtype=object)
    kept: Array | slice = slice(None) if member.kept is None else member.kept
    rows = experimenter.session.plan.development
    sample = member.preparation.transform(data.inputs.take(rows[spaced(len(rows), _SPREAD_ROWS)]))
    sizes = np.abs(slopes) * sample[:, kept].std(axis=0)[:, None]
    labels = list(map(str, data.target.labels)) if data.target.labels is not None and data.classes > 2 else [""]
    index = pd.MultiIndex.from_product([[INTERCEPT, *names[kept]], labels], names=index.names)
    columns = {"coefficient": np.vstack([intercept, slopes]), "size": np.vstack([np.full(len(labels), np.inf), sizes])}
    line = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index=index)
    return line[~index.duplicated()]


def _as_decided(pick: Pick, slopes: Array, intercept: Array) -> tuple[Array, Array]:
    """With the factor or the shift that the metric asks for. A shift has no place in a logarithm."""
    decision = pick.trial.decision.at(pick.point)
    factor, shift = decision.factor or 1, decision.shift or 0
    if pick.trial.candidate.log_link:
        return slopes, intercept + np.log(factor)
    return slopes * factor, intercept * factor + shift


def _as_spelled(column: Column, levels: dict[int, str]) -> Column:
    return replace(column, levels={level or "blank": code for code, level in levels.items()})
