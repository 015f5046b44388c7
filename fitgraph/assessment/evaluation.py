"""Scores a shipped model on new labelled rows, beside what its run promised."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.findings import Finding, gravest_first
from ..core.words import number
from ..model.bins import columns_of
from ..model.columns import as_keys
from ..model.decision import Decision
from ..model.estimator import Model
from ..planning.plan import FEW
from ..scoring.intervals import Interval, Spread, interval, share_with_interval
from ..scoring.scorer import Scorer, stored_scorer
from ..scoring.tails import allow_for_tails
from ..settings.definition import Settings, as_json
from ..shipping.predicting import read_rows
from ..shipping.profiling import moved_columns
from ..tables.read import Table
from ..tables.target import Target
from .labelled_rows import LabelledRows, read_labelled
from .predictions import Predictions
from .promise import Promise, is_kept
from .review import REPORTED_LEVEL


@dataclass(frozen=True)
class Evaluated:
    summary: dict[str, Any]  # evaluation.json
    predictions: pd.DataFrame


def evaluate_table(model: Model, promise: Promise, table: Table, settings: Settings) -> Evaluated:
    """`settings` say how to read the table's cells."""
    rows = read_labelled(model, promise, read_rows(model, table, settings), settings)
    labels, truth = model.recipe["labels"], rows.truth
    predictions = model.raw(rows.inputs)
    scored = Predictions(
        [], predictions, Decision(**model.recipe["decision"]).answer(predictions, truth.classes), truth
    )
    scorer, of_the_metric = _scorer(model, promise, scored)
    score = _interval(scorer, scored)
    promised = Interval(**promise.scores[scorer.name]) if scorer.name in promise.scores else None
    trusts_own = rows.knows_its_units and truth.unit_count >= FEW // 2 and len(truth.y) >= FEW
    as_promised = promised and is_kept(scorer.metric, promised, score, _smaller_by(model, promise, rows), trusts_own)
    moved, of_the_columns = moved_columns(model, rows.inputs)
    findings = [*rows.findings, *of_the_metric, *of_the_columns]
    if promised and not as_promised:
        message = (
            f"On {len(truth.y):,} new rows {scorer.metric.title} is {number(score.estimate)}, which is clearly worse "
            f"than the {number(promised.estimate)} that was promised."
        )
        findings.append(Finding("promise_broken", message))

    columns = {"row": rows.positions, "id": None, "actual": truth.y if labels is None else labels[truth.y]}
    if id_column := rows.source.find(model.recipe["id"]):
        columns["id"] = as_keys(table.frame[id_column]).array.take(rows.positions)
    columns |= {"prediction": model.answers(predictions), **model.probability_columns(predictions)}
    coverage = None
    if (ranges := getattr(model, "ranges_", None)) and ranges.supports(REPORTED_LEVEL):
        low, high = ranges(predictions, columns_of(model.schema_, rows.inputs), REPORTED_LEVEL)
        coverage = {"level": REPORTED_LEVEL, **asdict(share_with_interval((low <= truth.y) & (truth.y <= high), truth))}
        columns |= {"low": low, "high": high}
    summary = {
        "name": promise.name,
        "target": promise.target,
        "metric": scorer.name,
        "title": scorer.metric.title,
        "rows": len(truth.y),
        **asdict(score),
        "promised": promised and asdict(promised),
        "promised_by": promised and promise.part,
        "as_promised": as_promised,
        "coverage": coverage,
        "moved": moved,
        "findings": [asdict(finding) for finding in gravest_first(findings)],
    }
    return Evaluated(as_json(summary), pd.DataFrame(columns))


def _scorer(model: Model, promise: Promise, scored: Predictions) -> tuple[Scorer, list[Finding]]:
    """The run's own if that can be measured here, and else the usual one."""
    truth = scored.truth
    target = Target(promise.target, truth.y, model.recipe["labels"], [])
    settings = promise.settings | ({"metric": own} if (own := getattr(model, "own_metric_", None)) else {})
    scorer, findings = stored_scorer(settings, target, truth.weights is not None)
    is_defined = np.isfinite(scored.score(scorer)) and (scorer.name != "recall" or truth.y.any())
    if is_defined:
        return scorer, findings
    message = f"{scorer.metric.title} is undefined on these rows, so they are scored by {scorer.usual.metric.title}."
    return scorer.usual, [Finding("metric_replaced", message)]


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
