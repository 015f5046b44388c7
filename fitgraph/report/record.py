"""result.json. docs/results.md describes each key."""

import platform
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from math import isfinite
from typing import TYPE_CHECKING, Any

from ..diagnosis.verdict import Diagnosis
from ..estimate import Assessment
from ..findings import gravest_first
from ..search.choice import Choice
from ..settings import plain

if TYPE_CHECKING:
    from ..result import Result

FORMAT = 1


@cache
def versions() -> dict[str, str]:
    names = ("fitgraph", "scikit-learn", "lightgbm", "optuna", "numpy", "pandas")
    return {"python": platform.python_version(), **{name: version(name) for name in names}}


def record_of(result: "Result") -> dict[str, Any]:
    plan, searched, estimate, test = result.plan, result.searched, result.estimate, result.test
    scorer, labels, final = plan.problem.scorer, plan.data.target.labels, searched.final
    nested = estimate.validated if estimate.is_nested else None
    parts = {"nested": nested, "test": test}

    def score(part: Assessment | None, metric: str) -> dict[str, float] | None:
        return asdict(part.intervals[metric]) if part and metric in part.intervals else None

    headline, tested = score(nested, scorer.name), score(test, scorer.name)
    findings = gravest_first([*plan.findings, *searched.findings, *result.diagnosis.findings, *result.history])
    record = {
        "format": FORMAT,
        "task": plan.data.target.task,
        "target": plan.data.target.name,
        "classes": None if labels is None else sorted(labels.tolist()),
        "positive": labels.tolist()[1] if labels is not None and len(labels) == 2 else None,
        "metric": scorer.name,
        "run_id": result.run_id,
        "rows": {"development": len(plan.development), "test": len(plan.test)},
        "question": _question(result),
        "refit": "all" if plan.refits_all else "development",
        "selected": _choice(final.choice),
        "best_single": _choice(final.best_single),
        "inner_best": min(final.choice.score, *(t.score for t in final.search.trials if not t.error), key=scorer.loss),
        "nested": headline,
        "test": tested and tested | {"looks": result.looks},
        "baseline": {name: part and part.baseline for name, part in parts.items()},
        "last_value": {name: part and part.last_value for name, part in parts.items()},
        "metrics": {other.name: {n: score(part, other.name) for n, part in parts.items()} for other in scorer.suited()},
        "leaderboard": [
            {
                "family": standing.family,
                "nested": standing.score,
                "behind": standing.behind.size,
                "margin": standing.behind.margin,
                "tie": abs(standing.behind.size) <= standing.behind.margin,
                "chosen": standing.chosen,
            }
            for standing in estimate.leaderboard
        ],
        "outer_choices": [_choice(outcome.choice) for outcome in searched.outer],
        "columns_kept": estimate.columns_used,
        "trials": sum(len(outcome.search.trials) for outcome in searched.outcomes),
        "diagnosis": _diagnosis(result.diagnosis),
        "findings": [asdict(finding) for finding in findings],
        "columns": plan.data.kinds,
        "champion": result.champion,
        "fingerprint": plan.data.fingerprint,
        "versions": versions(),
    }
    record["optimism"] = headline and scorer.loss(headline["estimate"]) - scorer.loss(record["inner_best"])
    return dict(_finite(plain(record)))


def _choice(choice: Choice) -> dict[str, Any]:
    members = [{"family": pick.family, "params": pick.params, "share": pick.share} for pick in choice.picks]
    described = {"params": members[0]["params"]} if len(members) == 1 else {"params": {}, "members": members}
    rule = {name: value for name in ("threshold", "shift") if (value := getattr(choice.decision, name)) is not None}
    return {"family": choice.family, **described, **rule}


def _diagnosis(diagnosis: Diagnosis) -> dict[str, Any] | None:
    if diagnosis.verdict is None:
        return None
    return {
        "verdict": diagnosis.verdict,
        "evidence": diagnosis.evidence,
        "advice": [asdict(advice) for advice in diagnosis.advice],
        "will_not_help": [{"code": advice.code, "message": advice.message} for advice in diagnosis.will_not_help],
        "forecast": diagnosis.forecast and {"rows": diagnosis.forecast.rows, **asdict(diagnosis.forecast.score)},
        "importance": diagnosis.importance,
    }


def _question(result: "Result") -> str:
    settings = result.plan.settings
    rows = "rows" if not settings.time else "later rows" + (f", at least {settings.gap} ahead," if settings.gap else "")
    if settings.group:
        return f"{rows} from unseen values of {settings.group}"
    return f"{rows} from the same sources" if settings.time else "new rows like these"


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value
