"""Draws what reviews the choice: the learning curves and the leaderboard."""

import pandas as pd
from matplotlib.ticker import NullLocator

from ..core.words import AVERAGE
from ..scoring.metrics import Scale
from .canvas import BLUE, GREY, ORANGE, RED, Sheet, fit_rows, legend_below, literal, panel, plain_ticks


def draw_learning(figure: Sheet, table: pd.DataFrame, metric: Scale) -> None:
    is_forecast = table["low"].notna() if "low" in table else pd.Series(False, table.index)
    curves = [rows for _, rows in table[~is_forecast].groupby("family", sort=False)]
    note = (
        "How the score changes with more rows. Solid lines are validation scores, with one standard error, "
        "and dashed lines are training scores."
    )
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
        labels.append("expected with twice the rows")
        sizes.append(ahead.rows)
    axes.set_xscale("log")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xticks(sizes, [f"{size:,}" if size < 10_000 else f"{size / 1000:,.0f}k" for size in sizes])
    axes.grid(axis="y", linewidth=0.4, alpha=0.5)
    legend_below(figure, handles, labels)


def draw_leaderboard(figure: Sheet, table: pd.DataFrame, metric: Scale) -> None:
    note = (
        "How much worse each family does alone than the whole search, on the same rows, with a 95% interval. "
        "Orange ones are as good as it, as far as these rows can tell."
    )
    axes = panel(figure, "Leaderboard", note, f"worse by, in {metric.title}", "")
    fit_rows(figure, len(table))
    plain_ticks(axes.xaxis, 4)
    for place, row in table.iterrows():
        colour = ORANGE if row["tie"] else BLUE
        axes.errorbar(row["behind"], -place, xerr=row["margin"], fmt="o", capsize=3, color=colour)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(-table.index, [literal(family, 16) for family in table["family"]])
    axes.set_ylim(0.4 - len(table), 0.6)
