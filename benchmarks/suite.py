"""The public tables on which models are compared, and how a model is scored on one."""

import numpy as np
import pandas as pd
import sklearn.datasets
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

from .common import datasets, timed

TARGET = "target"
# No default was tuned on these, so keep it that way. Each with whether its target is a class.
UNTUNED = {"auto": False, "breast_cancer": True, "diabetes": False, "digits": True, "usps": True}


def _untuned(name, folder):
    files = {
        "auto": ("auto.csv", "mpg", ["name"]),
        "usps": ("usps_zip.csv.gz", "digit", ["split"]),
    }
    if name not in files:
        return getattr(sklearn.datasets, f"load_{name}")(as_frame=True).frame
    file, target, unused = files[name]
    return pd.read_csv(folder / "textbook" / file).drop(columns=unused).rename(columns={target: TARGET})


def tables(names=None):
    """Each table's name, whether its target is a class, three quarters of its rows, and the rest."""
    if not (folder := datasets()):
        return
    tasks = pd.read_csv(folder / "suite/index.csv", index_col="name").task
    for name in names or tasks.index:
        if name in UNTUNED:
            frame, is_class = _untuned(name, folder), UNTUNED[name]
        else:
            frame, is_class = pd.read_csv(folder / f"suite/{name}.csv.gz"), tasks[name] != "regression"
        if is_class:
            frame[TARGET] = frame[TARGET].astype(str).str.strip()
        strata = frame[TARGET] if is_class else None
        yield name, is_class, *train_test_split(frame, test_size=0.25, random_state=0, stratify=strata)


def scored(model, classes, test):
    """The log loss, or without classes the RMSE, and the rows predicted in a second."""
    inputs, truth = test.drop(columns=TARGET), test[TARGET]
    predict = model.predict if classes is None else model.predict_proba
    seconds, predictions = timed(lambda: np.asarray(predict(inputs), dtype=float), times=2)
    if classes is None:
        return root_mean_squared_error(truth, predictions), len(test) / seconds
    places = pd.Index(map(str, classes)).get_indexer(truth)
    shares = predictions / predictions.sum(axis=1, keepdims=True)
    return log_loss(places, shares, labels=range(len(classes))), len(test) / seconds
