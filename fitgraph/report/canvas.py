"""The look that all figures share.

A figure is narrow, and all its text has one size, so that it can be read on a phone. Its caption stands above it in a
file, and is cut off for the report, which sets it as text.
"""

import io
import re
import textwrap
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from math import ceil
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ..core.words import number, printable

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#666666"
PALETTE = (BLUE, ORANGE, GREEN, RED, PINK, SKY, "#000000", "#B8A800")
DPI = 180
# A figure gets 366 pixels on a phone and 352 in print, which makes this text at least 11 pixels high.
_WIDTH, _HEIGHT, _FONT_SIZE = 4.6, 3.3, 10.5
_LINE = 1.3 * _FONT_SIZE / 72  # in inches
_TITLE_LETTERS, _NOTE_LETTERS, _LEGEND_LETTERS = 43, 57, 55  # that fit across
_X_LETTERS, _Y_LETTERS = 40, 32
_OTHER_SCRIPTS = ("Noto Sans CJK SC", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS", "WenQuanYi Zen Hei")
_NO_FONT = "No font here has all of these letters. Where they show as boxes, open the SVG file or the report."


@dataclass(frozen=True)
class Caption:
    title: str
    note: str


@cache
def _fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in _OTHER_SCRIPTS if name in installed)]


@cache
def _style() -> dict[Any, Any]:
    return {
        "font.family": [*_fonts(), "sans-serif"],  # the last is for a reader who has none of the others
        "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
        "font.size": _FONT_SIZE,
        "text.usetex": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.titley": 1.0,
        "axes.titlesize": _FONT_SIZE,
        "legend.frameon": False,
        "svg.fonttype": "none",  # text stays text, in any script
        "svg.hashsalt": "fitgraph",
    }


class Sheet(Figure):
    """What a drawer draws on. It sets the caption and any legend, and `paint` makes room for them."""

    caption: Caption | None = None
    caption_inches = 0.0
    legend_rows = 0

    def _repr_png_(self) -> bytes:
        """A notebook shows it even if pyplot was never imported."""
        return render(self, "png")


def paint(draw: Callable[[Sheet], None]) -> Sheet:
    with matplotlib.rc_context(_style()), warnings.catch_warnings(action="ignore"):
        figure = Sheet(figsize=(_WIDTH, _HEIGHT), facecolor="white")
        draw(figure)
        if figure.caption:
            _lay_out(figure, figure.caption)
    return figure


def _lay_out(figure: Sheet, caption: Caption) -> None:
    if _lacks_a_font(caption.title + caption.note + "".join(text.get_text() for text in figure.findobj(Text))):
        caption = replace(caption, note=f"{caption.note} {_NO_FONT}")
    title, note = textwrap.wrap(caption.title, _TITLE_LETTERS), textwrap.wrap(caption.note, _NOTE_LETTERS)
    figure.caption_inches, legend_inches = (len(title) + len(note) + 0.9) * _LINE, figure.legend_rows * 1.2 * _LINE
    figure.set_figheight(height := figure.get_figheight() + figure.caption_inches + legend_inches)
    figure.tight_layout(pad=0.5, rect=(0, legend_inches / height, 1, 1 - figure.caption_inches / height))
    figure.set_layout_engine(None)  # or each file would be drawn twice
    styles: list[dict[str, Any]] = [{"fontweight": "bold"}] * len(title) + [{"color": GREY}] * len(note)
    for place, (line, style) in enumerate(zip(title + note, styles)):
        figure.text(0.02, 1 - (place + 1.2) * _LINE / height, literal(line), gid=f"caption{place}", **style)


def _lacks_a_font(text: str) -> bool:
    fonts = (font_manager.get_font(font_manager.findfont(name)) for name in _fonts())
    unusual = {ord(letter) for letter in text if not letter.isascii()}
    return bool(unusual and unusual.difference(*(font.get_charmap() for font in fonts)))


def render(figure: Figure, form: str) -> bytes:
    image = io.BytesIO()
    options: dict[str, Any] = {"metadata": {"Date": None}} if form == "svg" else {"pil_kwargs": {"compress_level": 2}}
    with matplotlib.rc_context(_style()), warnings.catch_warnings(action="ignore"):
        figure.savefig(image, format=form, dpi=DPI, **options)
    return image.getvalue()


def without_caption(svg: bytes, figure: Sheet) -> bytes:
    """Cut from the file's own drawing, which saves making another."""
    width, height = 72 * figure.get_size_inches()
    top = 72 * figure.caption_inches
    frame = f'height="{height - top:.2f}pt" viewBox="0 {top:.2f} {width:.2f} {height - top:.2f}"'
    svg = re.sub(rb'height="[^"]*" viewBox="[^"]*"', frame.encode(), svg, count=1)
    return re.sub(rb'<g id="caption\d+">.*?</g>', b"", svg, flags=re.DOTALL)


def literal(text: Any, most: int = 200) -> str:
    """The user's text, which Matplotlib must not read as mathematics."""
    shown = printable(str(text))
    return (shown if len(shown) <= most else shown[: most - 1] + "…").replace("$", r"\$")


def wrapped(text: str, letters: int = _X_LETTERS) -> str:
    """A label of up to two lines."""
    return "\n".join(map(literal, textwrap.wrap(printable(text), letters, max_lines=2, placeholder="…")))


def heading(figure: Sheet, title: str, note: str) -> None:
    figure.caption = Caption(printable(title), printable(note).strip())


def panel(figure: Sheet, title: str, note: str, x: str, y: str) -> Any:
    """One set of axes under a caption."""
    heading(figure, title, note)
    axes = figure.add_subplot(xlabel=wrapped(x), ylabel=wrapped(y, _Y_LETTERS))
    for axis in (axes.xaxis, axes.yaxis):
        plain_ticks(axis)
    return axes


def fit_rows(figure: Sheet, rows: int) -> None:
    """Makes the figure as high as so many labelled rows need."""
    figure.set_figheight(0.9 + max(rows, 3) * 1.35 * _LINE)


def legend_below(figure: Sheet, handles: list[Any] | None = None, labels: list[str] | None = None) -> None:
    """Under the axes, where it covers no data. By default it has the first axes' labelled lines."""
    if handles is None or labels is None:
        handles, labels = figure.axes[0].get_legend_handles_labels()
    lengths = sorted((len(label) + 6 for label in labels), reverse=True)  # each with its line and a gap
    columns = max(1, sum(sum(lengths[: count + 1]) <= _LEGEND_LETTERS for count in range(len(labels))))
    figure.legend_rows = ceil(len(labels) / columns)
    spacing = {"columnspacing": 1, "handlelength": 1.5, "handletextpad": 0.5, "borderaxespad": 0, "borderpad": 0.2}
    figure.legend(handles, labels, loc="lower center", ncols=ceil(len(labels) / figure.legend_rows), **spacing)


def plain_ticks(axis: Any, most: int = 5) -> None:
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _short(float(value), axis)))


def _short(value: float, axis: Any) -> str:
    """Large numbers would run into each other."""
    low, high = sorted(axis.get_view_interval())
    for size, letter in ((1e9, "bn"), (1e6, "M"), (1e3, "k")):
        if max(abs(low), abs(high)) >= max(size, 1e4) and high - low >= size / 10 and value:
            return number(value / size, 5) + letter
    return number(round(value, 12) if high - low > 1e-9 else value, 6)
