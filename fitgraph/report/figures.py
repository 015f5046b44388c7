"""A result's figures by name."""

from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from matplotlib.figure import Figure

from ..record.record import Chart, Record
from . import draw_drivers, draw_errors, draw_pictures, draw_review, draw_search
from .canvas import Caption, Sheet, paint, render, without_caption

# Each takes the figure, the chart's table and the metric, and then the chart's details as keywords.
_DRAWERS: dict[str, Callable[..., None]] = {
    "curve": draw_search.draw_curve,
    "map": draw_search.draw_map,
    "progress": draw_search.draw_progress,
    "picture": draw_pictures.draw_picture,
    "image": draw_pictures.draw_image,
    "learning": draw_review.draw_learning,
    "leaderboard": draw_review.draw_leaderboard,
    "residuals": draw_errors.draw_residuals,
    "confusion": draw_errors.draw_confusion,
    "calibration": draw_errors.draw_calibration,
    "cut_offs": draw_errors.draw_cut_offs,
    "forecast": draw_errors.draw_forecast,
    "slices": draw_errors.draw_slices,
    "importance": draw_drivers.draw_importance,
    "dependence": draw_drivers.draw_dependence,
}


class Figures(Mapping[str, Figure]):
    """Each figure is drawn when it is first asked for."""

    def __init__(self, record: Record) -> None:
        self._charts, self._metric = record.charts, record.metric
        self._figures: dict[str, Sheet] = {}
        self._images: dict[tuple[str, str], bytes] = {}

    def chart(self, name: str) -> Chart:
        """The figure's numbers, in `table`."""
        return self._charts[name]

    def image(self, name: str, form: str) -> bytes:
        """The figure as the bytes of a "png" or "svg" file."""
        if (chart := self._charts[name]).kind == "image":
            return b64decode(chart.details[form])
        if (name, form) not in self._images:
            self._images[name, form] = render(self[name], form)
        return self._images[name, form]

    def for_a_page(self, name: str) -> tuple[Caption | None, bytes]:
        """The caption, and the SVG drawing without it. An image that an earlier release stored has its own in it."""
        svg = self.image(name, "svg")
        if self._charts[name].kind == "image":
            return None, svg
        return self[name].caption, without_caption(svg, self[name])

    def __getitem__(self, name: str) -> Sheet:
        if name not in self._figures:
            chart = self._charts[name]
            draw = partial(_DRAWERS[chart.kind], table=chart.table, metric=self._metric, **chart.details)
            self._figures[name] = paint(draw)
        return self._figures[name]

    def __contains__(self, name: object) -> bool:
        return name in self._charts

    def __iter__(self) -> Iterator[str]:
        return iter(self._charts)

    def __len__(self) -> int:
        return len(self._charts)

    def __repr__(self) -> str:
        return f"Figures({', '.join(self)})"
