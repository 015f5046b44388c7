"""The numbers of the figures that show the model in use: its errors, decisions, slices and drivers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..assessment.predictions import Predictions
from ..core.arrays import Array, one_hot, spaced
from ..scoring.cutoffs import Outcomes
from ..scoring.metrics import METRICS
from ..settings.definition import as_json
from .frames import slices_frame
from .record import Chart
from .selection import Selection

_RESIDUALS_SHOWN = 2000  # more would be one blot
_CALIBRATION_BINS = 10
_CUT_OFFS = 200
_TIMES_SHOWN = 400  # beyond these, neighbouring times are averaged


def charts_of_the_model(selection: Selection, summary: dict[str, Any]) -> Iterator[tuple[str, Chart]]:
    scored, target = selection.estimate.validated.scored, selection.plan.data.target
    if target.labels is None:
        yield "residuals", _residuals(scored, target.name)
    else:
        yield "confusion_matrix", _confusion(scored, target.labels, _cut_off(summary))
        yield "calibration", _calibration(scored)
    if target.classes == 2:
        yield from _cut_off_curves(scored, summary)
    if selection.plan.problem.timeline and target.classes <= 2:
        yield "forecast", _forecast(selection, _predicted(summary))
    slices = summary["slices"]
    for column, table in slices_frame(summary).groupby("column", sort=False):
        details = {"scale": METRICS[slices["metric"]].scale, "overall": slices["overall"]}
        yield f"slices_{column}", Chart("slices", table.reset_index(drop=True), details)
    drivers = selection.diagnosis.drivers
    if len(drivers.importance) > 1:
        rows = [(name, gain.size, gain.margin) for name, gain in drivers.importance.items()]
        yield "importance", Chart("importance", pd.DataFrame(rows, columns=["column", "added_loss", "margin"]))
    if len(drivers.dependence):
        yield "partial_dependence", Chart("dependence", drivers.dependence, {"predicted": _predicted(summary)})


def _predicted(summary: dict[str, Any]) -> str:
    if not summary["classes"]:
        return str(summary["target"])
    return f"probability of {summary['positive']}" if summary["decisions"] else "probability"


def _cut_off(summary: dict[str, Any]) -> dict[str, Any]:
    if not summary["decisions"]:
        return {}
    threshold = summary["decisions"]["threshold"]
    by_fold = any(choice.get("threshold", threshold) != threshold for choice in summary["outer_choices"])
    return {"threshold": threshold, "by_fold": by_fold}


def _cut_off_curves(scored: Predictions, summary: dict[str, Any]) -> Iterator[tuple[str, Chart]]:
    """Three views of one table, each with the point at which the model works."""
    truth, (negative, positive) = scored.truth, np.maximum(scored.truth.class_shares, 1e-300)
    quantiles = np.quantile(scored.predictions, np.linspace(0, 1, _CUT_OFFS + 1), method="lower")
    thresholds = np.append(-1.0, np.unique(quantiles))

    def rates(at: Outcomes) -> pd.DataFrame:
        flagged = at.flagged.round(12)
        table = {"flagged": flagged, "recall": at.found / positive, "false_positive_rate": at.false_alarms / negative}
        return pd.DataFrame(table | {"precision": at.found / np.where(flagged > 0, flagged, np.nan)}).clip(0, 1)

    table = rates(Outcomes.of(scored.predictions, truth, thresholds))
    table.insert(0, "threshold", thresholds.clip(0))
    working = rates(Outcomes.of(scored.answers.astype(float), truth, np.array([0.5]))).dropna(axis=1)
    details = {"working": working.iloc[0].to_dict(), "positive_share": float(positive), **_cut_off(summary)}
    for view in ("roc", "precision_recall", "gains"):
        yield view, Chart("cut_offs", table, {"view": view, **details})


def _forecast(selection: Selection, predicted: str) -> Chart:
    """The mean of each time's rows."""
    data, tables = selection.plan.data, []
    assert data.times is not None
    for part, assessment in (("development", selection.estimate.validated), ("test", selection.test)):
        if assessment:
            scored = assessment.scored
            said = scored.predictions if data.classes else scored.answers
            columns = {"time": data.times[scored.rows], "actual": scored.truth.y, "forecast": said}
            tables.append(pd.DataFrame({"part": part, **columns, "weight": scored.truth.shares}))
    table = pd.concat(tables, ignore_index=True)
    times, place = np.unique(table["time"], return_inverse=True)
    step = place // -(-len(times) // _TIMES_SHOWN)
    weighted = table[["time", "actual", "forecast"]].mul(table["weight"], axis=0).assign(weight=table["weight"])
    sums = weighted.groupby([table["part"], step]).sum()
    means = sums.drop(columns="weight").div(sums["weight"], axis=0).reset_index("part").reset_index(drop=True)
    if data.time_is_date:
        means["time"] = pd.to_datetime(means["time"].round(), unit="s").astype("str")
    details = {"time": data.roles.single["time"], "predicted": predicted, "is_averaged": len(means) < len(table)}
    return Chart("forecast", means, details)


def _residuals(scored: Predictions, target: str) -> Chart:
    rows = spaced(len(scored.answers), _RESIDUALS_SHOWN)
    predicted = scored.answers[rows]
    table = pd.DataFrame({"prediction": predicted, "residual": scored.truth.y[rows] - predicted})
    return Chart("residuals", table, {"target": target})


def _confusion(scored: Predictions, labels: Array, cut_off: dict[str, Any]) -> Chart:
    cells = scored.truth.y * len(labels) + scored.answers.astype(int)
    rows = len(np.unique(scored.rows))  # once each, however many repeats
    weighted = np.bincount(cells, scored.truth.shares * rows, len(labels) ** 2)
    counts = np.rint(weighted).astype(int).reshape(len(labels), -1)
    table = pd.DataFrame(counts, columns=[f"predicted {label}" for label in labels])
    table.insert(0, "actual", as_json(labels))
    return Chart("confusion", table, cut_off)


def _calibration(scored: Predictions) -> Chart:
    said, truth = scored.predictions.ravel(), scored.truth
    happened = one_hot(truth.y, truth.classes).ravel() if truth.classes > 2 else truth.y
    shares = truth.shares.repeat(len(said) // len(truth.y))
    bins = np.minimum(said * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    is_filled = np.bincount(bins) > 0

    def total(values: Array) -> Array:
        return np.bincount(bins, values * shares)[is_filled]

    weight, repeats = total(np.ones(1)), 1 + max(split.repeat for split in scored.splits)
    effective_cases = weight**2 / total(shares) / repeats
    columns = {"probability": total(said) / weight, "observed": total(happened) / weight, "cases": effective_cases}
    return Chart("calibration", pd.DataFrame(columns))
