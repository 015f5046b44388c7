"""Reads the `costs` setting."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..tables.target import find_label


def read_costs(costs: Mapping[Any, Any], labels: Array | None) -> Array:
    """(over, under) for a number; for classes, a matrix of actual by predicted."""
    if labels is None:
        if set(costs) != {"over", "under"}:
            raise InputError("For a number, costs takes over and under, such as {over: 1, under: 4}.")
        pair = np.array([_amount(costs[side]) for side in ("over", "under")])
        if not pair.all():
            raise InputError("costs needs over and under above 0, or the best answer is infinite.")
        return pair
    if set(costs) == {"false_positive", "false_negative"} and len(labels) == 2:
        matrix = np.array([[0, _amount(costs["false_positive"])], [_amount(costs["false_negative"]), 0]])
    elif all(isinstance(row, Mapping) for row in costs.values()):
        matrix = np.where(np.eye(len(labels)), 0.0, np.nan)
        for actual, row in costs.items():
            for predicted, amount in row.items():
                matrix[find_label(labels, actual, "costs"), find_label(labels, predicted, "costs")] = _amount(amount)
        if len(missing := np.argwhere(np.isnan(matrix))):
            actual, predicted = (str(labels[index]) for index in missing[0])
            raise InputError(f"costs lacks the cost of predicting {predicted!r} for an actual {actual!r}.")
    else:
        form = "false_positive and false_negative, or " if len(labels) == 2 else ""
        raise InputError(f"For these classes, costs takes {form}actual: {{predicted: cost}} for each class.")
    if not matrix.any():
        raise InputError("costs are all 0, so every model would be as good as any other.")
    return matrix


def _amount(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | np.number) or not 0 <= value < np.inf:
        raise InputError(f"A cost is a number of 0 or more, not {value!r}.")
    return float(value)
