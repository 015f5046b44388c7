"""Whether `time_limit` is kept, and what a second core gains."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from resource import RUSAGE_SELF, getrusage

import numpy as np
import pandas as pd

from fitgraph import select

from .common import generated, header, row, timed


def many_classes():
    random, classes = np.random.default_rng(0), np.arange(8000) % 400
    x = random.normal(size=(400, 20))[classes] + 0.8 * random.normal(size=(8000, 20))
    return pd.DataFrame(x).add_prefix("x").assign(y=[f"c{one}" for one in classes]).sample(frac=1, random_state=0)


def many_categories():
    random = np.random.default_rng(0)
    levels, effects = random.integers(0, 60, (20_000, 200)), random.normal(size=(60, 8))
    y = np.take_along_axis(effects, levels[:, :8], axis=0).sum(axis=1) + random.normal(size=len(levels))
    return pd.DataFrame(np.char.add("level", levels.astype(str))).add_prefix("c").assign(y=y)


# name: what makes the table, and its limit in seconds
LIMITED = {
    "300 × 10": (partial(generated, 300, 10, False, 1), 3),
    "300 × 2,000": (partial(generated, 300, 2000, True, 1), 10),
    "5,000 × 30": (partial(generated, 5000, 30, True, 1), 10),
    "8,000 rows of 400 classes": (many_classes, 10),
    "20,000 rows of 200 categories": (many_categories, 10),
    "50,000 × 20": (partial(generated, 50_000, 20, False, 1), 20),
    "1,000,000 × 50": (partial(generated, 1_000_000, 50, True, 1), 45),
}


def limited(name):
    make, limit = LIMITED[name]
    seconds, result = timed(partial(select, make(), "y", time_limit=limit))
    counts = result.trials.groupby("study")["trial"].nunique()
    gibibytes = getrusage(RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts in KiB
    return name, limit, seconds, gibibytes, f"{counts.min()} to {counts.max()}", result.to_dict()["selected"]["family"]


def main():
    header("table", "limit, s", "took, s", "peak memory, GiB", "trials in each study", "chosen")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:  # so that each peak is its own
        for cells in fresh.map(limited, LIMITED):
            row(*cells)

    header("default selection", "one core, s", "two cores, s", "ratio")
    for rows in (1000, 10_000):
        one, two = (timed(partial(select, generated(rows, 10, seed=1), "y", jobs=jobs))[0] for jobs in (1, 2))
        row(f"{rows:,} × 10", one, two, one / two)
