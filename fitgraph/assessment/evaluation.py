"""Scores a shipped model on new labelled rows, beside what its run promised."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import counted
from ..core.findings import Finding, gravest_first
from ..core.words import number
from ..model.bins import columns_of
from ..model.columns import as_keys
from ..model.decision import Decision
from ..model.estimator import Model
from ..planning.plan import FEW
from ..scoring.intervals import Interval, Spread, interval, share_with_interval
from ..scoring.measured import Truth
from ..scoring.scorer import Scorer, stored_scorer
from ..scoring.tails import allow_for_tails
from ..settings.definition import Settings, as_json
from ..shipping.predicting import read_rows
from ..shipping.profiling import moved_columns
from ..tables.read import Table
from ..tables.target import Target
from .labelled_rows import LabelledRows, read_labelled
from .predictions import Predictions
from .promise import Promise
from .review import REPORTED_LEVEL, Decisions

_ROWS_FOR_AN_INTERVAL = 3
_UNITS_TO_TRUST = 8  # as many as the blocks of time in a month


@dataclass(frozen=True)
class Evaluated:
    summary: dict[str, Any]  # evaluation.json
    predictions: pd.DataFrame


def evaluate_table(model: Model, promise: Promise, table: Table, settings: Settings) -> Evaluated:
    """`settings` say how to read the table's cells."""
    rows = read_labelled(model, promise, read_rows(model, table, settings), settings)
    truth, predictions = rows.truth, model.raw(rows.inputs)
    answers = Decision(**model.recipe["decision"]).answer(predictions, truth.classes)
    scored = Predictions([], predictions, answers, truth)
    scorer, of_the_metric = _scorer(model, promise, scored)
    score = _interval(scorer, scored)
    standing, of_the_promise = _standing(model, promise, rows, scorer, score)
    moved, of_the_columns = moved_columns(model, rows.inputs)
    findings = gravest_first([*rows.findings, *of_the_metric, *of_the_columns, *of_the_promise])
    frame = _predictions_frame(model, rows, predictions)
    summary = {
        "name": promise.name,
        "target": promise.target,
        "metric": scorer.name,
        "title": scorer.metric.title,
        "rows": len(truth.y),
        **asdict(score),
        **({} if len(truth.y) >= _ROWS_FOR_AN_INTERVAL else {"low": None, "high": None}),
        **standing,
        "coverage": _coverage(frame, truth) if "low" in frame else None,
        "decisions": asdict(_decisions(scorer, scored)) if truth.classes == 2 and truth.y.any() else None,
        "moved": moved,
        "findings": list(map(asdict, findings)),
    }
    return Evaluated(as_json(summary), frame)


def _standing(
    model: Model, promise: Promise, rows: LabelledRows, scorer: Scorer, score: Interval
) -> tuple[dict[str, Any], list[Finding]]:
    if scorer.name not in promise.scores:
        return dict.fromkeys(["promised", "promised_by", "limit", "as_promised"]), []
    truth, promised = rows.truth, promise.scores[scorer.name]
    trusts_own = rows.knows_its_units and truth.unit_count >= _UNITS_TO_TRUST and len(truth.y) >= FEW
    limit = promise.worst_within_chance(scorer, score if trusts_own else None, _smaller_by(model, promise, rows))
    is_kept = bool(scorer.loss(score.estimate) <= scorer.loss(limit) + 1e-12)
    standing = {"promised": promised, "promised_by": promise.part, "limit": limit, "as_promised": is_kept}
    message = (
        f"On {counted(len(truth.y), 'new row')} {scorer.metric.title} is {number(score.estimate)}, which is worse "
        f"than the promised {number(promised['estimate'])} by more than chance."
    )
    return standing, [] if is_kept else [Finding("promise_broken", message)]


def _predictions_frame(model: Model, rows: LabelledRows, predictions: Array) -> pd.DataFrame:
    labels, y = model.recipe["labels"], rows.truth.y
    columns = {"row": rows.positions, "id": None, "actual": y if labels is None else labels[y]}
    if id_column := rows.source.find(model.recipe["id"]):
        columns["id"] = as_keys(rows.source.table.frame[id_column]).array.take(rows.positions)
    columns |= {"prediction": model.answers(predictions), **model.probability_columns(predictions)}
    if (ranges := getattr(model, "ranges_", None)) and ranges.supports(REPORTED_LEVEL):
        columns["low"], columns["high"] = ranges(predictions, columns_of(model.schema_, rows.inputs), REPORTED_LEVEL)
    return pd.DataFrame(columns)


def _coverage(frame: pd.DataFrame, truth: Truth) -> dict[str, float]:
    is_held = frame["actual"].between(frame["low"], frame["high"]).to_numpy()
    return {"level": REPORTED_LEVEL, **asdict(share_with_interval(is_held, truth))}


def _decisions(scorer: Scorer, scored: Predictions) -> Decisions:
    return Decisions.of(
        scored, {name: _interval(replace(scorer, name=name), scored) for name in ("precision", "recall")}
    )


def _scorer(model: Model, promise: Promise, scored: Predictions) -> tuple[Scorer, list[Finding]]:
    """The run's own if that can be measured here, and else the usual one."""
    truth = scored.truth
    target = Target(promise.target, truth.y, model.recipe["labels"], [])
    settings = promise.settings | ({"metric": own} if (own := getattr(model, "own_metric_", None)) else {})
    scorer, findings = stored_scorer(settings, target, truth.weights is not None)
    if np.isfinite(scored.score(scorer)) and not _is_a_share_of_nothing(scorer, scored):
        return scorer, findings
    message = f"{scorer.metric.title} is undefined on these rows, so they are scored by {scorer.usual.metric.title}."
    return scorer.usual, [Finding("metric_replaced", message)]


def _is_a_share_of_nothing(scorer: Scorer, scored: Predictions) -> bool:
    """Scores such as F1 count a class that these rows lack as a failure, and precision is 0 where no row is flagged."""
    if not scorer.classes or not scorer.metric.on_labels or scorer.metric.by_row:
        return False
    lacks_a_class = not scored.truth.class_shares.all() and (scorer.classes == 2 or not np.ptp(scored.truth.y))
    return lacks_a_class or (scorer.name == "precision" and scorer.classes == 2 and not scored.answers.any())


def _interval(scorer: Scorer, scored: Predictions) -> Interval:
    measured = scored.measure(scorer)
    value, spread = float(measured.value), Spread.of(scorer, measured, scored.truth)
    return interval(scorer, value, allow_for_tails(scorer, value, spread, scored.predictions, scored.truth))


def _smaller_by(model: Model, promise: Promise, rows: LabelledRows) -> float:
    """How many times less these rows tell than those that the promise rests on."""
    by_rows, profile = promise.rows / len(rows.truth.y), getattr(model, "profile_", None)
    if profile is None or not promise.has_subjects or promise.time or not rows.knows_its_units:
        return by_rows
    return float(max(by_rows, promise.rows / profile.rows_a_unit / rows.truth.unit_count))
