"""A direct test of whether rows are independent.

A cheap model predicts each row without the rows that go with it. If those rows then share their errors, random folds
would let any flexible model copy the answer from them.
"""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from scipy.stats import f, rankdata
from sklearn.tree import ExtraTreeRegressor

from ..core.arrays import Array, one_hot
from ..model.preparation import relevance
from ..tables.dataset import Dataset

ROWS = 3000  # enough to see a shared error of 2%, in a fraction of a second
FOLDS = 3
_COLUMNS, _CLASSES = 40, 10
_TREES, _LEAST_LEAF = 10, 5
# Several columns and widths of time are tried on each table, so the bar is high.
_SIGNIFICANCE = 1e-4


def outputs(data: Dataset, rows: Array) -> Array:
    """The target as columns of numbers: flags for the commonest classes, or ranks, which no outlier sways."""
    y = data.y[rows]
    if not data.classes:
        return np.asarray(rankdata(y)[:, None] / len(y))
    if data.classes == 2:
        return np.asarray(y[:, None], dtype=float)
    return one_hot(y, data.classes)[:, np.argsort(-np.bincount(y, minlength=data.classes), kind="stable")[:_CLASSES]]


def held_out_errors(
    data: Dataset, rows: Array, folds: Array, unused: Collection[str], unused_numbers: Collection[int] = ()
) -> tuple[Array, Array]:
    """The cheap model's errors and predictions for these rows, each made without the row's own fold."""
    x, y = _inputs(data, rows, unused, unused_numbers), outputs(data, rows)
    predictions = np.empty_like(y)

    def predict(fold: int) -> None:
        held = folds == fold
        predictions[held] = _predict(x[~held], y[~held], x[held])

    with ThreadPoolExecutor(FOLDS) as pool:
        list(pool.map(predict, np.unique(folds)))
    return y - predictions, predictions


def _inputs(data: Dataset, rows: Array, unused: Collection[str], unused_numbers: Collection[int]) -> Array:
    schema = data.schema
    used = np.array([name not in unused for name in schema.names])
    numbers = used[schema.number_sources] & ~np.isin(np.arange(len(schema.number_sources)), list(unused_numbers))
    x = np.column_stack(
        [data.inputs.numbers[rows][:, numbers], data.inputs.codes[rows][:, used[schema.sources("category")]]]
    )
    if x.shape[1] > _COLUMNS:
        strength = relevance(np.nan_to_num(x), data.y[rows], data.classes, None)
        x = x[:, np.argsort(-strength, kind="stable")[:_COLUMNS]]
    return np.asarray(rankdata(np.where(np.isnan(x), -np.inf, x), axis=0) / len(x) - 0.5)


def _predict(x: Array, y: Array, new: Array) -> Array:
    """A lightly shrunk line, and a few randomised trees on what it leaves."""
    centre, mean = x.mean(axis=0), y.mean(axis=0)
    if not x.shape[1]:
        return np.asarray(np.tile(mean, (len(new), 1)))
    x, new = x - centre, new - centre
    slopes = np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ (y - mean))
    rest, predictions = y - mean - x @ slopes, mean + new @ slopes
    x, new = np.ascontiguousarray(x, np.float32), np.ascontiguousarray(new, np.float32)
    for seed in range(_TREES):
        tree = ExtraTreeRegressor(min_samples_leaf=_LEAST_LEAF, random_state=seed).fit(x, rest, check_input=False)
        predictions += tree.predict(new, check_input=False).reshape(len(new), -1) / _TREES
    return np.asarray(predictions)


def shared_error(errors: Array, clusters: Array) -> float:
    """The share of the errors' variance that rows of one cluster have in common; 0 unless it is beyond chance."""
    clusters = pd.factorize(clusters)[0]
    share, p_value, squares = _analysis_of_variance(errors, clusters)
    # Two rare events that fall together by luck must not decide.
    others = clusters != squares.argmax()
    if (
        p_value > _SIGNIFICANCE
        or _analysis_of_variance(errors[others], pd.factorize(clusters[others])[0])[1] > _SIGNIFICANCE**0.5
    ):
        return 0.0
    return share


def _analysis_of_variance(errors: Array, clusters: Array) -> tuple[float, float, Array]:
    """The intraclass correlation, its p-value, and each cluster's sum of squares."""
    sizes = np.bincount(clusters)
    between_freedom, within_freedom = len(sizes) - 1, len(clusters) - len(sizes)
    if between_freedom < 1 or within_freedom < 1:
        return 0.0, 1.0, np.zeros(1)
    errors = errors - errors.mean(axis=0)
    squares = sum(np.bincount(clusters, column) ** 2 for column in errors.T) / sizes
    within = max(((errors**2).sum() - squares.sum()) / within_freedom, 1e-300)
    ratio = min(squares.sum() / between_freedom / within, 1e12)
    typical_size = (len(clusters) - sizes @ sizes / len(clusters)) / between_freedom
    share = (ratio - 1) / (ratio - 1 + typical_size)
    return float(share), float(f.sf(ratio, between_freedom, within_freedom)), squares
