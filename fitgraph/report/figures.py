"""A result's figures by name."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from ..diagnosis.curves import family_curves, search_progress
from ..settings.naming import file_name
from . import draw_pictures as pictures
from . import draw_review
from .canvas import Chart, paint, render
from .draw_search import draw_curve, draw_map, draw_progress

if TYPE_CHECKING:
    from ..api.result import Result


class Figures(Mapping[str, Figure]):
    def __init__(self, result: "Result") -> None:
        self._result = result
        self._makers: dict[str, Callable[[], Chart]] = {}
        self._charts: dict[str, Chart] = {}
        self._figures: dict[str, Figure] = {}
        self._images: dict[tuple[str, str], bytes] = {}
        self.fitting_graphs: dict[str, list[str]] = {}  # names by family, the chosen family first
        self._add_fitting_graphs()
        self._add_review()

    def _add(self, name: str, maker: Callable[[], Chart]) -> str:
        name = file_name(name)
        while name.casefold() in map(str.casefold, self._makers):
            name += "_"
        self._makers[name] = maker
        return name

    def _add_fitting_graphs(self) -> None:
        result, scorer = self._result, self._result.plan.problem.scorer
        chosen = result.searched.final.best_single.family
        for family in sorted(result.diagnosis.sweeps, key=lambda family: family != chosen):
            curves, grid = family_curves(result.diagnosis.sweeps[family], result.plan.settings.rule)
            charts = {c.parameter.name: Chart(c.table, partial(draw_curve, curve=c, scorer=scorer)) for c in curves}
            if grid:
                charts["map"] = Chart(grid.table.reset_index(), partial(draw_map, grid=grid, scorer=scorer))
            self.fitting_graphs[family] = [
                self._add(f"{family}_{name}", partial(charts.__getitem__, name)) for name in charts
            ]
            if family == chosen and curves and pictures.can_picture(result.plan):
                picks = pictures.along_complexity(result, curves[0])
                self._add("fit", partial(pictures.picture, result.plan, f"{family}: from simple to complex", picks))
        if len(result.diagnosis.sweeps) > 1 and pictures.can_picture(result.plan):
            title = "The best model of each leading family"
            self._add("fit_by_family", partial(pictures.picture, result.plan, title, pictures.by_family(result)))
        progress = search_progress(result.searched)
        self._add("search_progress", partial(Chart, progress, partial(draw_progress, table=progress, scorer=scorer)))

    def _add_review(self) -> None:
        result, classes = self._result, self._result.plan.data.classes
        for name, wanted, chart in (
            ("learning_curves", result.diagnosis.curves, draw_review.learning_chart),
            ("leaderboard", len(result.estimate.leaderboard) > 1, draw_review.leaderboard_chart),
            ("residuals", not classes, draw_review.residuals_chart),
            ("confusion_matrix", classes, draw_review.confusion_chart),
            ("calibration", classes, draw_review.calibration_chart),
            ("importance", len(result.diagnosis.importance) > 1, draw_review.importance_chart),
        ):
            if wanted:
                self._add(name, partial(chart, result))

    def chart(self, name: str) -> Chart:
        if name not in self._charts:
            self._charts[name] = self._makers[name]()
        return self._charts[name]

    def image(self, name: str, form: str) -> bytes:
        if (name, form) not in self._images:
            self._images[name, form] = render(self[name], form)
        return self._images[name, form]

    def __getitem__(self, name: str) -> Figure:
        if name not in self._figures:
            self._figures[name] = paint(self.chart(name))
        return self._figures[name]

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def __repr__(self) -> str:
        return f"Figures({', '.join(self)})"
