"""Draws the fitting graphs, the complexity x lambda map, and the search's progress."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from ..core.arrays import spaced
from ..core.words import number, settings_text
from ..scoring.metrics import Scale
from .canvas import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    RED,
    Sheet,
    legend_below,
    literal,
    panel,
    plain_ticks,
)

_MOST_TICKS, _TICK_LETTERS = 8, 40  # that fit along an axis


def _held(held: dict[str, Any]) -> str:
    return f"The other settings are held at the family's best: {settings_text(held)}." if held else ""


def _lowest(losses: np.ndarray, chosen: int) -> int:
    """The flat position of the least loss; of equal ones, the chosen."""
    return chosen if losses.flat[chosen] <= np.nanmin(losses) else int(np.nanargmin(losses))


def _why_it_differs(origin: dict[str, Any], chose_the_star: bool) -> str:
    """Why the graph's level, or its lowest point, is not the search's."""
    if origin["splits"] < origin["search_splits"]:
        choice = "its choice" if chose_the_star else "the ring, which it chose,"
        return (
            f"To save time this is fitted on {origin['splits']} of the search's {origin['search_splits']} splits; "
            f"on all of them {choice} scores {number(origin['score'])}. "
        )
    if chose_the_star:
        return ""
    if origin["rule"] == "cut_off":
        return "The ring is the choice: the best that the search tried among those with sound probabilities. "
    if origin["rule"] == "one_se":
        return "The ring is the choice: the simplest tried within one standard error. "
    return "The ring is the choice: the star was fitted only for this graph, after the search. "


def _mark(axes: Any, lowest: tuple[Any, Any], chosen: tuple[Any, Any], labels: tuple[str, str]) -> None:
    axes.plot(*lowest, "*", color=RED, markersize=14, markeredgecolor="white", label=labels[0], zorder=5)
    if chosen != lowest:
        axes.plot(*chosen, "o", color="black", fillstyle="none", markersize=10, label=labels[1], zorder=5)


def draw_curve(
    figure: Sheet,
    table: pd.DataFrame,
    metric: Scale,
    family: str,
    setting: str,
    simpler: str | None,
    log: bool,
    chosen: float,
    held: dict[str, Any],
    origin: dict[str, Any],
    least_lambda: float | None,
) -> None:
    direction = {"low": " (more complex →)", "high": " (simpler →)", None: ""}[simpler]
    values, losses = table["value"].to_numpy(dtype=float), metric.loss(table["validation"].to_numpy())
    choice = int(np.flatnonzero(values == chosen)[0])
    lowest = _lowest(losses, choice)
    note = f"{_why_it_differs(origin, lowest == choice)}The band is one standard error. {_held(held)}"
    axes = panel(
        figure,
        f"{family}: {metric.title} against {setting}",
        note,
        setting + direction,
        metric.title,
    )
    x = _positions(values, log)
    shown = _ticked(x, values, log)
    _set_ticks(axes.xaxis, x[shown], values[shown])

    style = {"marker": "o", "markersize": 3 if len(x) < 40 else 0}
    low, high = (table["validation"] + sign * table["standard_error"] for sign in (-1, 1))
    axes.fill_between(x, low, high, color=ORANGE, alpha=0.2, linewidth=0)
    axes.plot(x, table["train"], color=BLUE, label="training", **style)
    axes.plot(x, table["validation"], color=ORANGE, label="validation", **style)
    if least_lambda is not None:
        for part, colour in (("train", BLUE), ("validation", ORANGE)):
            label = f"dashed: lambda {number(least_lambda)}" if part == "validation" else None
            axes.plot(x, table[f"{part}_least_lambda"], color=colour, linestyle="--", linewidth=1.1, label=label)
    axes.axvline(x[lowest], color=GREY, linewidth=0.7, linestyle=":")
    star, ring = ((x[place], table["validation"][place]) for place in (lowest, choice))
    _mark(axes, star, ring, (f"best: {number(values[lowest])}", f"chosen: {number(chosen)}"))
    _clip_explosions(axes, table, metric)
    axes.grid(axis="y", linewidth=0.4, alpha=0.5)
    legend_below(figure)


def _ticked(x: np.ndarray, values: np.ndarray, log: bool) -> np.ndarray:
    """Which points get a tick: all of a few; else the powers of ten, and 0; else evenly spaced ones."""
    if len(x) <= _MOST_TICKS:
        return np.arange(len(x))
    decades = np.flatnonzero(x % 1 == 0)
    if log and len(decades) >= 3:
        return np.union1d(decades[:: ceil(len(decades) / _MOST_TICKS)], np.flatnonzero(values == 0))
    even = spaced(len(x) - 1, 6 if log else 15)
    return np.arange(0, len(x), max(even[1], ceil(len(x) / len(even))))


def _set_ticks(axis: Any, places: np.ndarray, values: np.ndarray, letters: int = _TICK_LETTERS) -> None:
    """Of these, as many as have room, for an axis along which so many letters fit."""
    labels, per_letter = [number(value, 3) for value in values.tolist()], np.ptp(places) / letters
    order = np.argsort(places).tolist()
    kept = order[:1]
    for tick in order[1:]:
        needed = (len(labels[tick]) + len(labels[kept[-1]])) / 2 + 1
        if places[tick] - places[kept[-1]] >= needed * per_letter:
            kept.append(tick)
    axis.set_ticks(places[kept], [labels[tick] for tick in kept])


def _positions(values: np.ndarray, log: bool) -> np.ndarray:
    if not log or values.min() < 0 or not (values > 0).any():
        return values
    logs = np.log10(np.where(values > 0, values, values[values > 0].min()))
    return np.where(values > 0, logs, logs - max(1, np.ptp(logs) / 7))  # 0 stands a step to the left


def _clip_explosions(axes: Any, table: pd.DataFrame, metric: Scale) -> None:
    """An exploding polynomial may leave the frame, rather than flatten everything else."""
    losses = metric.loss(table.filter(regex="^(train|validation)").to_numpy())
    ceiling = max(1.3 * np.nanmax(metric.loss(table["train"])), 3 * np.nanmin(metric.loss(table["validation"])))
    if np.nanmax(losses) > 1.5 * ceiling > 0:
        floor = np.nanmin(losses)
        axes.set_ylim(sorted(metric.score(np.array([floor - 0.05 * (ceiling - floor), ceiling]))))


def draw_map(
    figure: Sheet,
    table: pd.DataFrame,
    metric: Scale,
    family: str,
    setting: str,
    chosen: dict[str, Any],
    held: dict[str, Any],
    origin: dict[str, Any],
) -> None:
    table = table.set_index("lambda")
    losses = metric.loss(table.to_numpy(dtype=float))
    choice = table.index.get_loc(chosen["lambda"]) * table.shape[1] + table.columns.get_loc(chosen[setting])
    lowest = _lowest(losses, choice)
    gaps = "; white ones were not scored" if np.isnan(losses).any() else ""
    note = f"The star is the best cell{gaps}. {_why_it_differs(origin, lowest == choice)}"
    note += _held(held)
    axes = panel(figure, f"{family}: {setting} × lambda", note, setting, "lambda")
    ends = sorted(metric.score(np.array([np.nanmin(losses), min(np.nanquantile(losses, 0.8), 3 * np.nanmin(losses))])))
    better_high = metric.higher_is_better
    mesh = axes.pcolormesh(
        table.to_numpy(dtype=float), cmap="viridis" if better_high else "viridis_r", vmin=ends[0], vmax=ends[1]
    )
    _set_ticks(axes.xaxis, np.arange(table.shape[1]) + 0.5, table.columns.to_numpy(), letters=_TICK_LETTERS - 14)
    shown = np.arange(0, len(table), ceil(len(table) / _MOST_TICKS))
    axes.set_yticks(shown + 0.5, [number(value) for value in table.index[shown]])
    star, ring = ((cell % table.shape[1] + 0.5, cell // table.shape[1] + 0.5) for cell in (lowest, choice))
    _mark(axes, star, ring, ("best", "chosen"))
    bar = figure.colorbar(mesh, ax=axes, pad=0.03, extend="min" if better_high else "max")
    bar.set_label(literal(f"validation {metric.title}", 34))
    plain_ticks(bar.ax.yaxis)


def draw_progress(figure: Sheet, table: pd.DataFrame, metric: Scale) -> None:
    note = "Each dot is a trial of the final study. The black line is its best so far; grey ones are outer folds'."
    axes = panel(figure, "The search's progress", note, "trial", f"validation {metric.title}")
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    for study, rows in table.groupby("study", sort=False):
        style = {"color": "black", "linewidth": 1.3} if study == "final" else {"color": "#bbbbbb", "linewidth": 0.8}
        axes.step(rows["trial"], rows["best_so_far"], where="post", **style)
    families = table[table["study"] == "final"].groupby("family", sort=False)
    dots = [
        axes.plot(rows["trial"], rows["validation"], "osD^v"[index % 5], color=PALETTE[index % 8], markersize=4.5)[0]
        for index, (_, rows) in enumerate(families)
    ]
    _clip_explosions(axes, table.assign(train=table["best_so_far"]), metric)
    legend_below(figure, dots, [literal(family, 14) for family, _ in families])
