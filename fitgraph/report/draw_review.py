"""Draws what reviews the choice: learning curves, leaderboard, errors, and the columns that matter."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ..core.arrays import spaced
from ..core.words import AVERAGE
from ..scoring.metrics import Metric
from .canvas import BLUE, GREY, ORANGE, RED, legend_below, literal, panel

# As many as stay legible.
_CLASSES_NAMED, _CLASSES_COUNTED, _COLUMNS_SHOWN = 20, 12, 15


def draw_learning(figure: Figure, table: pd.DataFrame, metric: Metric) -> None:
    is_forecast = table["low"].notna() if "low" in table else pd.Series(False, table.index)
    curves = [rows for _, rows in table[~is_forecast].groupby("family", sort=False)]
    note = "Solid: validation, ± 1 standard error. Dashed: training. The forecast is for the whole procedure."
    if table["family"][0] == AVERAGE:
        note += " An average's training score is its members' mean."
    axes = panel(figure, "Learning curves", note, "training rows", metric.title)
    handles, labels, sizes = [], [], curves[0]["rows"].tolist()
    for curve, colour in zip(curves, (ORANGE, BLUE)):
        middle, error = curve["validation"], curve["standard_error"]
        axes.fill_between(curve["rows"], middle - error, middle + error, color=colour, alpha=0.18, linewidth=0)
        handles += axes.plot(curve["rows"], middle, "o-", color=colour, markersize=3.5)
        labels.append(literal(curve["family"].iloc[0], 30))
        axes.plot(curve["rows"], curve["train"], "--", color=colour, linewidth=1)
    for ahead in table[is_forecast].itertuples():
        reach = [[ahead.validation - ahead.low], [ahead.high - ahead.validation]]
        handles.append(axes.errorbar(ahead.rows, ahead.validation, reach, fmt="D", color=RED, capsize=4, markersize=5))
        labels.append("forecast at twice the data")
        sizes.append(ahead.rows)
    axes.set_xscale("log")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.grid(axis="y", linewidth=0.4, alpha=0.5)
    legend_below(axes, handles, labels)


def draw_leaderboard(figure: Figure, table: pd.DataFrame, metric: Metric) -> None:
    note = (
        "Each family against the whole procedure on the same rows, with a 95% interval. "
        "Orange is a tie: the interval holds 0, and the difference is under a quarter of the loss."
    )
    axes = panel(figure, "Leaderboard", note, f"behind the procedure, in {metric.title}", "", left=0.2)
    for place, row in table.iterrows():
        colour = ORANGE if row["tie"] else BLUE
        axes.errorbar(row["behind"], -place, xerr=row["margin"], fmt="o", capsize=3, color=colour)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(-table.index, [literal(family, 16) for family in table["family"]])
    axes.set_ylim(0.4 - len(table), 0.6)


def draw_residuals(figure: Figure, table: pd.DataFrame, metric: Metric, target: str) -> None:
    note = f"{len(table):,} development rows, each predicted by a model that did not train on it."
    axes = panel(figure, "Residuals", note, f"predicted {target}", "actual − predicted", left=0.15)
    size = 4.5 if len(table) < 400 else 2.5
    axes.plot(table["prediction"], table["residual"], "o", color=BLUE, markersize=size, alpha=0.5, markeredgewidth=0)
    axes.axhline(0, color="black", linewidth=0.8)


def draw_confusion(figure: Figure, table: pd.DataFrame, metric: Metric) -> None:
    labels, counts = table["actual"].to_numpy(), table.drop(columns="actual").to_numpy()
    note = "Development rows, each predicted by a model that did not train on it. Colour is the share of a row."
    axes = panel(figure, "Confusion matrix", note, "predicted", "actual", left=0.24, bottom=0.2)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, rasterized=len(labels) > 30)
    shown = spaced(len(labels), _CLASSES_NAMED)
    names = [literal(label, 14) for label in labels[shown]]
    axes.set_xticks(shown + 0.5, names, rotation=30 if sum(map(len, names)) > 40 else 0)
    axes.set_yticks(shown + 0.5, names)
    axes.invert_yaxis()
    for row, column in np.argwhere(counts) if len(labels) <= _CLASSES_COUNTED else []:
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column + 0.5, row + 0.5, f"{counts[row, column]:,}", ha="center", va="center", color=colour)


def draw_calibration(figure: Figure, table: pd.DataFrame, metric: Metric) -> None:
    note = "Development rows in ten bins, ± 1 standard error. On the diagonal, a probability means what it says."
    axes = panel(figure, "Calibration", note, "predicted probability", "share that came true")
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")
    error = np.sqrt(table["probability"] * (1 - table["probability"]) / table["cases"])
    axes.errorbar(table["probability"], table["observed"], error, fmt="o-", color=BLUE, markersize=4, capsize=2)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.04, 1.04))


def draw_importance(figure: Figure, table: pd.DataFrame, metric: Metric) -> None:
    note = "How much worse the chosen model scores when one column is shuffled among held-out development rows."
    axes = panel(figure, "The columns that matter", note, f"worsening in {metric.title}", "", left=0.3)
    top = table.head(_COLUMNS_SHOWN)
    axes.barh(-top.index, top["added_loss"], color=BLUE, height=0.65)
    axes.set_yticks(-top.index, [literal(name, 24) for name in top["column"]])
    axes.set_ylim(0.4 - max(len(top), 5), 0.6)
