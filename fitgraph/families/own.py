"""The user's own scikit-learn estimator or pipeline. It has no path: each setting is a fit."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from ..core.arrays import Array, one_hot, sigmoid, smoothed, softmax
from .base import Family, Grid, Parameter, Params, Path, Shape, Training, Walk

_AWKWARD = re.compile(r'[][<>{}":,]')  # LightGBM or XGBoost refuses these in a column's name
_UNSET = (None, "deprecated")  # scikit-learn's TargetEncoder has the second, and then shuffles without a seed
_LOGARITHMIC = {"C", "alpha", "gamma", "lambda", "learning_rate", "learning_rate_init"}


class UserEstimator(Family):
    trials = 20
    takes_link = False

    def __init__(self, name: str, estimator: Any, searched: Iterable[str], raw_columns: bool | None) -> None:
        self.name, self.estimator = name, estimator
        self.parameters = tuple(
            Parameter(key, log=key.split("__")[-1] in _LOGARITHMIC, least=-np.inf, unchecked=True) for key in searched
        )
        self.regression, self.classification = not is_classifier(estimator), not is_regressor(estimator)
        self.uncalibrated = self.classification and not hasattr(estimator, "predict_proba")
        self.takes_frame = any(map(_prepares_columns, self.parts())) if raw_columns is None else raw_columns

    def parts(self) -> list[Any]:
        return [self.estimator, *self.estimator.get_params().values()]

    def defaults(self, shape: Shape, params: Params) -> Grid:
        return {}

    def requirements(self) -> list[str]:
        return [(part if hasattr(part, "__qualname__") else type(part)).__module__ for part in self.parts()]

    def is_customised(self, given: Collection[str]) -> bool:
        return True

    def objection(self, given: Grid, has_weights: bool) -> str | None:
        return "its estimator takes no sample_weight" if has_weights and not self._weight_keyword() else None

    def _weight_keyword(self) -> str | None:
        """How `fit` takes row weights, if it does."""
        prefix, last = "", self.estimator
        while isinstance(last, Pipeline):
            prefix, last = f"{prefix}{last.steps[-1][0]}__", last.steps[-1][1]
        return f"{prefix}sample_weight" if has_fit_parameter(last, "sample_weight") else None

    def fit(self, data: Training, params: Params, path: Grid) -> Path:
        # Values may be estimators too, which fits that run side by side must not share.
        estimator = clone(self.estimator).set_params(**clone(dict(params), safe=False))
        unseeded = [k for k, v in estimator.get_params().items() if k.endswith("random_state") and v in _UNSET]
        estimator.set_params(**dict.fromkeys(unseeded, data.seed))
        if self.takes_frame:
            model = Fitted(estimator, None, data.classes)
        else:
            names = _acceptable(np.take(data.column_names(), data.table_order).tolist())
            model = Fitted(estimator, data.table_order, data.classes, names)
        weights = {} if data.weights is None else {str(self._weight_keyword()): data.weights}
        try:
            estimator.fit(model.arrange(data.x), data.y, **weights)
        except pd.errors.InvalidIndexError:
            raise TypeError("it indexes its DataFrame as an array; call np.asarray(X) first") from None
        return Walk(iter([(model, None)]), data.evaluated)


def _prepares_columns(part: Any) -> bool:
    """Whether it is a transformer that picks columns, takes words, or fills blanks."""
    if not isinstance(part, BaseEstimator) or not hasattr(part, "transform") or isinstance(part, Pipeline):
        return False
    takes = get_tags(part).input_tags
    is_imputer = hasattr(part, "missing_values")
    return isinstance(part, ColumnTransformer) or is_imputer or takes.string or takes.categorical or takes.dict


def _acceptable(names: list[str]) -> list[str]:
    """Names that every library takes, and that all differ."""
    taken: dict[str, None] = {}
    for name in (_AWKWARD.sub("_", name) for name in names):
        while name in taken:
            name += "_"
        taken[name] = None
    return list(taken)


@dataclass(frozen=True)
class Fitted:
    estimator: Any
    order: Array | None  # of the prepared columns; None for raw ones
    classes: int
    names: list[str] | None = None  # of the prepared columns; a model of format 1 was fitted on an array

    def arrange(self, x: Any) -> Any:
        if self.order is None:
            return x.copy()
        return x[:, self.order] if self.names is None else pd.DataFrame(x[:, self.order], columns=self.names)

    def __call__(self, x: Any) -> Array:
        x = self.arrange(x)
        if not self.classes:
            return np.asarray(self.estimator.predict(x), dtype=float).ravel()
        if hasattr(self.estimator, "predict_proba"):
            shares = np.asarray(self.estimator.predict_proba(x), dtype=float)
        elif hasattr(self.estimator, "decision_function"):
            scores = self.estimator.decision_function(x)
            return softmax(scores) if self.classes > 2 else sigmoid(scores)
        else:
            shares = smoothed(one_hot(self.estimator.predict(x), self.classes), 1, 0.5, self.classes)
        return shares if self.classes > 2 else shares[:, 1]
