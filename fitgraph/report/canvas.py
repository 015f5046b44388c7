"""The look that all figures share."""

import io
import textwrap
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ..core.words import number, printable

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#666666"
PALETTE = (BLUE, ORANGE, GREEN, RED, PINK, SKY, "#000000", "#B8A800")
DPI = 150
_OTHER_SCRIPTS = ("Noto Sans CJK SC", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS", "WenQuanYi Zen Hei")


@cache
def _style() -> dict[Any, Any]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return {
        "font.family": ["DejaVu Sans", *(name for name in _OTHER_SCRIPTS if name in installed)],
        "font.size": 9.5,
        "text.usetex": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.titley": 1.0,
        "axes.titlesize": 9.5,
        "legend.frameon": False,
        "legend.fontsize": 8.5,
        "svg.fonttype": "none",  # text stays text, in any script
        "svg.hashsalt": "fitgraph",
    }


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows it even if pyplot was never imported."""
        return render(self, "png")


def paint(draw: Callable[[Figure], None]) -> Figure:
    with matplotlib.rc_context(_style()):
        figure = _Figure(figsize=(6.4, 4.4), facecolor="white")
        draw(figure)
    return figure


def render(figure: Figure, form: str) -> bytes:
    image = io.BytesIO()
    options: dict[str, Any] = {"metadata": {"Date": None}} if form == "svg" else {"pil_kwargs": {"compress_level": 2}}
    with matplotlib.rc_context(_style()), warnings.catch_warnings(action="ignore"):
        figure.savefig(image, format=form, dpi=DPI, **options)
    return image.getvalue()


def literal(text: Any, most: int = 200) -> str:
    """The user's text, which Matplotlib must not read as mathematics."""
    shown = printable(str(text))
    return (shown if len(shown) <= most else shown[: most - 1] + "…").replace("$", r"\$")


def heading(figure: Figure, title: str, note: str = "") -> float:
    """Returns the height at which the axes may end."""
    width = figure.get_figwidth()
    figure.text(0.13 / width, 0.975, literal(title, 66), fontsize=11.5, fontweight="bold", va="top")
    lines = textwrap.wrap(note, int(width * 15.5), max_lines=6)
    figure.text(0.13 / width, 0.918, "\n".join(map(literal, lines)), fontsize=8, color=GREY, va="top")
    return 0.83 - 0.031 * max(0, len(lines) - 2)


def panel(figure: Figure, title: str, note: str, x: str, y: str, left: float = 0.125, bottom: float = 0.125) -> Any:
    """One set of axes under a heading. Margins are fixed, since a layout engine draws everything twice."""
    top = heading(figure, title, note)
    axes = figure.add_axes((left, bottom, 0.965 - left, top - bottom), xlabel=literal(x, 70), ylabel=literal(y, 44))
    for axis in (axes.xaxis, axes.yaxis):
        plain_ticks(axis)
    return axes


def legend_below(axes: Any, *entries: Any, columns: int = 3) -> None:
    """Under the axes, where it covers no data."""
    box = axes.get_position()
    axes.set_position((box.x0, 0.215, box.width, box.y1 - 0.215))
    axes.legend(*entries, loc="upper center", bbox_to_anchor=(0.48, -0.17), ncols=columns, columnspacing=1.4)


def plain_ticks(axis: Any, most: int = 6) -> None:
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(float(value), 5)))
