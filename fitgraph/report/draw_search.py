"""Draws the fitting graphs, the complexity x lambda map, and the search's progress."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..core.arrays import spaced
from ..core.words import number, settings_text
from ..diagnosis.curves import Curve, Map, Origin
from ..scoring.scorer import Scorer
from .canvas import BLUE, GREY, ORANGE, PALETTE, RED, legend_below, literal, panel, plain_ticks


def _held(held: dict[str, Any]) -> str:
    return f"Held at the family's best: {settings_text(held)}." if held else ""


def _lowest(losses: np.ndarray, chosen: int) -> int:
    """The flat position of the least loss; of equal ones, the chosen."""
    return chosen if losses.flat[chosen] <= np.nanmin(losses) else int(np.nanargmin(losses))


def _why_it_differs(origin: Origin, chose_the_star: bool) -> str:
    """Why the graph's level, or its lowest point, is not the search's."""
    if origin.splits < origin.search_splits:
        choice = "its choice" if chose_the_star else "the ring, which it chose,"
        return (
            f"To save time this is fitted on {origin.splits} of the search's {origin.search_splits} splits; "
            f"on all of them {choice} scores {number(origin.score)}. "
        )
    if chose_the_star:
        return ""
    if origin.rule == "one_se":
        return "The ring is the choice: the simplest tried within one standard error. "
    return "The ring is the choice: the star was fitted only for this graph, after the search. "


def _mark(axes: Any, lowest: tuple[Any, Any], chosen: tuple[Any, Any], labels: tuple[str, str]) -> None:
    axes.plot(*lowest, "*", color=RED, markersize=14, markeredgecolor="white", label=labels[0], zorder=5)
    if chosen != lowest:
        axes.plot(*chosen, "o", color="black", fillstyle="none", markersize=10, label=labels[1], zorder=5)


def draw_curve(figure: Figure, curve: Curve, scorer: Scorer) -> None:
    table, parameter = curve.table, curve.parameter
    direction = {"low": "   (more complex →)", "high": "   (simpler →)", None: ""}[parameter.simpler]
    values, losses = table["value"].to_numpy(dtype=float), scorer.loss(table["validation"].to_numpy())
    chosen = int(np.flatnonzero(values == curve.chosen)[0])
    lowest = _lowest(losses, chosen)
    note = f"{_why_it_differs(curve.origin, lowest == chosen)}Band: ± 1 standard error. {_held(curve.held)}"
    axes = panel(
        figure,
        f"{curve.family}: {scorer.metric.title} against {parameter.name}",
        note,
        parameter.name + direction,
        scorer.metric.title,
    )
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
    axes.axvline(x[lowest], color=GREY, linewidth=0.7, linestyle=":")
    star, ring = ((x[place], table["validation"][place]) for place in (lowest, chosen))
    _mark(axes, star, ring, (f"sweet spot: {number(values[lowest])}", f"chosen: {number(curve.chosen)}"))
    _clip_explosions(axes, table, scorer)
    axes.grid(axis="y", linewidth=0.4, alpha=0.5)
    legend_below(axes, columns=4 if curve.least_lambda is None else 3)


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
    losses = scorer.loss(table.to_numpy(dtype=float))
    chosen = table.index.get_loc(grid.chosen["lambda"]) * table.shape[1] + table.columns.get_loc(grid.chosen[setting])
    lowest = _lowest(losses, chosen)
    note = f"The star is the best cell; white ones were not scored. {_why_it_differs(grid.origin, lowest == chosen)}"
    note += _held(grid.held)
    axes = panel(figure, f"{grid.family}: {setting} × lambda", note, setting, "lambda")
    height = axes.get_position().height
    axes.set_position((0.16, 0.125, 0.665, height))
    ends = sorted(scorer.loss(np.array([np.nanmin(losses), min(np.nanquantile(losses, 0.8), 3 * np.nanmin(losses))])))
    better_high = scorer.metric.higher_is_better
    mesh = axes.pcolormesh(
        table.to_numpy(dtype=float), cmap="viridis" if better_high else "viridis_r", vmin=ends[0], vmax=ends[1]
    )
    for axis, values in ((axes.xaxis, table.columns), (axes.yaxis, table.index)):
        shown = np.arange(0, len(values), -(-len(values) // 10))
        axis.set_ticks(shown + 0.5, [number(value) for value in values[shown].tolist()])
    star, ring = ((cell % table.shape[1] + 0.5, cell // table.shape[1] + 0.5) for cell in (lowest, chosen))
    _mark(axes, star, ring, ("sweet spot", "chosen"))
    bar = figure.colorbar(mesh, figure.add_axes((0.84, 0.125, 0.022, height)), extend="min" if better_high else "max")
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
