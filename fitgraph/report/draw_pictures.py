"""Draws fitted curves and decision boundaries, and shows an image that an earlier release stored."""

from base64 import b64decode
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.image import imread

from ..core.arrays import Array
from ..scoring.metrics import Scale
from .canvas import (
    BLUE,
    DPI,
    GREY,
    ORANGE,
    PALETTE,
    Sheet,
    heading,
    legend_below,
    literal,
    plain_ticks,
    wrapped,
)

Labels = list[Any] | None


def draw_image(figure: Sheet, table: pd.DataFrame, metric: Scale, png: str, svg: str) -> None:
    pixels = imread(BytesIO(b64decode(png)))
    figure.set_size_inches(pixels.shape[1] / DPI, pixels.shape[0] / DPI)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(pixels)
    axes.set_axis_off()


def draw_picture(
    figure: Sheet,
    table: pd.DataFrame,
    metric: Scale,
    title: str,
    panels: list[str],
    rows: int,
    x: list[list[float]],
    y: list[float],
    target: str,
    labels: Labels,
) -> None:
    """The table has a column for each input, and then one for each panel. `x` and `y` are the dots."""
    names = table.columns[: len(x[0])]
    grid, surfaces = np.split(table.to_numpy(dtype=float).T, [len(names)])
    figure.set_figheight(0.5 + 2.1 * len(panels))
    heading(figure, title, f"Each model is fitted on {rows:,} development rows.")
    every_axes = figure.subplots(len(panels), sharex=True, squeeze=False).ravel()
    draw = _draw_line if len(names) == 1 else _draw_plane
    for axes, label, surface in zip(every_axes, panels, surfaces):
        draw(axes, grid, surface, np.array(x), np.array(y), labels)
        axes.set(
            title=wrapped(label.replace("\n", ": "), 46), ylabel=wrapped(names[1] if len(names) == 2 else target, 20)
        )
        plain_ticks(axes.xaxis)
    every_axes[-1].set_xlabel(wrapped(names[0]))
    if labels is not None and len(names) == 2 and len(labels) <= len(PALETTE):
        legend_below(figure, every_axes[0].lines, [literal(label, 18) for label in labels])


def _draw_line(axes: Any, grid: Array, surface: Array, x: Array, y: Array, labels: Labels) -> None:
    axes.plot(x[:, 0], y, "o", color=BLUE, markersize=3, alpha=0.55, markeredgewidth=0)
    axes.plot(grid[0], surface, color=ORANGE, linewidth=1.8)
    axes.set_ylim(y.min() - 0.2 * np.ptp(y), y.max() + 0.2 * np.ptp(y))
    if labels is not None:
        axes.set_yticks(range(len(labels)), [literal(label, 7) for label in labels])


def _draw_plane(axes: Any, grid: Array, surface: Array, x: Array, y: Array, labels: Labels) -> None:
    side = round(len(surface) ** 0.5)
    surface, ticks = surface.reshape(side, side), (grid[0, :side], grid[1, ::side])
    if labels is None:
        scale = Normalize(y.min(), y.max())
        axes.contourf(*ticks, surface, 12, norm=scale, alpha=0.6)
        axes.scatter(*x.T, 12, y, norm=scale, edgecolors="white", linewidths=0.3)
        return
    colours, edges = [PALETTE[n % len(PALETTE)] for n in range(len(labels))], np.arange(len(labels) + 1) - 0.5
    axes.contourf(*ticks, surface, edges, cmap=ListedColormap(colours), alpha=0.2)
    axes.contour(*ticks, surface, edges[1:-1], colors=GREY, linewidths=0.8)
    for place, colour in enumerate(colours):
        axes.plot(*x[y == place].T, "os^D"[place % 4], color=colour, markersize=3.5)
