"""Held-out loss on the suite, beside AutoGluon's stored figures.

python -m benchmarks quality [SECONDS [TABLE ...]], where 0 seconds means no time limit.
The table "untuned" stands for those that no default was tuned on.
"""

import numpy as np
import pandas as pd

import fitgraph

from .autogluon_peer import FIGURES
from .common import geometric_mean, header, row, timed
from .suite import TARGET, UNTUNED, scored, tables


def main(limit=30, *names):
    peer = pd.read_csv(FIGURES, index_col="table")
    header("table", "rows", "seconds", "loss", "over AutoGluon's", "rows predicted a second, over AutoGluon's")
    ratios, speeds = [], []
    for name, is_class, train, test in tables(list(UNTUNED) if names == ("untuned",) else names):
        task = {} if is_class else {"task": "regression"}
        settings = {"time_limit": float(limit) or None, "test_size": 0, **task}
        seconds, result = timed(lambda train=train, settings=settings: fitgraph.select(train, TARGET, **settings))
        loss, speed = scored(result.model, result.model.classes_ if is_class else None, test)
        ratios.append(loss / peer.loss[name])
        speeds.append(speed / peer.rows_a_second[name])
        row(name, f"{len(train) + len(test):,}", seconds, f"{loss:.5g}", f"{ratios[-1]:.3f}", speeds[-1])
    if ratios:
        print(
            f"\nLoss: geometric mean {geometric_mean(ratios):.3f}, median {np.median(ratios):.3f}, "
            f"worst {max(ratios):.3f}, lower on {sum(ratio < 1 for ratio in ratios)} of {len(ratios)}. "
            f"Predicting: geometric mean {geometric_mean(speeds):.1f}×, least {min(speeds):.1f}×."
        )
