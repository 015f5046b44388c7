"""For a table with one or two number inputs: the fitted curves and decision boundaries themselves."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure

from ..core.arrays import Array, spaced
from ..core.words import number, settings_text
from ..diagnosis.curves import Curve
from ..fitting.schedule import without_evaluation
from ..fitting.threads import quiet_single_threads
from ..fitting.workspace import Job
from ..model.decision import Decision
from ..model.schema import Inputs
from ..planning.plan import Plan
from ..search.choice import Pick
from ..search.session import workspace_of
from .canvas import BLUE, GREY, ORANGE, PALETTE, Chart, heading, literal, plain_ticks

if TYPE_CHECKING:
    from ..api.result import Result

_FITTED_ROWS, _SHOWN_ROWS = 3000, 600


def can_picture(plan: Plan) -> bool:
    columns = plan.data.schema.columns
    return len(columns) <= 2 and all(column.kind == "number" for column in columns)


def along_complexity(result: "Result", curve: Curve) -> dict[str, Pick]:
    """The simplest, the chosen and the most complex model of a fitting graph."""
    best, name = result.searched.final.best_single.picks[0], curve.parameter.name
    values = sorted(curve.table["value"].tolist(), reverse=curve.parameter.simpler == "high")

    def pick(value: Any, more: dict[str, Any]) -> Pick:
        settings, candidate = best.params | {name: value} | more, best.trial.candidate
        params, path = {n: settings[n] for n in candidate.params}, {n: [settings[n]] for n in candidate.path}
        trial = replace(best.trial, candidate=replace(candidate, params=params, path=path))
        return Pick(replace(trial, calibration=None, decision=Decision()), 0)

    loose = {} if curve.least_lambda is None else {"lambda": curve.least_lambda}
    picks = {"Simplest": pick(values[0], {}), "Chosen": best, "Most complex": pick(values[-1], loose)}
    shown = [name, "lambda"]
    return {
        f"{title}\n{settings_text({n: p.params[n] for n in shown if n in p.params})}": p for title, p in picks.items()
    }


def by_family(result: "Result") -> dict[str, Pick]:
    scorer = result.plan.problem.scorer
    ranked = sorted(result.searched.final.by_family.values(), key=lambda choice: scorer.loss(choice.score))
    return {f"{c.family}\ninner {scorer.metric.title} {number(c.score, 3)}": c.picks[0] for c in ranked[:3]}


def picture(plan: Plan, title: str, picks: dict[str, Pick]) -> Chart:
    data, rows = plan.data, plan.development[spaced(len(plan.development), _FITTED_ROWS)]
    names, x = [data.schema.columns[source].name for source in data.schema.number_sources], data.inputs.numbers[rows]
    margin = 0.04 * (len(names) - 1) * (np.nanmax(x, axis=0) - np.nanmin(x, axis=0))
    ticks = np.linspace(np.nanmin(x, axis=0) - margin, np.nanmax(x, axis=0) + margin, 300 if len(names) == 1 else 90).T
    table = pd.DataFrame({name: values.ravel() for name, values in zip(names, np.meshgrid(*ticks))})
    grid, workspace, surfaces = data.schema.read(table), workspace_of(plan), {}
    with quiet_single_threads():
        for label, pick in picks.items():
            member = workspace.member(Job(pick.trial.candidate, without_evaluation(rows)), pick.point)
            surfaces[label] = _surface(
                replace(member, calibration=pick.calibration).predict(grid), pick, grid, data.classes
            )
    shown = spaced(len(rows), _SHOWN_ROWS)

    def draw(figure: Figure) -> None:
        figure.set_size_inches(3.1 * len(picks) + 0.6, 4.2)
        heading(figure, title, f"Each model is fitted on {len(rows):,} development rows.")
        layout = {"left": 0.7 / figure.get_figwidth(), "right": 0.985, "bottom": 0.13, "top": 0.77, "wspace": 0.08}
        panels = figure.subplots(1, len(picks), sharey=True, squeeze=False, gridspec_kw=layout)[0]
        for axes, (label, surface) in zip(panels, surfaces.items()):
            (_draw_line if len(names) == 1 else _draw_plane)(axes, ticks, surface, x[shown], data.y[rows][shown], plan)
            axes.set(title="\n".join(literal(line, 40) for line in label.split("\n")), xlabel=literal(names[0], 36))
            plain_ticks(axes.xaxis)
        panels[0].set_ylabel(literal(names[1] if len(names) == 2 else data.target.name, 36))

    return Chart(table.assign(**{label.replace("\n", ": "): values for label, values in surfaces.items()}), draw)


def _surface(predictions: Array, pick: Pick, grid: Inputs, classes: int) -> Array:
    if classes == 2 and grid.numbers.shape[1] == 1:
        return predictions
    return pick.trial.decision.at(pick.point).answer(predictions, classes).astype(float)


def _draw_line(axes: Any, ticks: Array, surface: Array, x: Array, y: Array, plan: Plan) -> None:
    axes.plot(x[:, 0], y, "o", color=BLUE, markersize=3, alpha=0.55, markeredgewidth=0)
    axes.plot(ticks[0], surface, color=ORANGE, linewidth=1.8)
    axes.set_ylim(y.min() - 0.2 * np.ptp(y), y.max() + 0.2 * np.ptp(y))
    if (labels := plan.data.target.labels) is not None:
        axes.set_yticks(range(len(labels)), [literal(label, 7) for label in labels])


def _draw_plane(axes: Any, ticks: Array, surface: Array, x: Array, y: Array, plan: Plan) -> None:
    surface, labels = surface.reshape(len(ticks[1]), -1), plan.data.target.labels
    if labels is None:
        scale = Normalize(y.min(), y.max())
        axes.contourf(*ticks, surface, 12, norm=scale, alpha=0.6)
        axes.scatter(*x.T, 12, y, norm=scale, edgecolors="white", linewidths=0.3)
        return
    colours, edges = [PALETTE[n % len(PALETTE)] for n in range(len(labels))], np.arange(len(labels) + 1) - 0.5
    axes.contourf(*ticks, surface, edges, cmap=ListedColormap(colours), alpha=0.2)
    axes.contour(*ticks, surface, edges[1:-1], colors=GREY, linewidths=0.8)
    dots = [axes.plot(*x[y == n].T, "os^D"[n % 4], color=colours[n], markersize=3.5)[0] for n in range(len(labels))]
    if axes.get_subplotspec().is_first_col() and len(labels) <= len(PALETTE):
        axes.legend(dots, [literal(label, 18) for label in labels])
