"""What finding the roles, copies and leaks adds to a default run."""

import pandas as pd

from fitgraph.api.selection import carry_out
from fitgraph.planning.plan import make_plan, read_problem
from fitgraph.settings.definition import make_settings

from .common import datasets, header, row, timed

TABLES = ("sonar", "khan_srbct", "sacramento", "concrete", "titanic", "hpc_jobs", "telco_churn", "power_plant")


def main():
    if not (folder := datasets()):
        return
    index = pd.read_csv(folder / "suite/index.csv", index_col="name")
    header("table", "rows", "the whole plan, s", "the rest of `select()`, s", "the plan adds")
    for name in TABLES:
        frame = pd.read_csv(folder / f"suite/{name}.csv.gz")
        settings = make_settings({"target": "target", "task": index["task"][name]})
        planning, plan = timed(lambda: make_plan(read_problem(settings, frame)))  # noqa: B023
        rest, _ = timed(lambda: carry_out(plan))  # noqa: B023
        row(name, len(frame), planning, rest, f"{planning / rest:.1%}")
