"""Draws the fitting graphs, the complexity x lambda map, and the search's progress."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..model.arrays import spaced
from ..scoring.scorer import Scorer
from .canvas import BLUE, GREY, ORANGE, PALETTE, RED, legend_below, literal, panel, plain_ticks
from .curves import Curve, Map
from .words import number, settings_text


def _held(held: dict[str, Any]) -> str:
    return f"Held at the family's best: {settings_text(held)}. " if held else ""


def draw_curve(figure: Figure, curve: Curve, scorer: Scorer) -> None:
    table, parameter = curve.table, curve.parameter
    direction = {"low": "   (more complex →)", "high": "   (simpler →)", None: ""}[parameter.simpler]
    note = f"{_held(curve.held)}Band: ± 1 standard error, from {curve.splits} split(s)."
    axes = panel(
        figure,
        f"{curve.family}: {scorer.metric.title} against {parameter.name}",
        note,
        parameter.name + direction,
        scorer.metric.title,
    )
    values = table["value"].to_numpy(dtype=float)
    x = _positions(values, parameter.log)
    shown = spaced(len(x) - 1, 6 if parameter.log else 15)
    shown = np.arange(len(x)) if len(x) <= 8 else np.arange(0, len(x), max(shown[1], -(-len(x) // len(shown))))
    if len(decades := np.flatnonzero(x % 1 == 0)) >= 3 and parameter.log and len(x) > 8:
        shown = np.union1d(decades[:: -(-len(decades) // 8)], np.flatnonzero(values == 0))
    axes.set_xticks(x[shown], [number(value) for value in values[shown].tolist()])

    style = {"marker": "o", "markersize": 3 if len(x) < 40 else 0}
    low, high = (table["validation"] + sign * table["standard_error"] for sign in (-1, 1))
    axes.fill_between(x, low, high, color=ORANGE, alpha=0.2, linewidth=0)
    axes.plot(x, table["train"], color=BLUE, label="training", **style)
    axes.plot(x, table["validation"], color=ORANGE, label="validation", **style)
    if curve.least_lambda is not None:
        for part, colour in (("train", BLUE), ("validation", ORANGE)):
            label = f"{'training' if part == 'train' else part}, lambda {number(curve.least_lambda)}"
            axes.plot(x, table[f"{part}_least_lambda"], color=colour, linestyle="--", linewidth=1.1, label=label)
    best = int(np.flatnonzero(values == curve.best)[0])
    axes.axvline(x[best], color=GREY, linewidth=0.7, linestyle=":")
    label = f"sweet spot: {number(curve.best)}"
    axes.plot(x[best], table["validation"][best], "*", color=RED, markersize=13, label=label, zorder=5)
    _clip_explosions(axes, table, scorer)
    axes.grid(axis="y", linewidth=0.4, alpha=0.5)
    legend_below(axes)


def _positions(values: np.ndarray, log: bool) -> np.ndarray:
    if not log or values.min() < 0 or not (values > 0).any():
        return values
    logs = np.log10(np.where(values > 0, values, values[values > 0].min()))
    return np.where(values > 0, logs, logs - max(1, np.ptp(logs) / 7))  # 0 stands a step to the left


def _clip_explosions(axes: Any, table: pd.DataFrame, scorer: Scorer) -> None:
    """An exploding polynomial may leave the frame, rather than flatten everything else."""
    losses = scorer.loss(table.filter(regex="^(train|validation)").to_numpy())
    ceiling = max(1.3 * np.nanmax(scorer.loss(table["train"])), 3 * np.nanmin(scorer.loss(table["validation"])))
    if np.nanmax(losses) > 1.5 * ceiling > 0:
        floor = np.nanmin(losses)
        axes.set_ylim(sorted(scorer.loss(np.array([floor - 0.05 * (ceiling - floor), ceiling]))))


def draw_map(figure: Figure, grid: Map, scorer: Scorer) -> None:
    table, setting = grid.table, str(grid.table.columns.name)
    note = f"{_held(grid.held)}The star is the sweet spot; white cells were not scored."
    axes = panel(figure, f"{grid.family}: {setting} × lambda", note, setting, "lambda")
    axes.set_position((0.16, 0.125, 0.665, 0.705))
    losses = scorer.loss(table.to_numpy(dtype=float))
    ends = sorted(scorer.loss(np.array([np.nanmin(losses), min(np.nanquantile(losses, 0.8), 3 * np.nanmin(losses))])))
    better_high = scorer.metric.higher_is_better
    mesh = axes.pcolormesh(
        table.to_numpy(dtype=float), cmap="viridis" if better_high else "viridis_r", vmin=ends[0], vmax=ends[1]
    )
    for axis, values in ((axes.xaxis, table.columns), (axes.yaxis, table.index)):
        shown = np.arange(0, len(values), -(-len(values) // 10))
        axis.set_ticks(shown + 0.5, [number(value) for value in values[shown].tolist()])
    best = table.columns.get_loc(grid.best[setting]) + 0.5, table.index.get_loc(grid.best["lambda"]) + 0.5
    axes.plot(*best, "*", color=RED, markersize=14, markeredgecolor="white")
    bar = figure.colorbar(mesh, figure.add_axes((0.84, 0.125, 0.022, 0.705)), extend="min" if better_high else "max")
    bar.set_label(f"validation {scorer.metric.title}")
    plain_ticks(bar.ax.yaxis)


def draw_progress(figure: Figure, table: pd.DataFrame, scorer: Scorer) -> None:
    note = "Dots are the final study's trials, each at the best point of its path. Lines are each study's best so far."
    axes = panel(figure, "The search's progress", note, "trial", f"validation {scorer.metric.title}")
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    for study, rows in table.groupby("study", sort=False):
        style = {"color": "black", "linewidth": 1.3} if study == "final" else {"color": "#bbbbbb", "linewidth": 0.8}
        axes.step(rows["trial"], rows["best_so_far"], where="post", **style)
    families = table[table["study"] == "final"].groupby("family", sort=False)
    dots = [
        axes.plot(rows["trial"], rows["validation"], "osD^"[index % 4], color=PALETTE[index % 8], markersize=4.5)[0]
        for index, (_, rows) in enumerate(families)
    ]
    _clip_explosions(axes, table.assign(train=table["best_so_far"]), scorer)
    legend_below(axes, dots, [literal(family, 14) for family, _ in families], columns=5)
