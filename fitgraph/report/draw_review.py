"""Draws what reviews the choice: the learning curves and the leaderboard."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ..core.words import AVERAGE
from ..scoring.metrics import Scale
from .canvas import BLUE, GREY, ORANGE, RED, legend_below, literal, panel


def draw_learning(figure: Figure, table: pd.DataFrame, metric: Scale) -> None:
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


def draw_leaderboard(figure: Figure, table: pd.DataFrame, metric: Scale) -> None:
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
