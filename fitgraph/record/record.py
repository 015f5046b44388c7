"""A finished run as plain data: no live search, and no copy of the table.

The report, MLflow and `load` read nothing else, so a loaded run shows what a fresh one does.
"""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pandas as pd

from ..core.findings import Finding, gravest_first
from ..scoring.metrics import Scale


@dataclass(frozen=True)
class TrialRecord:
    """One candidate in one study. A study's average is one too, with no number and no training score."""

    study: int | str  # an outer fold's number, or "final"
    family: str
    number: int | None
    params: dict[str, Any] = field(default_factory=dict)
    path: dict[str, list[Any]] = field(default_factory=dict)  # each setting's value at every point that was read
    train: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    best: int = 0  # the best point
    seconds: float = 0.0
    error: str | None = None
    screening: list[float] = field(default_factory=list)  # a pruned trial's scores on one split; it has no others
    sampled: bool = False  # the sampler chose it; the others were enqueued
    axes: dict[str, dict[str, Any]] = field(default_factory=dict)  # what the sampler chose from

    @property
    def study_name(self) -> str:
        return self.study if isinstance(self.study, str) else f"fold{self.study}"

    def at(self, point: int) -> dict[str, Any]:
        return self.params | {name: values[point] for name, values in self.path.items()}


@dataclass(frozen=True)
class Chart:
    """What one figure shows. `kind` says which function draws it, and `details` are that function's keywords."""

    kind: str
    table: pd.DataFrame
    details: dict[str, Any] = field(default_factory=dict)  # JSON values
    family: str | None = None  # set for a fitting graph


@dataclass(frozen=True)
class HeldOut:
    """Tells one set of test rows from another, so that the looks at it can be counted."""

    digest: str
    start: float  # of their period; 0 without a time
    end: float


@dataclass(frozen=True)
class Record:
    summary: dict[str, Any]  # result.json
    settings: dict[str, Any]  # settings.yaml
    trials: list[TrialRecord]
    predictions: pd.DataFrame
    charts: dict[str, Chart]  # by figure name
    methods: str
    held_out: HeldOut | None
    # For each development `row`, its `weight` and its `unit`, where there are any. An earlier release kept neither.
    sampling: pd.DataFrame | None = None
    finished: str | None = None  # the date and time, in ISO form; an earlier release did not keep it

    @property
    def metric(self) -> Scale:
        return Scale(**self.summary["metric_scale"])

    @property
    def findings(self) -> list[Finding]:
        return [Finding(**finding) for finding in self.summary["findings"]]

    def with_run(self, run_id: str, looks: int, wear: list[Finding]) -> Record:
        """As logged in this MLflow run. `wear` is what so many looks at the test rows imply."""
        own = [finding for finding in self.findings if finding.code != "test_worn"]
        test = self.summary["test"] and self.summary["test"] | {"looks": looks}
        findings = [asdict(finding) for finding in gravest_first(own + wear)]
        changes = {"run_id": run_id, "test": test, "findings": findings, "champion": None}
        return replace(self, summary=self.summary | changes)

    def with_champion_check(self, evaluation: dict[str, Any] | None) -> Record:
        """How the champion did on the rows that are new to it."""
        return replace(self, summary=self.summary | {"champion_check": evaluation})

    def with_champion(self, decision: dict[str, Any]) -> Record:
        return replace(self, summary=self.summary | {"champion": decision})
