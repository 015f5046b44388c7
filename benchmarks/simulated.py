"""Kinds of table whose truth is known, because any number of new rows can be drawn."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error

import fitgraph


@dataclass(frozen=True)
class Kind:
    rows: int
    draw: Callable
    settings: dict

    def table(self, seed, rows=None):
        return self.draw(np.random.default_rng([seed, rows or 0]), rows or self.rows)

    def select(self, seed, rows=None, **more):
        return fitgraph.select(self.table(seed, rows), "y", **{"seed": seed, "jobs": 1, **self.settings, **more})

    def true_error(self, result, seed, rows=20_000):
        """On many new rows. No kind refits its model on every row, so it is the one that was tested."""
        model, random = result.model, np.random.default_rng([seed, 1])
        frame = self.draw(random, rows if len(model.schema_.columns) < 100 else rows // 4)
        if "t" in frame:  # the period of the test rows
            frame["t"] = random.uniform(0.8, 1, len(frame)) * self.rows
        if hasattr(model, "classes_"):
            return log_loss(frame["y"], model.predict_proba(frame), sample_weight=frame.get("w"))
        return root_mean_squared_error(frame["y"], model.predict(frame), sample_weight=frame.get("w"))


def as_table(x, y, **more):
    return pd.DataFrame(x, columns=[f"x{n}" for n in range(x.shape[1])]).assign(y=y, **more)


def line(x, used=None):
    used = used or x.shape[1]
    return x[:, :used] @ np.cos(np.arange(used) * 2.0) / (used / 2) ** 0.5


def bends(x):
    return np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + np.abs(x[:, -1])


def numbers(columns, signal=line, noise=1.0, tails=None):
    def draw(random, rows):
        x = random.normal(size=(rows, columns))
        return as_table(x, signal(x) + noise * (random.standard_t(tails, rows) if tails else random.normal(size=rows)))

    return draw


def labels(columns, strength, offset=0.0, signal=line):
    def draw(random, rows):
        x = random.normal(size=(rows, columns))
        return as_table(x, (strength * signal(x) + offset + random.logistic(size=rows) > 0).astype(int))

    return draw


def four_classes(random, rows):
    x = random.normal(size=(rows, 6))
    return as_table(x, (1.5 * x[:, :4] + random.gumbel(size=(rows, 4))).argmax(axis=1))


def grouped(random, rows):
    group = np.arange(rows) // 10
    x = random.normal(size=(rows, 4)) * 0.6 + random.normal(size=(group[-1] + 1, 4))[group] * 0.8
    return as_table(x, line(x) + random.normal(size=group[-1] + 1)[group] + 0.7 * random.normal(size=rows), g=group)


def in_time(random, rows):
    from scipy.signal import lfilter

    series = lfilter([0.6], [1, -0.8], random.normal(size=(rows + 50, 5)), axis=0)[50:]
    return as_table(series[:, :4], line(series[:, :4]) + series[:, 4], t=np.arange(rows) + 0.5)


def weighted(random, rows):
    frame = numbers(5)(random, rows)
    return frame.assign(w=np.exp(0.7 * frame["x0"]), y=frame["y"] + 0.3 * frame["x0"] ** 2)


def only(family, **space):
    return {"families": {family: space}}


RIDGE, LOGISTIC = only("ridge", degree=[1, 2]), only("logistic", degree=[1, 2])
KINDS = {
    "plain regression": Kind(500, numbers(6), RIDGE),
    "small (60 rows)": Kind(60, numbers(3), RIDGE),
    "wide, dense (100 × 80)": Kind(100, numbers(80, noise=0.3), only("ridge", degree=1)),
    "wide, sparse (150 × 300)": Kind(
        150, numbers(300, lambda x: 2 * line(x, 5)), only("lasso", degree=1, **{"lambda": {"low": 0.03, "high": 3}})
    ),
    "heavy tails": Kind(500, numbers(5, tails=4), RIDGE),
    "weak signal": Kind(400, numbers(10, lambda x: 0.2 * line(x)), RIDGE),
    "steep learning curve": Kind(1500, numbers(4, bends, 0.05), only("knn", neighbors=[1, 3, 5, 9])),
    "boosted": Kind(
        400,
        numbers(4, bends, 0.5),
        only("boosting", leaves=4, min_leaf=5, learning_rate=0.2, rounds=[20, 40, 80], **{"lambda": 1}),
    ),
    "weighted": Kind(600, weighted, RIDGE | {"weight": "w"}),
    "grouped (50 × 10)": Kind(500, grouped, RIDGE | {"group": "g"}),
    "in time order": Kind(800, in_time, only("ridge", degree=1) | {"time": "t", "drop": "t", "refit": "development"}),
    "plain classes": Kind(500, labels(5, 1.5), LOGISTIC),
    "imbalanced (5%)": Kind(1000, labels(5, 1.2, -3.6), LOGISTIC),
    "weak classes": Kind(300, labels(8, 0.3), only("logistic", degree=1)),
    "nearly separable": Kind(300, labels(4, 8), only("logistic", degree=1)),
    "four classes": Kind(400, four_classes, only("logistic", degree=1)),
}
