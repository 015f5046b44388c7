"""What a run said of its model's error, and whether new rows bear that out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..scoring.intervals import Interval
from ..scoring.scorer import Scorer
from ..settings.definition import make_settings
from ..settings.naming import run_name

_BEYOND_ANY_PERIOD = 2.2  # chosen for few false alarms on random walks (benchmarks/after.py)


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
    periods: list[float]  # in time order, the run's metric in each outer fold and on the test rows

    @classmethod
    def of(cls, summary: Mapping[str, Any], settings: Mapping[str, Any]) -> Promise:
        """From a run's result.json and settings.yaml."""
        part = next((part for part in ("nested", "test") if summary[part]), None)
        group = summary["group"] or settings.get("group") or []
        # Where subjects share only the start of an identifier, its values do not tell them apart.
        identifiers = [name for name, kind in summary["columns"].items() if kind in ("identifier", "id")]
        is_found = any(finding["code"] == "group_found" for finding in summary["findings"])
        time = summary["time"] or settings.get("time") or None
        periods = [*(summary["outer_scores"] or []), summary["test"] and summary["test"]["estimate"]]
        return cls(
            name=run_name(make_settings(settings)),
            target=summary["target"],
            metric=summary["metric"],
            settings={name: settings[name] for name in ("metric", "costs") if name in settings},
            weight=settings.get("weight"),
            group=[group] if isinstance(group, str) else [name for name in group if name not in identifiers],
            has_subjects=bool(group) or is_found,
            time=time,
            part=part,
            rows=summary["nested_rows"] or summary["rows"]["test" if part == "test" else "development"],
            scores={
                name: {end: both[part][end] for end in ("estimate", "low", "high")}
                for name, both in summary["metrics"].items()
                if part and both[part]
            },
            periods=[score for score in periods if score is not None] if time and summary["outer_scores"] else [],
        )

    def worst_within_chance(self, scorer: Scorer, new: Interval | None, smaller_by: float) -> float:
        """The worst score that keeps the promise, on a sample that is `smaller_by` times smaller than the run's.

        Chance has two independent parts, so their squares add: how far the promise may be off, and how far the sample
        may be. The second is what the run's own interval implies for a sample of this size, as one wild prediction
        would inflate the sample's own. Where that one is given as `new` and is narrower, it is used.
        """
        _, expected, worst = sorted(map(scorer.loss, self.scores[scorer.name].values()))
        if self.periods and scorer.name == self.metric:
            # A forecast's interval allows for years of growth, and would excuse a month that is off by all its size.
            worst_period = max(expected, *map(scorer.loss, self.periods))
            worst = min(worst, _BEYOND_ANY_PERIOD**scorer.power * worst_period)
        of_promise = worst - expected
        of_sample = of_promise * smaller_by**0.5
        if new:
            of_sample = min(of_sample, scorer.loss(new.estimate) - min(scorer.loss(new.low), scorer.loss(new.high)))
        return float(scorer.score(expected + np.hypot(of_promise, of_sample)))
