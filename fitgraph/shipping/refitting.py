"""Fits the final choice as a model that takes raw rows, and scores it once on the test rows."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..assessment.estimate import Assessment, Estimate, Scored, assess
from ..core.arrays import Array
from ..families.base import Family
from ..families.registry import FAMILIES
from ..families.spaces.requests import imported, own_family
from ..families.spaces.space import Candidate
from ..fitting.augment import as_positions
from ..fitting.schedule import unwatched
from ..fitting.threads import quiet_single_threads
from ..fitting.workspace import Job, Workspace
from ..model.decision import Decision
from ..model.estimator import Model
from ..model.labels import read_labels
from ..model.member import Member
from ..model.schema import Column, Schema
from ..planning.plan import Plan
from ..planning.problem import Problem
from ..scoring.intervals import Spread
from ..scoring.scorer import Scorer
from ..search.choice import Choice
from ..search.session import Session
from ..search.trial import truth_of
from ..settings.definition import plain
from ..splits.schemes import Split


@dataclass(frozen=True)
class Models:
    tested: Model  # trained on the development rows
    shipped: Model  # the same object, unless it was refitted on every row


def recipe_of(plan: Plan, choice: Choice) -> dict[str, Any]:
    data, augment = plan.data, plan.settings.augment
    return {
        "members": [
            {
                "family": pick.family,
                "estimator": getattr(pick.trial.candidate.family, "estimator", None),
                "params": dict(pick.trial.candidate.params),
                "path": dict(pick.trial.candidate.path),
                "point": pick.point,
                "share": pick.share,
                "sharpness": pick.sharpness,
                "bounded": pick.trial.candidate.bounded,
            }
            for pick in choice.picks
        ],
        "decision": asdict(choice.decision),
        "labels": data.target.labels,
        "columns": [
            {"name": c.name, "kind": c.kind, "spelling": c.spelling, "zone": c.zone, "unit": c.unit}
            for c in data.schema.columns
        ],
        "offered": [name for name, kind in data.kinds.items() if kind != "target"],
        "id": data.roles.single.get("id"),
        "time": data.schema.time,
        "seed": plan.settings.seed,
        "quantile": plan.problem.scorer.quantile,
        "augment": augment and plain(augment.function),
    }


def refit_choice(session: Session, choice: Choice) -> Models:
    plan, data = session.plan, session.plan.data
    row_sets = [plan.development, *([np.arange(len(data))] if plan.refits_all else [])]
    waits = [
        [
            session.evaluator.runner.submit(
                f"{len(rows)} {place}", Workspace.member, Job(pick.trial.candidate, unwatched(rows)), pick.point
            )
            for place, pick in enumerate(choice.picks)
        ]
        for rows in row_sets
    ]
    schema = replace(data.schema, keeps_frame=any(pick.trial.candidate.family.takes_frame for pick in choice.picks))
    models = [
        Model(recipe_of(plan, choice)).adopt(
            schema.seen_in(data.inputs.codes[rows]),
            [replace(wait(), sharpness=pick.sharpness) for wait, pick in zip(members, choice.picks)],
        )
        for rows, members in zip(row_sets, waits)
    ]
    return Models(models[0], models[-1])


def score_model(problem: Problem, model: Model, split: Split) -> Scored:
    """For a model that was fitted on this table."""
    predictions = model.raw(problem.data.inputs.take(split.scored))
    answers = Decision(**model.recipe["decision"]).answer(predictions, problem.data.classes)
    return Scored([split], predictions, answers, truth_of(problem, [split.scored]))


def score_test_rows(plan: Plan, model: Model, estimate: Estimate) -> Assessment | None:
    if not len(plan.test):
        return None

    def steady(scorer: Scorer, _: float, spread: Spread) -> Spread:
        known = estimate.validated.spreads.get(scorer.name)
        return spread.steadied(known) if known else spread

    scored = score_model(plan.problem, model, Split(plan.development, plan.test))
    return assess(plan.problem, scored, steady, estimate.unsteadiness, estimate.validated.baseline.title)


def refit(recipe: dict[str, Any], frame: pd.DataFrame, y: Any, weights: Any) -> tuple[Schema, list[Member]]:
    """A recipe's members, fitted on the user's rows. A setting that the recipe lacks has its plain value."""
    columns = [Column(**column) for column in recipe["columns"]]
    for index, column in enumerate(columns):
        if column.kind == "category":
            levels = {key: code for code, key in enumerate(read_labels(frame[column.name])[1])}
            columns[index] = replace(column, levels=levels)
    members, function = recipe["members"], imported(recipe["augment"])
    families = [
        FAMILIES[m["family"]] if m["estimator"] is None else own_family(m["family"], m["estimator"], m["params"])
        for m in members
    ]
    schema = Schema(columns, bool(function) or any(family.takes_frame for family in families), recipe.get("time"))
    row_weights: Array | None = None if weights is None else np.asarray(weights, dtype=float)
    workspace = Workspace(
        schema, schema.read(frame), as_positions(np.asarray(y), recipe["labels"]), row_weights,
        recipe["labels"], recipe["seed"], recipe["quantile"], function,
    )  # fmt: skip
    rows = unwatched(np.arange(len(frame)))

    def fit(family: Family, member: dict[str, Any]) -> Member:
        params = family.plain_values | member["params"]
        candidate = Candidate(family, params, member["path"], bounded=member.get("bounded", False))
        return replace(workspace.member(Job(candidate, rows), member["point"]), sharpness=member["sharpness"])

    with quiet_single_threads():
        return schema.seen_in(workspace.inputs.codes), list(map(fit, families, members))
