"""Each feature through each interface, at a usual size and at ten times that."""

import subprocess
from contextlib import suppress
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from fitgraph.families.registry import FAMILIES

from . import services
from .common import generated, header, row, timed

INTERFACES = (services.through_select, services.through_flow, services.through_command)
# The command adds only its start to the flow, so a few features show it.
BY_COMMAND = ("kfold", "time", "diagnose", "csv.gz", "xlsx", "named", "a boosted trial")
RIDGE = {"families": {"ridge": {"degree": [1, 2]}}}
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


def cases(rows, folder):
    """Each feature's name and settings."""
    frame, classes, number = generated(rows, 10), generated(rows, 10, True), np.arange(rows)
    roles = {"g": number % (rows // 10), "t": pd.to_datetime(number * 900 // rows, unit="D"), "w": 1.0 + number % 3}

    def case(name, table, settings, form="parquet"):
        WRITERS[form](table, path := f"{folder}/{name} {rows}.{form}")
        return name, {"data": path, "target": "y", "diagnose": False, **settings}

    for name, family in FAMILIES.items():
        if not family.unavailable():
            settings = {"families": [name], "trials": 1, "validation": "holdout"}
            table = classes if family.classification else frame
            # A kernel's cost grows at least with the square of the rows.
            yield case(
                "svm, on a quarter of the rows" if name == "svm" else name,
                table[: rows // 4 if name == "svm" else rows],
                settings,
            )
    for name, settings in SCHEMES.items():
        table = frame.assign(**{column: values for column, values in roles.items() if column in settings.values()})
        yield case(name, table, RIDGE | settings)
    for metric in ("f1", "roc_auc"):
        yield case(metric, classes, {"families": ["tree"], "trials": 1, "metric": metric})
    for form in ("csv.gz", "jsonl", "xlsx"):
        yield case(form, frame, RIDGE, form)
    yield case("named", frame, RIDGE | {"name": f"named {rows}"})
    yield case("a boosted trial", frame, {"families": ["boosting"], "trials": 1})


def report(name, sizes, folder, interfaces=INTERFACES):
    def seconds(through):
        return [timed(lambda settings=settings: through(settings, folder))[0] for settings in sizes]

    row(name, *("{:.2f} → {:.2f}".format(*seconds(through)) if through in interfaces else "" for through in INTERFACES))


def resumed(settings, folder):
    """The seconds of a whole command, and of the same after a kill at three fifths of that."""
    whole = timed(lambda: services.through_command(settings, folder))[0]
    with suppress(subprocess.TimeoutExpired):
        services.through_command(settings, folder, kill_after=0.6 * whole)
    return whole, timed(lambda: services.through_command(settings, folder))[0]


def main(rows=2000):
    with TemporaryDirectory() as folder, services.prefect_server(folder):
        small, large = (dict(cases(size, folder)) for size in (int(rows), 10 * int(rows)))
        sizes = {name: (small[name], large[name]) for name in small}
        services.through_flow(small["boosting"], folder)  # imports, and the stores' migrations
        header(f"seconds at {int(rows):,} → {10 * int(rows):,} rows", "`select()`", "flow", "command")
        for name in sizes:
            report(name, sizes[name], folder, INTERFACES if name in BY_COMMAND else INTERFACES[:2])
        with services.mlflow_server(folder):
            report("kfold, logged to a server", sizes["kfold"], folder, INTERFACES[1:])
        with services.dask_cluster() as address:
            services.through_select(small["boosting"] | {"dask": address}, folder)  # the workers' imports
            report("the same trial on Dask", [s | {"dask": address} for s in sizes["a boosted trial"]], folder)
        header("resuming", "whole command, s", "after a kill at three fifths, s")
        for size, settings in zip(("usual size", "ten times that"), sizes["a boosted trial"]):
            row(size, *resumed(settings, folder))
