"""Each feature at a usual size and at ten times that, to find what grows faster than the job needs."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import fitgraph
from fitgraph.families.registry import FAMILIES

from .common import generated, header, row, timed

RIDGE = {"families": {"ridge": {"degree": [1, 2]}}, "diagnose": False}
SCHEMES = {
    "kfold": {},
    "repeats": {"repeats": 3},
    "holdout": {"validation": "holdout"},
    "shuffle": {"validation": "shuffle"},
    "group": {"group": "g"},
    "time": {"time": "t", "gap": "2d"},
    "group and time": {"group": "g", "time": "t"},
    "weight": {"weight": "w"},
    "costs": {"costs": {"over": 1, "under": 3}},
    "noise": {"augment": {"noise": [0, 0.1]}},
    "diagnose": {"diagnose": True},
}
WRITERS = {
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


def works(rows, folder):
    frame, classes, number = generated(rows, 10), generated(rows, 10, True), np.arange(rows)
    roles = {"g": number % (rows // 10), "t": pd.to_datetime(number * 900 // rows, unit="D"), "w": 1.0 + number % 3}
    for name, family in FAMILIES.items():
        if name != "torch_mlp":
            table, given = classes if family.classification else frame, {"families": [name], "trials": 1}
            yield (
                name,
                lambda t=table, given=given: fitgraph.select(t, "y", validation="holdout", diagnose=False, **given),
            )
    for name, settings in SCHEMES.items():
        table = frame.assign(**{column: values for column, values in roles.items() if column in settings.values()})
        yield name, lambda t=table, settings=settings: fitgraph.select(t, "y", **RIDGE | settings)
    for metric in ("f1", "roc_auc"):
        yield (
            metric,
            lambda m=metric: fitgraph.select(classes, "y", families=["tree"], trials=1, metric=m, diagnose=False),
        )
    for form, write in WRITERS.items():
        write(frame, path := Path(folder, f"{rows}.{form}"))
        yield form, lambda path=path: fitgraph.select(path, "y", **RIDGE)
    yield "figures and report", lambda: fitgraph.select(frame, "y", **RIDGE).save(Path(folder, "out"))


def main(rows=2000):
    header("feature", f"{int(rows):,} rows, s", "ten times as many, s", "growth")
    with TemporaryDirectory() as folder:
        for (name, small), (_, large) in zip(works(int(rows), folder), works(10 * int(rows), folder)):
            usual, tenfold = timed(small, 2)[0], timed(large)[0]
            row(name, usual, tenfold, f"{tenfold / usual:.1f}×")
    header("default selection", "one core, s", "two cores, s", "ratio")
    one, two = (timed(lambda n=n: fitgraph.select(generated(int(rows), 10), "y", jobs=n))[0] for n in (1, 2))
    row(f"{int(rows):,} × 10", one, two, one / two)
