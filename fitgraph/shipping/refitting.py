"""Fits the final choice as a model that takes raw rows."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..families.base import Family
from ..families.registry import FAMILIES
from ..families.spaces.requests import imported, own_family
from ..families.spaces.space import Candidate
from ..fitting.augment import as_positions
from ..fitting.schedule import without_evaluation
from ..fitting.threads import quiet_single_threads
from ..fitting.workspace import Job, Workspace
from ..model.estimator import Model
from ..model.labels import read_labels
from ..model.member import Member
from ..model.schema import Column, Schema
from ..model.stored_names import with_todays_names
from ..planning.plan import Plan
from ..search.choice import Choice
from ..search.session import Session
from ..settings.definition import as_json


@dataclass(frozen=True)
class Models:
    tested: Model  # trained on the development rows
    shipped: Model  # the same object, unless it was refitted on every row


def recipe_of(plan: Plan, choice: Choice) -> dict[str, Any]:
    data, augment = plan.data, plan.settings.augment
    return {
        "fitted_by": "fitgraph.shipping:refit",  # a model is saved without this code, and finds it by name
        "members": [
            {
                "family": pick.family,
                "estimator": getattr(pick.trial.candidate.family, "estimator", None),
                "raw_columns": pick.trial.candidate.family.takes_frame,
                "params": dict(pick.trial.candidate.params),
                "path": dict(pick.trial.candidate.path),
                "point": pick.point,
                "share": pick.share,
                "calibration": pick.calibration,
                "bounded": pick.trial.candidate.bounded,
            }
            for pick in choice.picks
        ],
        "calibration": choice.temperature,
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
        "poisson": plan.problem.scorer.name == "poisson",
        "augment": augment and as_json(augment.function),
    }


def refit_choice(session: Session, choice: Choice) -> Models:
    plan, data = session.plan, session.plan.data
    row_sets = [plan.development, *([np.arange(len(data))] if plan.refits_all else [])]
    waits = [
        [
            session.fit_member(Job(pick.trial.candidate, without_evaluation(rows)), pick.point, f"{len(rows)} {place}")
            for place, pick in enumerate(choice.picks)
        ]
        for rows in row_sets
    ]
    schema = replace(data.schema, keeps_frame=any(pick.trial.candidate.family.takes_frame for pick in choice.picks))
    models = [
        Model(recipe_of(plan, choice)).adopt(
            schema.seen_in(data.inputs.codes[rows]),
            [replace(wait(), calibration=pick.calibration) for wait, pick in zip(members, choice.picks)],
        )
        for rows, members in zip(row_sets, waits)
    ]
    return Models(models[0], models[-1])


def family_of(member: Mapping[str, Any]) -> Family:
    """The family of one of a recipe's members."""
    if member["estimator"] is None:
        return FAMILIES[member["family"]]
    return own_family(member["family"], member["estimator"], member["params"], member.get("raw_columns"))


def refit(recipe: dict[str, Any], frame: pd.DataFrame, y: Any, weights: Any) -> tuple[Schema, list[Member]]:
    """A recipe's members, fitted on the user's rows. A setting that the recipe lacks has its plain value."""
    columns = [Column(**column) for column in recipe["columns"]]
    for index, column in enumerate(columns):
        if column.kind == "category":
            levels = {key: code for code, key in enumerate(read_labels(frame[column.name])[1])}
            columns[index] = replace(column, levels=levels)
    members, function = list(map(with_todays_names, recipe["members"])), imported(recipe["augment"])
    families = list(map(family_of, members))
    schema = Schema(columns, bool(function) or any(family.takes_frame for family in families), recipe.get("time"))
    row_weights: Array | None = None if weights is None else np.asarray(weights, dtype=float)
    workspace = Workspace(
        schema, schema.read(frame), as_positions(np.asarray(y), recipe["labels"]), row_weights,
        recipe["labels"], recipe["seed"], recipe["quantile"], function, recipe.get("poisson", False),
    )  # fmt: skip
    rows = without_evaluation(np.arange(len(frame)))

    def fit(family: Family, member: dict[str, Any]) -> Member:
        params = family.plain_values | member["params"]
        candidate = Candidate(family, params, member["path"], bounded=member.get("bounded", False))
        return replace(workspace.member(Job(candidate, rows), member["point"]), calibration=member["calibration"])

    with quiet_single_threads():
        return schema.seen_in(workspace.inputs.codes), list(map(fit, families, members))
