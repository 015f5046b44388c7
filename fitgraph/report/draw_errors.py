"""Draws the model's errors: overall, at each cut-off, over time and by slice."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from ..assessment.slices import MOST_SLICES_IN_ORDER
from ..assessment.unevenness import LEAST_ROWS
from ..core.arrays import spaced
from ..core.words import number
from ..scoring.metrics import Scale
from .canvas import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    Sheet,
    fit_rows,
    heading,
    legend_below,
    literal,
    panel,
    plain_ticks,
    wrapped,
)

# As many as stay legible.
_CLASSES_NAMED, _CLASSES_COUNTED = 12, 8
# Each view's title, and the columns on its two axes.
_VIEWS = {
    "roc": ("ROC curve", "false_positive_rate", "recall"),
    "precision_recall": ("Precision and recall", "recall", "precision"),
    "gains": ("Gains", "flagged", "recall"),
}
_RATES = {
    "false_positive_rate": "share of the negative rows that are flagged",
    "recall": "recall: share of the positive rows found",
    "precision": "precision: share of the flags that are right",
    "flagged": "share of all rows that are flagged",
}


def draw_residuals(figure: Sheet, table: pd.DataFrame, metric: Scale, target: str) -> None:
    note = f"{len(table):,} development rows, each predicted by a model that did not train on it."
    axes = panel(figure, "Residuals", note, f"predicted {target}", "actual − predicted")
    size = 4.5 if len(table) < 400 else 2.5
    axes.plot(table["prediction"], table["residual"], "o", color=BLUE, markersize=size, alpha=0.5, markeredgewidth=0)
    axes.axhline(0, color="black", linewidth=0.8)


def draw_confusion(
    figure: Sheet, table: pd.DataFrame, metric: Scale, threshold: float | None = None, by_fold: bool = False
) -> None:
    labels, counts = table["actual"].to_numpy(), table.drop(columns="actual").to_numpy()
    note = "Development rows, counted by actual and predicted class. A darker cell holds more of its actual class."
    note += "" if threshold is None else f" {_cut_off_text(threshold, by_fold)}"
    axes = panel(figure, "Confusion matrix", note, "predicted", "actual")
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, rasterized=len(labels) > 30)
    shown = spaced(len(labels), _CLASSES_NAMED)
    names = [literal(label, 12) for label in labels[shown]]
    is_crowded = len(names) * (1 + max(map(len, names))) > 34
    figure.set_figheight(4.4 if is_crowded else 3.3 if len(labels) > 2 else 2.6)
    axes.set_xticks(shown + 0.5, names, rotation=90 if is_crowded else 0)
    axes.set_yticks(shown + 0.5, names)
    axes.invert_yaxis()
    are_counted = len(labels) <= _CLASSES_COUNTED and len(labels) * len(f"{counts.max():,}") <= 32
    for row, column in np.argwhere(counts) if are_counted else []:
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column + 0.5, row + 0.5, f"{counts[row, column]:,}", ha="center", va="center", color=colour)


def draw_calibration(figure: Sheet, table: pd.DataFrame, metric: Scale) -> None:
    note = (
        "Development rows in ten bins, each with one standard error. On the diagonal, a probability means what it says."
    )
    axes = panel(figure, "Calibration", note, "predicted probability", "share that came true")
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")
    error = np.sqrt(table["probability"] * (1 - table["probability"]) / table["cases"])
    axes.errorbar(table["probability"], table["observed"], error, fmt="o-", color=BLUE, markersize=4, capsize=2)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.04, 1.04))


def _cut_off_text(threshold: float, by_fold: bool) -> str:
    if by_fold:
        return (
            f"Each fold chose its own cut-off; the model that ships flags a probability above {number(threshold, 3)}."
        )
    return f"A row is flagged where its probability is above {number(threshold, 3)}."


def draw_cut_offs(
    figure: Sheet,
    table: pd.DataFrame,
    metric: Scale,
    view: str,
    working: dict[str, float],
    positive_share: float,
    threshold: float,
    by_fold: bool,
) -> None:
    title, x, y = _VIEWS[view]
    note = f"Development rows, at every cut-off. {_cut_off_text(threshold, by_fold)}"
    axes = panel(figure, title, note, _RATES[x], _RATES[y].partition(":")[0])
    axes.plot(table[x], table[y], color=BLUE, label="the model")
    blind = [positive_share] * 2 if y == "precision" else [0, 1]
    axes.plot([0, 1], blind, color=GREY, linewidth=0.8, linestyle=":", label="picking at random")
    if y in working:
        axes.plot(working[x], working[y], "o", color=ORANGE, markersize=7, label="the cut-off in use")
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.03, 1.03))
    legend_below(figure)


def draw_forecast(
    figure: Sheet, table: pd.DataFrame, metric: Scale, time: str, predicted: str, is_averaged: bool
) -> None:
    note = "Each forecast comes from a model that was trained only on earlier rows."
    note += " Each point is the mean of the rows at about that time." if is_averaged else ""
    axes = panel(figure, "Actual and forecast", note, time, predicted)
    times = table["time"]
    if times.dtype.kind != "f":
        times = pd.to_datetime(times)
        locator = AutoDateLocator(minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
        labels = ConciseDateFormatter(locator, show_offset=times.dt.year.nunique() == 1)  # type: ignore[no-untyped-call]
        axes.xaxis.set(major_locator=locator, major_formatter=labels)
    axes.plot(times, table["actual"], color=BLUE, linewidth=1, label="actual")
    axes.plot(times, table["forecast"], color=ORANGE, linewidth=1.2, label="forecast")
    if len(tested := times[table["part"] == "test"]):
        axes.axvspan(tested.min(), tested.max(), color=GREY, alpha=0.12, linewidth=0, label="test rows")
    legend_below(figure)


def draw_slices(figure: Sheet, table: pd.DataFrame, metric: Scale, scale: dict[str, Any], overall: float) -> None:
    metric = Scale(**scale)  # which need not be the run's
    note = "Development rows, with 95% intervals and each slice's size. A dotted line marks the overall error."
    note += " Red slices stand out beyond chance." if table["stands_out"].notna().any() else " None stands out."
    if len(table) > MOST_SLICES_IN_ORDER:
        note += f" Of {len(table)} slices, these are the weakest that have enough rows to tell."
        is_large = table["rows"] >= min(LEAST_ROWS, table["rows"].max())
        table = table[is_large].head(MOST_SLICES_IN_ORDER).reset_index(drop=True)
    heading(figure, f"Errors by {table['column'][0]}", note)
    fit_rows(figure, len(table))
    titles = {"error": metric.title, "bias": "predicted − actual", "flagged": "share flagged"}
    shown = ["error", *[score for score in ("flagged", "bias") if score in table][:1]]
    every_axes = figure.subplots(1, len(shown), sharey=True, squeeze=False)[0]
    for axes, score in zip(every_axes, shown):
        colours = np.where(table["stands_out"].notna(), RED, BLUE)
        if f"{score}_low" in table:
            axes.hlines(-table.index, table[f"{score}_low"], table[f"{score}_high"], colors=colours, linewidth=1.2)
        axes.scatter(table[score], -table.index, 22, colours)
        if score != "flagged":
            axes.axvline(overall if score == "error" else 0, color=GREY, linewidth=0.8, linestyle=":")
        axes.set_xlabel(wrapped(titles[score], 14))
        plain_ticks(axes.xaxis, 4 // len(shown))
    labels = [f"{literal(label, 19)} ({rows:,})" for label, rows in zip(table["label"], table["rows"])]
    every_axes[0].set_yticks(-table.index, labels)
    every_axes[0].set_ylim(0.4 - len(table), 0.6)
