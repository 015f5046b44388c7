"""The user's own scikit-learn estimator or pipeline. It has no path: each setting is a fit."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from ..core.arrays import Array, one_hot, sigmoid, smoothed, softmax
from .base import Family, Grid, Parameter, Params, Path, Shape, Training, Walk

_PREPARES_COLUMNS = re.compile(r"ColumnTransformer|Encoder|Vectorizer|Imputer")
_LOGARITHMIC = {"C", "alpha", "gamma", "lambda", "learning_rate", "learning_rate_init"}


class Own(Family):
    trials = 20

    def __init__(self, name: str, estimator: Any, searched: Iterable[str]) -> None:
        self.name, self.estimator = name, estimator
        self.parameters = tuple(
            Parameter(key, log=key.split("__")[-1] in _LOGARITHMIC, least=-np.inf, unchecked=True) for key in searched
        )
        self.regression, self.classification = not is_classifier(estimator), not is_regressor(estimator)
        self.uncalibrated = self.classification and not hasattr(estimator, "predict_proba")
        self.takes_frame = any(_PREPARES_COLUMNS.search(type(part).__name__) for part in self.parts())

    def parts(self) -> list[Any]:
        return [self.estimator, *self.estimator.get_params().values()]

    def defaults(self, shape: Shape, params: Params) -> Grid:
        return {}

    def seconds(self, shape: Shape, params: Params, path: Grid) -> float:
        return 5e-3 + shape.rows * shape.width * 1e-6

    def requirements(self) -> list[str]:
        return [(part if hasattr(part, "__qualname__") else type(part)).__module__ for part in self.parts()]

    def weight_keyword(self) -> str | None:
        """How `fit` takes row weights, if it does."""
        prefix, last = "", self.estimator
        while isinstance(last, Pipeline):
            prefix, last = f"{prefix}{last.steps[-1][0]}__", last.steps[-1][1]
        return f"{prefix}sample_weight" if has_fit_parameter(last, "sample_weight") else None

    def fit(self, data: Training, params: Params, path: Grid) -> Path:
        # Values may be estimators too, which fits that run side by side must not share.
        estimator = clone(self.estimator).set_params(**clone(dict(params), safe=False))
        unseeded = [k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None]
        estimator.set_params(**dict.fromkeys(unseeded, data.seed))
        model = Fitted(estimator, None if self.takes_frame else data.table_order, data.classes)
        weights = {} if data.weights is None else {str(self.weight_keyword()): data.weights}
        estimator.fit(model.arrange(data.x), data.y, **weights)
        return Walk(iter([(model, None)]), data.watched)


@dataclass(frozen=True)
class Fitted:
    estimator: Any
    order: Array | None
    classes: int

    def arrange(self, x: Any) -> Any:
        return x.copy() if self.order is None else x[:, self.order]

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
