"""Charts that review the choice: learning curves, leaderboard, errors, and the columns that matter."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ..core.arrays import one_hot, spaced
from .canvas import BLUE, GREY, ORANGE, RED, Chart, legend_below, literal, panel

if TYPE_CHECKING:
    from ..api.result import Result


def learning_chart(result: "Result") -> Chart:
    curves, ahead, title = result.diagnosis.curves, result.diagnosis.forecast, result.plan.problem.scorer.metric.title
    columns = ("family", "rows", "train", "validation", "spread")
    table = pd.concat([pd.DataFrame({name: getattr(curve, name) for name in columns}) for curve in curves])
    if ahead:
        expected = {"family": "forecast", "rows": ahead.rows, **asdict(ahead.score)}
        table = pd.concat([table, pd.DataFrame([expected]).rename(columns={"estimate": "validation"})])

    def draw(figure: Figure) -> None:
        note = "Solid: validation, ± 1 standard error. Dashed: training. The forecast is for the whole procedure."
        note += " An average's training score is its members' mean." * (curves[0].family == "average")
        axes = panel(figure, "Learning curves", note, "training rows", title)
        handles, labels = [], [literal(curve.family, 30) for curve in curves]
        for curve, colour in zip(curves, (ORANGE, BLUE)):
            middle, spread = np.array(curve.validation), np.array(curve.spread)
            axes.fill_between(curve.rows, middle - spread, middle + spread, color=colour, alpha=0.18, linewidth=0)
            handles += axes.plot(curve.rows, middle, "o-", color=colour, markersize=3.5)
            axes.plot(curve.rows, curve.train, "--", color=colour, linewidth=1)
        if ahead:
            score = ahead.score
            reach = [[score.estimate - score.low], [score.high - score.estimate]]
            handles.append(
                axes.errorbar(ahead.rows, score.estimate, reach, fmt="D", color=RED, capsize=4, markersize=5)
            )
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
        sizes = [*curves[0].rows, *([ahead.rows] if ahead else [])]
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.grid(axis="y", linewidth=0.4, alpha=0.5)
        legend_below(axes, handles, [*labels, "forecast at twice the data"][: len(handles)])

    return Chart(table.rename(columns={"spread": "standard_error"}), draw)


def leaderboard_chart(result: "Result") -> Chart:
    table, title = pd.DataFrame(result.to_dict()["leaderboard"]), result.plan.problem.scorer.metric.title

    def draw(figure: Figure) -> None:
        note = (
            "Each family against the whole procedure on the same rows, with a 95% interval. "
            "Orange is a tie: the interval holds 0, and the difference is under a quarter of the loss."
        )
        axes = panel(figure, "Leaderboard", note, f"behind the procedure, in {title}", "", left=0.2)
        for place, row in table.iterrows():
            axes.errorbar(
                row["behind"], -place, xerr=row["margin"], fmt="o", capsize=3, color=ORANGE if row["tie"] else BLUE
            )
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.set_yticks(-table.index, [literal(family, 16) for family in table["family"]])
        axes.set_ylim(0.4 - len(table), 0.6)

    return Chart(table, draw)


def residuals_chart(result: "Result") -> Chart:
    scored, name = result.estimate.validated.scored, result.plan.data.target.name
    rows = spaced(len(scored.answers), 2000)
    table = pd.DataFrame({"prediction": scored.answers[rows], "residual": (scored.truth.y - scored.answers)[rows]})

    def draw(figure: Figure) -> None:
        note = f"{len(table):,} development rows, each predicted by a model that did not train on it."
        axes = panel(figure, "Residuals", note, f"predicted {name}", "actual − predicted", left=0.15)
        size = 4.5 if len(table) < 400 else 2.5
        axes.plot(
            table["prediction"], table["residual"], "o", color=BLUE, markersize=size, alpha=0.5, markeredgewidth=0
        )
        axes.axhline(0, color="black", linewidth=0.8)

    return Chart(table, draw)


def confusion_chart(result: "Result") -> Chart:
    scored, labels = result.estimate.validated.scored, result.plan.data.target.labels
    assert labels is not None
    cells = scored.truth.y * len(labels) + scored.answers.astype(int)
    rows = len(np.unique(np.concatenate([split.scored for split in scored.splits])))  # once each, however many repeats
    counts = (
        np.rint(np.bincount(cells, scored.truth.shares * rows, len(labels) ** 2)).astype(int).reshape(len(labels), -1)
    )
    table = pd.DataFrame(counts, columns=[f"predicted {label}" for label in labels]).assign(actual=labels)

    def draw(figure: Figure) -> None:
        note = "Development rows, each predicted by a model that did not train on it. Colour is the share of a row."
        axes = panel(figure, "Confusion matrix", note, "predicted", "actual", left=0.24, bottom=0.2)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, rasterized=len(labels) > 30)
        shown = spaced(len(labels), 20)
        names = [literal(label, 14) for label in labels[shown]]
        axes.set_xticks(shown + 0.5, names, rotation=30 * (sum(map(len, names)) > 40))
        axes.set_yticks(shown + 0.5, names)
        axes.invert_yaxis()
        for row, column in np.argwhere(counts) if len(labels) <= 12 else []:
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column + 0.5, row + 0.5, f"{counts[row, column]:,}", ha="center", va="center", color=colour)

    return Chart(table.set_index("actual").reset_index(), draw)


def calibration_chart(result: "Result") -> Chart:
    scored = result.estimate.validated.scored
    said, truth = scored.predictions.ravel(), scored.truth
    happened = one_hot(truth.y, truth.classes).ravel() if truth.classes > 2 else truth.y
    shares = truth.shares.repeat(len(said) // len(truth.y))
    cases = pd.DataFrame(
        {"probability": said * shares, "observed": happened * shares, "share": shares, "square": shares**2}
    )
    sums = cases.groupby(np.minimum(said * 10, 9).astype(int)).sum().reset_index(drop=True)
    repeats = 1 + max(split.repeat for split in scored.splits)
    table = (
        sums[["probability", "observed"]]
        .div(sums["share"], axis=0)
        .assign(cases=sums["share"] ** 2 / sums["square"] / repeats)
    )

    def draw(figure: Figure) -> None:
        note = "Development rows in ten bins, ± 1 standard error. On the diagonal, a probability means what it says."
        axes = panel(figure, "Calibration", note, "predicted probability", "share that came true")
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")
        error = np.sqrt(table["probability"] * (1 - table["probability"]) / table["cases"])
        axes.errorbar(table["probability"], table["observed"], error, fmt="o-", color=BLUE, markersize=4, capsize=2)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.04, 1.04))

    return Chart(table, draw)


def importance_chart(result: "Result") -> Chart:
    table = pd.DataFrame(result.diagnosis.importance.items(), columns=["column", "added_loss"])

    def draw(figure: Figure) -> None:
        note = "How much worse the chosen model scores when one column is shuffled among held-out development rows."
        axes = panel(
            figure,
            "The columns that matter",
            note,
            f"worsening in {result.plan.problem.scorer.metric.title}",
            "",
            left=0.3,
        )
        top = table.head(15)
        axes.barh(-top.index, top["added_loss"], color=BLUE, height=0.65)
        axes.set_yticks(-top.index, [literal(name, 24) for name in top["column"]])
        axes.set_ylim(0.4 - max(len(top), 5), 0.6)

    return Chart(table, draw)
