"""Coverage and verdicts with default settings, and nothing named but the target."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import log_loss, root_mean_squared_error

import fitgraph

from .common import header, row
from .simulated import as_table, bends, labels, line, numbers

FIRST_SEED = 5000  # the constants were chosen on lower seeds
NEW_ROWS = 20_000


@dataclass(frozen=True)
class Kind:
    rows: int
    draw: Callable
    verdicts: tuple[str, ...]  # those that are true of it by construction
    in_time: bool = False

    def tables(self, seed):
        """The user's table, and the rows that its model then meets: new ones, or those of the next period."""
        random = np.random.default_rng([seed, 7])
        if self.in_time:
            frame = self.draw(random, 2 * self.rows)
            return frame[: self.rows], frame[self.rows :]
        return self.draw(random, self.rows), self.draw(random, NEW_ROWS)


def prices(random, rows):
    x = random.normal(size=(rows, 5))
    return as_table(x, np.exp(5.5 + 0.7 * line(x) + random.normal(0, 0.35, rows)))


def counts(random, rows):
    x = random.normal(size=(rows, 4))
    return as_table(x, random.poisson(np.exp(0.2 + 0.45 * line(x))))


def skewed_inputs(random, rows):
    x = random.normal(size=(rows, 4))
    return as_table(np.exp(x), line(x) + random.normal(0, 0.6, rows))


def patients(random, rows):
    """Eight visits each, and no column that says whose they are."""
    patient = np.arange(rows) // 8
    count = patient[-1] + 1
    x = 0.7 * random.normal(size=(rows, 3)) + 0.7 * random.normal(size=(count, 3))[patient]
    y = 2 * line(x) + random.normal(size=count)[patient] + 0.5 * random.normal(size=rows)
    return as_table(x, y, age=random.integers(25, 80, count)[patient], height=random.integers(150, 195, count)[patient])


def customers(random, rows):
    """Six rows each, and a label that nothing foretells."""
    customer = np.arange(rows) // 6
    count = customer[-1] + 1
    x = 0.5 * random.normal(size=(rows, 4)) + random.normal(size=(count, 4))[customer]
    return as_table(x, random.integers(2, size=count)[customer], konto=[f"K{n}" for n in customer])


def daily(level):
    def draw(random, rows):
        x = random.normal(size=(rows, 2))
        return as_table(x, level(random, np.arange(rows), x), day=pd.date_range("2021-01-01", periods=rows))

    return draw


def growth(random, day, x):
    return 100 + 0.1 * day + (day / 45) ** 2 + 4 * x[:, 0] + random.normal(0, 3, len(day))


def wandering(random, day, x):
    return 300 + random.normal(0, 1, len(day)).cumsum() + 15 * x[:, 0] + random.normal(0, 3, len(day))


def walk(random, day, x):
    return 500 + random.normal(0, 2, len(day)).cumsum()


GOOD, SIGNAL = ("good_fit",), ("good_fit", "high_variance", "high_bias")
KINDS = {
    "a line": Kind(400, numbers(5), GOOD),
    "bends, little noise": Kind(250, numbers(4, bends, 0.1), ("high_variance",)),
    "two classes": Kind(400, labels(5, 1.5), GOOD),
    "log-normal prices": Kind(400, prices, GOOD),
    "counts": Kind(400, counts, GOOD),
    "log-normal inputs": Kind(250, skewed_inputs, SIGNAL),
    "patients with no key": Kind(400, patients, GOOD),
    "customers, no signal": Kind(360, customers, ("no_signal",)),
    "smooth growth": Kind(500, daily(growth), SIGNAL, in_time=True),
    "a wandering level": Kind(500, daily(wandering), SIGNAL, in_time=True),
    "a random walk": Kind(500, daily(walk), ("no_signal",), in_time=True),
}


def once(name, seed, **settings):
    """Whether the nested and the test interval hold the shipped model's true error, their widths, and the verdict."""
    kind = KINDS[name]
    frame, new = kind.tables(seed)
    result = fitgraph.select(frame, "y", jobs=1, **settings)
    record, model = result.to_dict(), result.model
    if kind.in_time:
        # Over the stated horizon. A run that saw no time order is held to a fifth of the table's length.
        days = record["horizon"]["folds"] / 86_400 if record["horizon"] else kind.rows / 5
        new = new[: round(days)]
    if record["task"] == "regression":
        truth = root_mean_squared_error(new["y"], model.predict(new))
    else:
        truth = log_loss(new["y"], model.predict_proba(new))
    parts = [record["nested"], record["test"]]
    holds = [part["low"] <= truth <= part["high"] for part in parts]
    widths = [(part["high"] - part["low"]) / truth for part in parts]
    return *holds, *widths, bool(record["diagnosis"]) and record["diagnosis"]["verdict"] in kind.verdicts


def main(repeats=30, first=FIRST_SEED, **settings):
    print(f"Coverage of {repeats} repeats, and in brackets the median width as a share of the true error.")
    header("kind", "nested", "test", "verdict right")
    seeds, shares = range(int(first), int(first) + int(repeats)), []
    for name in KINDS:
        runs = np.array(Parallel(-1)(delayed(once)(name, seed, **settings) for seed in seeds))
        shares.append(runs[:, [0, 1, 4]].mean(axis=0))
        cells = (f"{share:.0%} ({width:.2f})" for share, width in zip(shares[-1], np.median(runs[:, 2:4], axis=0)))
        row(name, *cells, f"{shares[-1][2]:.0%}")
    for title, combine in (("mean", np.mean), ("worst", np.min)):
        row(f"**{title}**", *(f"**{share:.1%}**" for share in combine(shares, axis=0)))
