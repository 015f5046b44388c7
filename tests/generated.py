"""Small tables with known truth, and quick ways to run on them."""

import numpy as np
import pandas as pd

import fitgraph
from fitgraph.planning.plan import make_plan, read_problem
from fitgraph.settings.definition import make_settings

RIDGE = {"ridge": {"degree": [1, 2], "lambda": [0.01, 1, 100]}}
LOGISTIC = {"logistic": {"degree": 1, "lambda": [0.1, 10, 1000]}}
TASKS = ("regression", "binary", "multiclass")


def table(task="regression", rows=240, columns=4, seed=0, noise=0.5):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns))
    score = x[:, 0] - 0.7 * x[:, 1] + 0.5 * x[:, 0] * x[:, -1] + noise * random.normal(size=rows)
    y = {"regression": score, "binary": (score > 0.2).astype(int), "multiclass": np.digitize(score, [-0.6, 0.6])}
    return pd.DataFrame(x, columns=[f"x{n:04}" if columns > 10 else f"x{n}" for n in range(columns)]).assign(y=y[task])


def messy(task="regression", rows=240, seed=0):
    """Numbers with blanks, a short and a long category, text and a date."""
    random, frame = np.random.default_rng(seed + 100), table(task, rows, seed=seed)
    return frame.assign(
        x1=frame["x1"].mask(random.random(rows) < 0.1),
        colour=random.choice(["red", "green", "blue"], rows),
        town=[f"t{n}" for n in random.integers(0, rows // 2, rows)],
        note=[" ".join(random.choice([f"word{n}" for n in range(30)], 5)) for _ in range(rows)],
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 400, rows), unit="D"),
    )


def with_sides(frame, folds=5):
    """A split and folds that no change of values can move."""
    position = np.arange(len(frame))
    return frame.assign(side=np.where(position % 6 == 5, "test", "train"), fold=position // 6 % folds)


SIDES = {"split_column": "side", "fold_column": "fold"}


def linear(task):
    return RIDGE if task == "regression" else LOGISTIC


def select(data, target="y", **settings):
    return fitgraph.select(data, target, **{"diagnose": False, "jobs": 1, **settings})


def plan_of(data, target="y", **settings):
    frame = data if isinstance(data, pd.DataFrame) else None
    source = {} if frame is not None else {"data": data}
    return make_plan(read_problem(make_settings({"target": target, **source, **settings}), frame))


def codes(result):
    findings = result.to_dict()["findings"] if hasattr(result, "to_dict") else map(vars, result.findings)
    return {finding["code"]: finding["message"] for finding in findings}


def nested(result):
    return result.to_dict()["nested"]["estimate"]


def rows_of(result, part):
    """The positions of the development or the test rows."""
    return result.predictions.query("part == @part")["row"].unique()
