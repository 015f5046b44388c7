"""What a run said of its model's error, and whether new rows bear that out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..scoring.intervals import Interval
from ..scoring.metrics import Scale
from ..settings.definition import make_settings
from ..settings.naming import run_name


@dataclass(frozen=True)
class Promise:
    """Plain data, which a model carries as a dict."""

    name: str  # of the run's MLflow experiment
    target: str
    metric: str
    settings: dict[str, Any]  # those that define the metric, as they are stored
    weight: str | None
    group: list[str]  # the columns that tell the subjects apart
    has_subjects: bool  # also where no column does
    time: str | None
    part: str | None  # nested, or else test
    rows: int  # that the scores rest on
    scores: dict[str, dict[str, float]]  # each metric's interval

    @classmethod
    def of(cls, summary: Mapping[str, Any], settings: Mapping[str, Any]) -> Promise:
        """From a run's result.json and settings.yaml."""
        part = next((part for part in ("nested", "test") if summary[part]), None)
        group = summary["group"] or settings.get("group") or []
        # Where subjects share only the start of an identifier, its values do not tell them apart.
        identifiers = [name for name, kind in summary["columns"].items() if kind in ("identifier", "id")]
        is_found = any(finding["code"] == "group_found" for finding in summary["findings"])
        return cls(
            name=run_name(make_settings(settings)),
            target=summary["target"],
            metric=summary["metric"],
            settings={name: settings[name] for name in ("metric", "costs") if name in settings},
            weight=settings.get("weight"),
            group=[group] if isinstance(group, str) else [name for name in group if name not in identifiers],
            has_subjects=bool(group) or is_found,
            time=summary["time"] or settings.get("time") or None,
            part=part,
            rows=summary["nested_rows"] or summary["rows"]["test" if part == "test" else "development"],
            scores={
                name: {end: both[part][end] for end in ("estimate", "low", "high")}
                for name, both in summary["metrics"].items()
                if part and both[part]
            },
        )


def is_kept(metric: Scale, promised: Interval, new: Interval, smaller_by: float, trusts_new: bool) -> bool:
    """Whether the new score is within chance of the promise, on a sample that is `smaller_by` times smaller.

    Chance has two independent parts, so their squares add: how far the promise may be off, and how far the new
    sample may be. The second is what the run's own interval implies for a sample of this size, as one wild prediction
    would inflate the new one. Where `trusts_new` and the new interval is narrower, it is that.
    """

    def losses(score: Interval) -> Any:
        return np.sort(metric.loss(np.array([score.low, score.estimate, score.high])))

    (_, expected, worst_expected), (best_seen, seen, _) = losses(promised), losses(new)
    of_promise = worst_expected - expected
    of_sample = of_promise * smaller_by**0.5
    if trusts_new:
        of_sample = min(of_sample, seen - best_seen)
    return bool(seen - expected <= np.hypot(of_promise, of_sample) + 1e-12 * abs(seen))
