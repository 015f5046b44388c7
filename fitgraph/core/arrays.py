"""Array types, and the weighted statistics that fitting and scoring share.

Predictions are shaped (..., rows) for a number or the positive class's probability, and
(..., rows, classes) for more than two classes. A leading axis runs along a path.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[Any]


def sigmoid(scores: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-np.maximum(scores, -80))))


def softmax(scores: Array) -> Array:
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def probabilities(scores: Array, classes: int) -> Array:
    """Predictions from scores shaped (..., rows, outputs); `classes` is 0 for regression."""
    if classes > 2:
        return softmax(scores)
    return sigmoid(scores[..., 0]) if classes else scores[..., 0]


def one_hot(labels: Array, classes: int) -> Array:
    return np.asarray(labels[:, None] == np.arange(classes), dtype=float)


def as_outputs(y: Array, classes: int) -> Array:
    """The target in the shape of a prediction."""
    return one_hot(y, classes) if classes > 2 else y.astype(float)


def smoothed(shares: Array, votes: Array | float, extra: float, classes: int) -> Array:
    """Class shares after `extra` votes are spread evenly, so that no probability is 0."""
    return np.asarray((shares * votes + extra / classes) / (votes + extra)) if classes else shares


def mean(values: Array, weights: Array | None) -> Array:
    """The weighted mean over the first axis."""
    return np.asarray(
        np.ones(len(values)) @ values / len(values) if weights is None else weights @ values / weights.sum()
    )


def quantile(values: Array, share: float, weights: Array | None) -> Array:
    """The weighted quantile over the last axis."""
    return np.asarray(np.quantile(values, share, axis=-1, weights=weights, method="inverted_cdf"))


def stable_order(keys: Array) -> Array:
    """What a stable argsort gives for keys with no NaN. Two unstable sorts are quicker, as they are vectorised."""
    order = np.argsort(keys)
    ordered = keys[order]
    ranks = np.zeros(len(keys), dtype=np.int64)
    np.cumsum(ordered[1:] != ordered[:-1], out=ranks[1:])
    return np.asarray(np.sort(ranks * len(keys) + order) % max(1, len(keys)))


def first_seen(values: Array) -> Array:
    """Each value's number, in the order in which they first turn up."""
    if (values[1:] > values[:-1]).all():  # as where each row is its own unit
        return np.arange(len(values))
    return np.asarray(pd.factorize(values)[0])


def spaced(count: int, most: int) -> Array:
    """Up to `most` positions, evenly spread over `count`."""
    return np.arange(count) if count <= most else np.arange(most) * count // most


def crossed(first: Array, second: Array) -> Array:
    """A number for each pair of codes, with a gap between one value of `first` and the next."""
    return np.asarray(first.astype(np.int64) * (int(second.max()) + 2) + second)


def distinct_rows(x: Array) -> tuple[Array, Array]:
    """The first of each distinct row, and each row's place among those.

    Rows are told apart along one direction of no meaning, which is far quicker than comparing them whole.
    """
    _, first, place = np.unique(x @ np.cos(np.arange(x.shape[1])), return_index=True, return_inverse=True)
    return first, place
