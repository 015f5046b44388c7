"""Draws what drives the model: the columns that matter, and how each acts."""

from typing import Any

import numpy as np
import pandas as pd

from ..scoring.metrics import Scale
from .canvas import BLUE, PALETTE, Sheet, fit_rows, heading, legend_below, literal, panel, plain_ticks, wrapped

_COLUMNS_SHOWN = 15  # as many as stay legible


def draw_importance(figure: Sheet, table: pd.DataFrame, metric: Scale) -> None:
    note = "How much worse the chosen model scores when one column is shuffled among held-out development rows"
    note += ", with a 95% interval." if "margin" in table else "."
    axes = panel(figure, "The columns that matter", note, f"worsening in {metric.title}", "")
    top = table.head(_COLUMNS_SHOWN)
    fit_rows(figure, len(top))
    plain_ticks(axes.xaxis, 3)
    bars = {"xerr": top.get("margin"), "error_kw": {"linewidth": 0.9, "capsize": 2}}
    axes.barh(-top.index, top["added_loss"], color=BLUE, height=0.65, **bars)
    axes.set_yticks(-top.index, [literal(name, 22) for name in top["column"]])
    axes.set_ylim(0.4 - max(len(top), 3), 0.6)


def draw_dependence(figure: Sheet, table: pd.DataFrame, metric: Scale, predicted: str) -> None:
    columns, has_classes = list(table.groupby("column", sort=False)), "class" in table
    note = f"The mean predicted {predicted} when one column is set to each value, and the others stay as they are."
    note += "" if has_classes else " The band shows how that effect differs among four rows in five."
    rows, across = (2, 2) if len(columns) > 2 else (1, len(columns))
    figure.set_figheight(4.8 if rows > 1 else 3)
    heading(figure, "How the leading columns act", note + " It is no proof of a cause.")
    every_axes = figure.subplots(rows, across, sharey=True, squeeze=False).ravel()
    for axes, (name, curves) in zip(every_axes, columns):
        by_class = curves.groupby("class", sort=False) if has_classes else [("", curves)]
        lines = [_draw_curve(axes, curve, colour, not has_classes) for (_, curve), colour in zip(by_class, PALETTE)]
        axes.set_xlabel(wrapped(str(name), 22))
        plain_ticks(axes.yaxis, 4)
    for unused in every_axes[len(columns) :]:
        unused.remove()
    if has_classes:
        labels = [literal(label, 16) for label in table["class"].unique()]
        legend_below(figure, lines, labels)


def _draw_curve(axes: Any, curve: pd.DataFrame, colour: str, with_band: bool) -> Any:
    if "value" in curve and curve["value"].notna().all():
        if with_band:
            axes.fill_between(curve["value"], curve["low"], curve["high"], color=colour, alpha=0.18, linewidth=0)
        plain_ticks(axes.xaxis, 3)
        return axes.plot(curve["value"], curve["mean"], color=colour)[0]
    places, names = np.arange(len(curve)), [literal(level, 10) for level in curve["level"]]
    if with_band:
        axes.vlines(places, curve["low"], curve["high"], color=colour, alpha=0.25, linewidth=7)
    is_crowded = len(names) * max(map(len, names)) > 18
    axes.set_xticks(places, names, **({"rotation": 90} if is_crowded else {}))
    axes.set_xlim(-0.6, len(names) - 0.4)
    return axes.plot(places, curve["mean"], "o", color=colour, markersize=4)[0]
