"""What the review of a model adds to a default run, and how long `compare` and `evaluate` take as commands."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

import fitgraph
from fitgraph.api import selection
from fitgraph.diagnosis import drivers
from fitgraph.record import charts

from .common import COMMAND, generated, header, row, timed

ADDED_FIGURES = ("slices", "dependence", "cut_offs", "forecast")


def run_and_save(frame, folder):
    """The seconds of a default run with its files, and of the parts that follow the choice."""
    spent = []

    def clocked(module, name, finish=lambda value: value):
        def work(*arguments, original=getattr(module, name)):  # noqa: B008
            seconds, value = timed(lambda: finish(original(*arguments)))
            spent.append(seconds)
            return value

        return patch.object(module, name, work)

    with (
        clocked(selection, "review_model"),
        clocked(drivers, "partial_dependence"),
        clocked(drivers, "coefficients"),
        clocked(charts, "charts_of_the_model", list),
    ):
        selecting, result = timed(lambda: fitgraph.select(frame, "y"))
    added = [name for name in result.figures if result.figures.chart(name).kind in ADDED_FIGURES]
    drawing, _ = timed(lambda: [result.figures.image(name, form) for name in added for form in ("png", "svg")])
    saving, _ = timed(lambda: result.save(folder))
    return selecting + drawing + saving, sum(spent) + drawing


def command(*arguments):
    return timed(lambda: subprocess.run([COMMAND, *arguments], check=True, capture_output=True), times=2)[0]


def main():
    header("table", "a default run, s", "the review adds", "`compare`, s", "`predict`, s", "`evaluate`, s", "ratio")
    for rows, classes in ((2000, False), (2000, True), (20_000, False)):
        with TemporaryDirectory() as folder:
            a, b, new = (Path(folder, name) for name in ("a", "b", "new.csv"))
            frame = generated(2 * rows, 12, classes, seed=2)
            frame = frame.assign(town=np.random.default_rng(0).integers(30, size=len(frame)).astype(str) + " Street")
            whole, added = run_and_save(frame[:rows], a)
            fitgraph.select(frame[:rows], "y", families=["tree"], trials=1, diagnose=False).save(b)
            frame[rows:].to_csv(new, index=False)
            predicting, evaluating = (
                command("predict", a, new, "--out", Path(folder, "p.csv")),
                command("evaluate", a, new),
            )
            name, adds = (
                f"{rows:,} rows of {'two classes' if classes else 'a number'}",
                f"{added / (whole - added):.1%}",
            )
            row(name, whole, adds, command("compare", a, b), predicting, evaluating, evaluating / predicting)
