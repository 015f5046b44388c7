"""The names that the setting `metric` takes."""

import re
from typing import Any

lazy from sklearn.metrics import get_scorer_names

from ..core.errors import suggestion

FOR_NUMBERS = ("rmse", "mse", "mae", "r2", "mape", "rmsle", "poisson")
FOR_CLASSES = (
    "log_loss", "brier", "accuracy", "balanced_accuracy", "f1", "precision", "recall", "mcc", "roc_auc",
    "average_precision",
)  # fmt: skip
BUILT_IN = (*FOR_NUMBERS, *FOR_CLASSES, "cost")
# Built-in metrics score a whole path at once, so they stand in for scikit-learn's names for the same thing.
_IN_SCIKIT_LEARN = {
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_squared_error": "mse",
    "neg_mean_absolute_error": "mae",
    "neg_mean_absolute_percentage_error": "mape",
    "neg_root_mean_squared_log_error": "rmsle",
    "neg_mean_poisson_deviance": "poisson",
    "neg_log_loss": "log_loss",
    "neg_brier_score": "brier",
    "matthews_corrcoef": "mcc",
    "roc_auc_ovr": "roc_auc",
}


def checked_metric(metric: Any) -> Any:
    """An import path is checked when it is imported."""
    if metric is None or callable(metric):
        return metric
    if not isinstance(metric, str):
        raise ValueError("A metric is a name, a scikit-learn scorer, a function or an import path")
    if metric == "lift":
        raise ValueError("Lift is precision over a constant; use precision, with top or threshold")
    metric = _IN_SCIKIT_LEARN.get(metric, metric)
    if metric not in BUILT_IN and re.fullmatch(r"[\w\- ]*", metric) and metric not in get_scorer_names():
        hint = suggestion(metric.lower(), [*BUILT_IN, *get_scorer_names()], most=len(BUILT_IN))
        raise ValueError(f"There is no such metric. {hint}")
    return metric
