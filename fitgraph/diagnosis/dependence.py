"""Partial dependence: the mean prediction when one column is set to each of its values in turn.

scikit-learn's own function would read the raw rows again for every value, where this predicts them all at once.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..core.arrays import Array, mean, spaced
from ..model.bins import columns_of
from ..scoring.intervals import Gain
from .fold_model import FoldModel, with_columns_of

_COLUMNS, _ROWS, _STEPS, _LEVELS, _CLASSES = 4, 80, 12, 8, 6
_DONOR_ROWS = 5000
_ENDS = 0.02  # of a number's rows are left off each end, where there are too few to trust the curve
_BAND = (0.1, 0.9)


def partial_dependence(model: FoldModel, importance: Mapping[str, Gain]) -> pd.DataFrame:
    """For the leading columns: `column`, `value` or `level`, any `class`, `mean`, and the band `low` to `high`.

    The band holds most single rows' own curves, each moved to the mean's height. It is wide where the column's effect
    depends on other columns.
    """
    data = model.experimenter.session.plan.data
    known = data.inputs.take(model.split.train[spaced(len(model.split.train), _DONOR_ROWS)])
    rows, columns = model.split.scored[spaced(len(model.split.scored), _ROWS)], columns_of(data.schema, known)
    weights = None if data.weights is None else data.weights[rows]
    leading = [name for name, gain in importance.items() if name in columns and gain.size > gain.error]
    tables = []
    for name in leading[:_COLUMNS]:
        if len(donors := _rows_with_typical_values(columns[name])) < 2:
            continue
        source, values = np.array([data.schema.names.index(name)]), columns[name][donors]
        repeated = data.inputs.take(np.tile(rows, len(donors)))
        predictions = model.predict(
            with_columns_of(known.take(donors.repeat(len(rows))), source, repeated, data.schema)
        )
        if data.kinds[name] == "number":
            along = {"value": values}
        else:
            names = data.levels[name] or {0: "false", 1: "true"}
            along = {"level": np.array([names[int(value)] or "blank" for value in values])}
        for label, curves in _curves(model, predictions, len(donors)).items():
            average = mean(curves.T, weights)
            low, high = np.quantile(curves - curves.mean(axis=0), _BAND, axis=1) + average.mean()
            if data.classes:
                low, high = low.clip(0, 1), high.clip(0, 1)
            tables.append(
                pd.DataFrame({"column": name, **along, "class": label, "mean": average, "low": low, "high": high})
            )
    return pd.concat(tables, ignore_index=True).dropna(axis=1, how="all") if tables else pd.DataFrame()


def _rows_with_typical_values(values: Array) -> Array:
    """One for each of the commonest levels, or for each of some quantiles."""
    if values.dtype.kind == "i":
        _, first, counts = np.unique(values, return_index=True, return_counts=True)
        return np.asarray(first[np.argsort(-counts, kind="stable")[:_LEVELS]])
    if not len(order := np.argsort(values)[: np.count_nonzero(~np.isnan(values))]):
        return order
    distinct, first = np.unique(values[order], return_index=True)
    if len(distinct) <= _STEPS:
        return np.asarray(order[first])
    rows = order[(np.linspace(_ENDS, 1 - _ENDS, _STEPS) * len(order)).astype(int)]
    return np.asarray(rows[np.unique(values[rows], return_index=True)[1]])


def _curves(model: FoldModel, predictions: Array, steps: int) -> dict[str | None, Array]:
    """Values by rows: of the number, of the positive class's probability, or for each of the commonest classes."""
    data = model.experimenter.session.plan.data
    if data.target.labels is None:
        return {None: model.experimenter.shipped.decision.answer(predictions, 0).reshape(steps, -1)}
    if data.classes == 2:
        return {None: predictions.reshape(steps, -1)}
    commonest = np.argsort(-np.bincount(data.y[model.split.train]), kind="stable")[:_CLASSES]
    return {str(data.target.labels[place]): predictions[:, place].reshape(steps, -1) for place in np.sort(commonest)}
