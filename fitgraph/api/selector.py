"""`select()` as a scikit-learn estimator."""

from typing import Any, Self, Unpack

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, check_consistent_length
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ..core.arrays import Array
from ..core.errors import InputError
from ..model.columns import as_column
from ..model.frames import as_frame, has_names
from ..settings.definition import OF_THE_SOURCE, Settings
from ..settings.described import takes_settings
from .keywords import SelectorKeywords
from .selection import select

_TARGET, _WEIGHT, _GROUP = "(target)", "(weight)", "(group)"


def _as_array(values: Any) -> Array:
    """A value for each row, in its plain form."""
    if (not hasattr(values, "dtype") and not hasattr(values, "type")) or np.ndim(values) != 1:
        values = column_or_1d(values, warn=True)
    cells = as_column(values)
    # Only as objects do whole numbers with blanks keep their digits.
    return np.asarray(cells.astype(object) if cells.dtype.kind in "biu" and cells.hasnans else cells)


def _has_classes(selector: ModelSelector) -> bool:
    return hasattr(selector, "classes_") if hasattr(selector, "result_") else selector.task != "regression"


@takes_settings(Settings, but=["data", "target", "schedule", *OF_THE_SOURCE])
class ModelSelector(BaseEstimator):  # type: ignore[misc]
    """`select` as a scikit-learn estimator: it chooses a model in `fit`, and predicts with it.

    Parameters
    ----------
    task : "regression", "classification", "binary", "multiclass" or None, default None
        Inferred in `fit`. Set it where scikit-learn must know it before, as in `cross_val_score`.
    test_size : float, default 0.0
        Share of rows held out. Unlike in `select`, there are none by default.
    {settings}

    Attributes
    ----------
    result_ : Result
        The scores, trials and figures of the selection.
    model_ : estimator
        The chosen model.
    classes_ : ndarray
        The labels, for a classifier.

    Examples
    --------
    >>> import fitgraph
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> fitgraph.ModelSelector(task="classification", families=["logistic"]).fit(X, y).predict(X[:2])
    array([0, 0])
    """

    def __init__(self, task: str | None = None, test_size: float = 0.0, **settings: Unpack[SelectorKeywords]) -> None:
        self.task, self.test_size, self._settings = task, test_size, settings

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"task": self.task, "test_size": self.test_size, **self._settings}

    def set_params(self, **params: Any) -> Self:
        self.__init__(**(self.get_params() | params))  # type: ignore[misc]
        return self

    def fit(self, X: Any, y: Any, **by_row: Any) -> Self:
        """Like `GridSearchCV.fit`, it takes `sample_weight` and `groups`."""
        sample_weight, groups = by_row.pop("sample_weight", None), by_row.pop("groups", None)
        if by_row:
            raise TypeError(f"fit takes sample_weight and groups, not {next(iter(by_row))}.")
        if y is None:
            raise InputError("ModelSelector requires y to be passed, but the target y is None.")
        frame, y, settings = self._frame(X, reset=True), _as_array(y), self.get_params()
        check_consistent_length(frame, y, sample_weight, groups)
        if pd.isna(y).any() or (y.dtype.kind == "f" and np.isinf(y).any()):
            raise InputError("y holds NaN or infinity; leave those rows out, or use select().")
        if self.task in ("classification", "binary", "multiclass"):
            check_classification_targets(y)
            if len(pd.unique(y if sample_weight is None else y[np.asarray(sample_weight) != 0])) < 2:
                raise InputError("y has one class where sample_weight is not zero; a model needs at least two.")
            settings["task"] = "multiclass" if self.task == "classification" else self.task
        if len(frame) < 2:
            raise InputError("One sample is too few: got n_samples = 1.")
        roles = {_TARGET: y}
        for setting, name, values in (("weight", _WEIGHT, sample_weight), ("group", _GROUP, groups)):
            if values is not None:
                settings[setting], roles[name] = name, _as_array(values)
        self.result_ = select(frame.assign(**roles), _TARGET, **settings)
        self.model_ = self.result_.model
        self.__dict__.pop("classes_", None)
        if hasattr(self.model_, "classes_"):
            self.classes_ = self.model_.classes_.astype(y.dtype)
        return self

    def predict(self, X: Any) -> Array:
        """The chosen model's predictions, as your own labels for classes."""
        check_is_fitted(self)
        answers = self.model_.predict(self._frame(X))
        return answers.astype(self.classes_.dtype) if hasattr(self, "classes_") else answers

    @available_if(_has_classes)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Probabilities, with a column for each of `classes_`."""
        check_is_fitted(self)
        return np.asarray(self.model_.predict_proba(self._frame(X)))

    def predict_interval(self, X: Any, level: float = 0.9) -> pd.DataFrame:
        """For a number, `low` and `high`: a range that holds the actual value for this share of new rows."""
        check_is_fitted(self)
        return self.model_.predict_interval(self._frame(X), level)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² or accuracy, as in scikit-learn, whatever metric chose the model."""
        check_is_fitted(self)
        return self.model_.score(self._frame(X), y, sample_weight)

    def _frame(self, X: Any, reset: bool = False) -> pd.DataFrame:
        if has_names(X) and (reset or hasattr(self, "feature_names_in_")):
            frame = as_frame(X)
            return validate_data(self, frame, reset=True, skip_check_array=True) if reset else frame
        if isinstance(X, pd.DataFrame) and "x0" in X.columns:  # the names that an array's columns were given
            return X
        cells = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(cells.shape[1])])
        return pd.DataFrame(cells, columns=names)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self, "classes_") or self.task not in (None, "regression"):
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags(multi_class=self.task != "binary")
        elif hasattr(self, "result_") or self.task == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        tags.target_tags.required = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
