"""What result.json holds. docs/results.md describes each key."""

import platform
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from math import isfinite
from typing import Any

import pandas as pd

from ..assessment.baseline import BEST_CONSTANT, LAST_VALUE
from ..core.errors import listing
from ..core.findings import gravest_first
from ..core.formats import refuse_newer
from ..model.decision import EVEN_ODDS, RULE_PARTS
from ..scoring.metrics import METRICS
from ..scoring.scorer import Scorer
from ..settings.definition import as_json
from ..tables.spreadsheet import guard_findings
lazy from ..assessment.estimate import Assessment
lazy from ..assessment.review import REPORTED_LEVEL, Decisions
lazy from ..assessment.slices import slice_scorer
lazy from ..diagnosis.verdict import Diagnosis
lazy from ..model.estimator import Model
lazy from ..search.choice import Choice
lazy from .selection import Selection

FORMAT = 2
_LATER_KEYS = (
    "model_holds",
    "metric_scale",
    "decisions",
    "ranges",
    "slices",
    "worst_rows",
    "champion_check",
    "outer_scores",
    "nested_rows",
    "typical",
)


@cache
def versions() -> dict[str, str]:
    names = ("fitgraph", "scikit-learn", "lightgbm", "optuna", "numpy", "pandas")
    return {"python": platform.python_version(), **{name: version(name) for name in names}}


def summary_of(selection: Selection) -> dict[str, Any]:
    plan, searched, estimate, test = selection.plan, selection.searched, selection.estimate, selection.test
    scorer, labels, final = plan.problem.scorer, plan.data.target.labels, searched.final
    nested = estimate.validated if estimate.is_nested else None
    parts, review, suited = {"nested": nested, "test": test}, selection.review, scorer.suited(plan.data.y)

    def score(part: Assessment | None, metric: str) -> dict[str, float] | None:
        return asdict(part.intervals[metric]) if part and metric in part.intervals else None

    def baseline(title: str) -> dict[str, float | None]:
        found = {name: part and part.baselines.get(title) for name, part in parts.items()}
        return {name: one.score if one else None for name, one in found.items()}

    copied = [pd.Series(cells) for cells in (plan.data.ids, labels) if cells is not None]
    guarded = guard_findings(copied, "predictions.csv", "fitgraph predict writes them exactly to .parquet or .jsonl")
    headline, tested = score(nested, scorer.name), score(test, scorer.name)
    findings = gravest_first([*plan.findings, *searched.findings, *selection.diagnosis.findings, *guarded])
    record = {
        "format": FORMAT,
        "task": plan.data.target.task,
        "target": plan.data.target.name,
        "classes": None if labels is None else sorted(labels.tolist()),
        "positive": labels.tolist()[1] if labels is not None and len(labels) == 2 else None,
        "metric": scorer.name,
        "metric_scale": scorer.metric.scale,
        "run_id": None,
        "rows": {"development": len(plan.development), "test": len(plan.test)},
        "question": _question(selection),
        "group": plan.data.roles.single.get("group") or list(plan.data.roles.subjects) or None,
        "time": plan.data.roles.single.get("time"),
        "horizon": _horizon(selection),
        "refit": "all" if plan.refits_all else "development",
        "selected": _choice(final.choice),
        "best_single": _choice(final.best_single),
        "inner_best": min(final.choice.score, *(t.score for t in final.search.trials if t.is_scored), key=scorer.loss),
        "nested": headline,
        "nested_rows": nested and len(pd.unique(nested.scored.rows)),
        "test": tested and tested | {"looks": 1},
        "baseline": baseline(estimate.validated.baseline.title),
        "baseline_is": estimate.validated.baseline.title,
        "constant": baseline(BEST_CONSTANT),
        "last_value": baseline(LAST_VALUE),
        "beats_baseline": estimate.has_signal,
        "metrics": {other.name: {n: score(part, other.name) for n, part in parts.items()} for other in suited},
        "decisions": _decisions(selection),
        "ranges": review.coverage and {"level": REPORTED_LEVEL, **asdict(review.coverage)},
        "slices": _slices(selection),
        "worst_rows": plan.data.positions[review.worst_rows],
        "leaderboard": [
            {
                "family": standing.family,
                "nested": standing.score,
                "behind": standing.behind.size,
                "margin": standing.behind.margin,
                "tie": standing.is_tie,
                "trials": standing.trials,
                "chosen": standing.chosen,
            }
            for standing in estimate.leaderboard
        ],
        "outer_choices": [_choice(outcome.choice) for outcome in searched.outer],
        "outer_scores": nested.scored.fold_scores(scorer) if nested else [],
        "typical": _typical(nested or test),
        "columns_kept": estimate.columns_used,
        "trials": sum(len(outcome.search.trials) for outcome in searched.outcomes),
        "diagnosis": _diagnosis(selection.diagnosis),
        "findings": [asdict(finding) for finding in findings],
        "columns": plan.data.kinds,
        "inputs": plan.input_scales,
        "model_holds": _held_by(selection.models.shipped),
        "champion": None,
        "champion_check": None,
        "fingerprint": plan.data.fingerprint,
        "versions": versions(),
    }
    record["optimism"] = headline and scorer.loss(headline["estimate"]) - scorer.loss(record["inner_best"])
    return dict(_finite(as_json(record)))


def upgraded(record: Mapping[str, Any]) -> Mapping[str, Any]:
    """A stored record in today's format. What format 1 did not hold is None."""
    refuse_newer(record["format"], FORMAT, "The result")
    record = {**record, **{key: None for key in _LATER_KEYS if key not in record}}
    record["metric_scale"] = record["metric_scale"] or METRICS[record["metric"]].scale
    if record["format"] == FORMAT:
        return record
    # Format 1 kept a leak among the inputs.
    findings = [one | {"code": "leak_kept"} if one["code"] == "leak" else one for one in record["findings"]]
    return {
        **record,
        **dict.fromkeys(["group", "time", "horizon", "beats_baseline", "inputs"]),
        "format": FORMAT,
        "baseline_is": BEST_CONSTANT,
        "constant": record["baseline"],
        "leaderboard": [standing | {"trials": None} for standing in record["leaderboard"]],
        "findings": findings,
    }


def _typical(part: Assessment | None) -> dict[str, float] | None:
    """In terms that anyone knows: the mean absolute error, or else the accuracy, beside the baseline's."""
    if part is None:
        return None
    truth = part.scored.truth
    if truth.classes:
        return {"model": part.intervals["accuracy"].estimate, "baseline": truth.class_shares.max()}
    return {"model": part.intervals["mae"].estimate, "baseline": part.baseline.scored.score(Scorer("mae", 0))}


def _decisions(selection: Selection) -> dict[str, Any] | None:
    """For two classes."""
    if selection.plan.data.classes != 2:
        return None
    estimate, threshold = selection.estimate, selection.searched.final.choice.decision.threshold
    parts = {"nested": estimate.validated if estimate.is_nested else None, "test": selection.test}
    return {
        "threshold": EVEN_ODDS if threshold is None else threshold,
        "top": selection.plan.settings.top,
        **{name: part and asdict(Decisions.of(part.scored, part.intervals)) for name, part in parts.items()},
    }


def _slices(selection: Selection) -> dict[str, Any]:
    scorer = slice_scorer(selection.plan.problem.scorer)
    return {
        "metric": scorer.name,
        "overall": selection.estimate.validated.scored.score(scorer),
        "named": bool(selection.plan.data.slices),
        "slices": list(map(asdict, selection.review.slices)),
    }


def _held_by(model: Model) -> dict[str, Any]:
    """What of the table travels with the model, beyond summaries of its columns."""
    rows = [getattr(member.predictor, "rows_held", 0) for member in model.members_]
    return {
        "training_rows": max(rows),
        "levels_of": [column.name for column in model.schema_.columns if column.levels],
        "own_estimator": any(member["estimator"] is not None for member in model.recipe["members"]),
    }


def _choice(choice: Choice) -> dict[str, Any]:
    members = [{"family": pick.family, "params": pick.params, "share": pick.share} for pick in choice.picks]
    described = {"params": members[0]["params"]} if len(members) == 1 else {"params": {}, "members": members}
    rule = {name: value for name in RULE_PARTS if (value := getattr(choice.decision, name)) is not None}
    return {"family": choice.family, **described, **rule}


def _diagnosis(diagnosis: Diagnosis) -> dict[str, Any] | None:
    if diagnosis.verdict is None:
        return None
    drivers = diagnosis.drivers
    return {
        "verdict": diagnosis.verdict,
        "evidence": diagnosis.evidence,
        "advice": [asdict(advice) for advice in diagnosis.advice],
        "will_not_help": [{"code": advice.code, "message": advice.message} for advice in diagnosis.will_not_help],
        "forecast": diagnosis.forecast and {"rows": diagnosis.forecast.rows, **asdict(diagnosis.forecast.score)},
        "importance": {name: gain.size for name, gain in drivers.importance.items()},
        "importance_margin": {name: gain.margin for name, gain in drivers.importance.items()},
        "coefficients": drivers.coefficients.to_dict("records"),
    }


def _question(selection: Selection) -> str:
    roles, settings, gap = selection.plan.data.roles, selection.plan.settings, selection.plan.settings.gap
    rows = "later rows" + (f", at least {gap} ahead," if gap else "") if "time" in roles.single else "rows"
    if "group" in roles.single:
        return f"{rows} from unseen values of {roles.single['group']}"
    if roles.subjects:
        return f"{rows} from unseen subjects, told apart by {listing(roles.subjects, 4)}"
    if any(finding.code == "group_found" for finding in selection.plan.findings):
        return f"{rows} from unseen subjects"
    if "time" in roles.single:
        return f"{rows} from the same sources"
    same = [what for what, role in (("subjects", settings.group), ("period", settings.time)) if role is False]
    return f"more rows from the same {' and '.join(same)}" if same else "new rows like these"


def _horizon(selection: Selection) -> dict[str, Any] | None:
    """How long after its last training row a model was scored, in seconds or in the time column's units."""
    problem = selection.plan.problem
    if (timeline := problem.timeline) is None:
        return None

    def longest(part: Assessment | None) -> float | None:
        splits = part.scored.splits if part else []
        return max((timeline.times[s.scored].max() - timeline.times[s.train].max() for s in splits), default=None)

    return {
        "unit": "seconds" if problem.data.time_is_date else problem.data.roles.single["time"],
        "lead": problem.history.lead if problem.history else timeline.gap or None,
        "folds": longest(selection.estimate.validated),
        "test": longest(selection.test),
    }


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value
