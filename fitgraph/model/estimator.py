"""The shipped model: a scikit-learn estimator that takes raw rows."""

from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags

from ..core.arrays import Array
from ..core.errors import InputError
from .bins import columns_of
from .columns import as_column
from .decision import Decision, combine
from .frames import as_frame, has_names
from .member import Member
from .profile import Profile
from .ranges import Ranges
from .schema import Inputs, Schema, infer_numbers

_ROWS_AT_ONCE = 20_000
_FITTER_OF_FORMAT_1 = "fitgraph.shipping:refit"  # later recipes name theirs


class Model(BaseEstimator):  # type: ignore[misc]
    """The chosen model. `recipe` holds what was chosen, so that a clone can be fitted on other rows."""

    # What its run found out about it. None of that holds for a fit on other rows.
    ranges_: Ranges | None = None
    profile_: Profile | None = None
    promise_: dict[str, Any] | None = None
    own_metric_: Any = None  # the user's function, which is not saved with the model

    def __init__(self, recipe: dict[str, Any]) -> None:
        self.recipe = recipe

    def adopt(self, schema: Schema, members: list[Member]) -> Self:
        self.schema_, self.members_ = schema, members
        self.ranges_ = self.profile_ = self.promise_ = self.own_metric_ = None
        self.feature_names_in_ = np.array(schema.names, dtype=object)
        self.n_features_in_ = len(schema.names)
        if self._labels is not None:
            self.classes_ = np.sort(self._labels)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits the same settings on other rows. Unlike predicting, this needs fitgraph installed."""
        refit = resolve_name(self.recipe.get("fitted_by", _FITTER_OF_FORMAT_1))
        return self.adopt(*refit(self.recipe, self._frame(X), self._target(y), sample_weight))

    def predict(self, X: Any) -> Array:
        return self.answers(self.raw(self._inputs(X)))

    @property
    def predict_proba(self) -> Any:
        """Probabilities, with a column for each of `classes_`."""
        if self._labels is None:
            raise AttributeError("A regression model has no predict_proba.")
        return self._predict_proba

    def _predict_proba(self, X: Any) -> Array:
        return self._by_class(self.raw(self._inputs(X)))

    def predict_interval(self, X: Any, level: float = 0.9) -> pd.DataFrame:
        """`low` and `high` for each row: a range that holds the actual value for this share of new rows."""
        ranges = self.predict_table(X, level)[["low", "high"]]
        return ranges.set_axis(X.index) if isinstance(X, pd.DataFrame) else ranges

    def predict_table(self, X: Any, level: float | None = None) -> pd.DataFrame:
        """`prediction`, and `probability_<label>` for each class. With a `level`, also `low` and `high`."""
        return self.table_of(self._inputs(X), level)

    def table_of(self, inputs: Inputs, level: float | None = None) -> pd.DataFrame:
        if level is not None and self.recipe["labels"] is not None:
            raise InputError("Ranges are for a numeric target; for classes, use the probabilities.")
        if level is not None and getattr(self, "ranges_", None) is None:
            raise InputError(
                "This model has no ranges, as it is from an earlier release or was fitted again; select it again."
            )
        raw = self.raw(inputs)
        table = pd.DataFrame({"prediction": self.answers(raw), **self.probability_columns(raw)})
        if level is not None and self.ranges_:
            table["low"], table["high"] = self.ranges_(raw, columns_of(self.schema_, inputs), level)
        return table

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        measure = r2_score if self._labels is None else accuracy_score
        return float(measure(self._target(y), self.predict(X), sample_weight=sample_weight))

    def raw(self, inputs: Inputs) -> Array:
        if not len(inputs):
            raise InputError("The data has no rows to predict.")
        pieces = (inputs.take(slice(i, i + _ROWS_AT_ONCE)) for i in range(0, len(inputs), _ROWS_AT_ONCE))
        shares = [member["share"] for member in self.recipe["members"]]
        calibration, classes = self.recipe.get("calibration"), 0 if self._labels is None else len(self._labels)

        def predict(piece: Inputs) -> Array:
            return combine((member.predict(piece) for member in self.members_), shares, calibration, classes)

        return np.concatenate(list(map(predict, pieces)))

    def answers(self, raw: Array) -> Array:
        decision, labels = Decision(**self.recipe["decision"]), self._labels
        if labels is None:
            return decision.answer(raw, 0)
        return np.asarray(labels[decision.answer(raw, len(labels)).astype(int)])

    def probability_columns(self, raw: Array) -> dict[str, Array]:
        if self._labels is None:
            return {}
        return {f"probability_{label}": p for label, p in zip(self.classes_, self._by_class(raw).T)}

    def _by_class(self, raw: Array) -> Array:
        shares = raw if raw.ndim == 2 else np.column_stack([np.maximum(1 - raw, np.finfo(float).epsneg), raw])
        return np.asarray(shares[:, np.argsort(self.recipe["labels"])])

    @property
    def _labels(self) -> Array | None:
        """The classes in the members' order, which puts the positive class last."""
        labels: Array | None = self.recipe["labels"]
        return labels

    def _target(self, y: Any) -> Array:
        cells = as_column(np.ravel(y) if np.ndim(y) == 2 else y)
        return infer_numbers(cells) if self._labels is None else np.asarray(cells)

    def _inputs(self, X: Any) -> Inputs:
        return self.schema_.read(self._frame(X))

    def _frame(self, X: Any) -> pd.DataFrame:
        frame = as_frame(X)
        is_numbered = frame.columns.tolist() == [str(place) for place in range(frame.shape[1])]
        needed = {column["name"] for column in self.recipe["columns"]}
        if not is_numbered or (has_names(X) and needed <= set(frame.columns)):
            return frame
        for names in (self.recipe["offered"], [column["name"] for column in self.recipe["columns"]]):
            if len(names) == frame.shape[1]:
                return frame.set_axis(names, axis=1)
        return frame

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "own_metric_"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # scikit-learn would warn of another version, on which only the user's own estimator depends.
        self.__dict__.update({name: value for name, value in state.items() if name != "_sklearn_version"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self._labels is None:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"Model({' + '.join(member['family'] for member in self.recipe['members'])})"
