import os
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

COMMAND = str(Path(sys.executable).with_name("fitgraph"))


def timed(work, times=1):
    """The least time of some runs, and the last result."""
    seconds = []
    for _ in range(times):
        began = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - began)
    return min(seconds), result


def step_seconds(home):
    """The time of each step of the latest run, from Prefect's database."""
    query = "select name, (julianday(end_time) - julianday(start_time)) * 86400 from task_run order by start_time"
    with closing(sqlite3.connect(f"{home}/prefect/prefect.db")) as database:
        return {name.rsplit("-", 1)[0]: seconds for name, seconds in database.execute(query)}


def generated(rows, columns, classes=False, seed=0):
    """Correlated inputs, with a linear part, an interaction, a bend and noise."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    score = x @ (random.normal(size=columns) / columns**0.5) + 0.5 * x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2])
    score += 0.7 * random.normal(size=rows)
    frame = pd.DataFrame(x, columns=[f"x{n:02}" for n in range(columns)])
    return frame.assign(y=(score > 0).astype(int) if classes else score)


def datasets():
    if folder := os.environ.get("FITGRAPH_DATASETS"):
        return Path(folder)
    print("FITGRAPH_DATASETS is not set, so the public tables are skipped.")
    return None


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))
