"""The default sampler beside random order: the same starters and the same number of fits, for boosting."""

import numpy as np
from joblib import Parallel, delayed

import fitgraph

from .common import geometric_mean, header, row
from .suite import TARGET, scored, tables

MOST_CLASSES, MOST_ROWS = 5, 8000  # which keeps the whole to a few minutes


def losses(is_class, train, test, **settings):
    """The best inner loss, and the chosen model's loss on the held-out rows."""
    # A holdout takes one fit for each trial, and screens none.
    settings |= {"families": ["boosting"], "validation": "holdout", "test_size": 0, "diagnose": False, "jobs": 1}
    result = fitgraph.select(train, TARGET, task=None if is_class else "regression", **settings)
    held_out, _ = scored(result.model, result.model.classes_ if is_class else None, test)
    return np.array([result.to_dict()["inner_best"], held_out])


def compare(name, *table, trials):
    sampled, at_random = (losses(*table, trials=trials, sampler=one) for one in (None, "optuna.samplers.RandomSampler"))
    return name, *(sampled / at_random)


def main(trials=24):
    small = [
        (name, is_class, train, test)
        for name, is_class, train, test in tables()
        if len(train) <= MOST_ROWS and not (is_class and train[TARGET].nunique() > MOST_CLASSES)
    ]
    compared = Parallel(-1)(delayed(compare)(*table, trials=int(trials)) for table in small)
    header("table", "inner loss, over random order's", "held-out loss, over random order's")
    for name, *ratios in compared:
        row(name, *(f"{ratio:.3f}" for ratio in ratios))
    for title, ratios in zip(("Inner", "Held out"), list(zip(*compared))[1:]):
        lower, higher = (sum(side * (ratio - 1) > 0 for ratio in ratios) for side in (-1, 1))
        print(f"{title}: geometric mean {geometric_mean(ratios):.3f}; lower on {lower}, higher on {higher}.")
