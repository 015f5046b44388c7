"""Held-out loss of a default selection given 15 s, nested estimate included, beside FLAML given 30 s."""

import warnings

import numpy as np
import pandas as pd
from flaml import AutoML
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

import fitgraph
from fitgraph.tables.samples import load_sample

from .common import datasets, geometric_mean, header, row, timed

# name: target, whether it is a class, columns to leave out
BUNDLED = {
    "breast_cancer": ("diagnosis", True, []),
    "diabetes": ("progression", False, []),
    "digits": ("digit", True, []),
}
PUBLIC = {
    "concrete": ("strength", False, []),
    "titanic": ("survived", True, ["boat", "body", "name"]),
    "wine_quality_white": ("quality", False, []),
    "telco_churn": ("Churn", True, ["customerID"]),
    "california_housing": ("median_house_value", False, []),
    "adult": ("income", True, ["fnlwgt"]),
}


def tables():
    yield from ((name, load_sample(name), *about) for name, about in BUNDLED.items())
    if folder := datasets():
        for name, about in PUBLIC.items():
            yield name, pd.read_csv(folder / f"tables/{name}.csv.gz", na_values=" ").dropna(subset=about[0]), *about


def losses(frame, target, is_class, seed):
    # Copies would fall on both sides of this split, and reward reciting.
    frame = frame.drop_duplicates()
    train, test = train_test_split(
        frame, test_size=0.25, random_state=seed, stratify=frame[target] if is_class else None
    )
    task = {} if is_class else {"task": "regression"}
    seconds, ours = timed(lambda: fitgraph.select(train, target, time_limit=15, test_size=0, seed=seed, **task).model)
    peer, as_objects = AutoML(), dict.fromkeys(frame.select_dtypes("string").columns, object)
    with warnings.catch_warnings(action="ignore"):
        peer.fit(
            dataframe=train.astype(as_objects), label=target, time_budget=30, seed=seed, verbose=0,
            task="classification" if is_class else "regression", metric="log_loss" if is_class else "rmse",
        )  # fmt: skip
        x, y = test.astype(as_objects).drop(columns=target), test[target]
        scores = [
            log_loss(y, m.predict_proba(x)) if is_class else root_mean_squared_error(y, m.predict(x))
            for m in (ours, peer)
        ]
    return *scores, seconds


def main(splits=5):
    header("table", "fitgraph", "FLAML", "ratio ± standard error", "longest selection, s")
    ratios = []
    for name, frame, target, is_class, unused in tables():
        runs = [losses(frame.drop(columns=unused), target, is_class, seed) for seed in range(int(splits))]
        ours, theirs, seconds = np.array(runs).T
        ratios.append(geometric_mean(ours / theirs))
        row(
            name,
            f"{ours.mean():.4g}",
            f"{theirs.mean():.4g}",
            f"{ratios[-1]:.3f} ± {pd.Series(ours / theirs).sem():.3f}",
            seconds.max(),
        )
    better = sum(ratio < 1 for ratio in ratios)
    print(f"\nGeometric mean {geometric_mean(ratios):.3f}; better on {better} of {len(ratios)}.")
