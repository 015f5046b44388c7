"""Near-copies: rows that lie far closer together than the rows around them do.

Among independent rows that fill m dimensions, the ratio of the distances to the jth and the next nearest neighbour,
raised to the power m * j, is uniform between 0 and 1. That makes it the p-value of a jump in a row's distances.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from ..core.arrays import Array, distinct_rows, spaced
from ..tables.dataset import Dataset
from .runs import find_runs

_NEIGHBOURS = 24  # so a cluster of more rows is not seen
_LEAST_ROWS, _GLANCED_ROWS, _ASKED_ROWS, _SLAB_ROWS = 60, 500, 200, 5000
_MEASURED_VALUES, _COLUMNS = 20, 200
_TREE_COLUMNS, _BRUTE_FORCE_ROWS = 8, 30_000
_SIGNIFICANCE, _LINKING_P_VALUE = 1e-3, 0.05
# The largest ratios of distances: for the same row but for rounding, and for rows of one subject.
_ROUNDED, _CLUSTERED = 0.02, 0.85
# The least shares of rows that must have such a jump. By chance about one in a thousand does.
_ROUNDED_SHARE, _CLUSTERED_SHARE = 0.02, 0.15
# A cluster is a subject only if its targets differ by at most this share of what those across its edge do.
_ALIKE = 0.6
_CROWDED = 0.6  # of a cluster's usual width; any more would chain neighbouring clusters together
_LARGEST_CLUSTER = 4 * _NEIGHBOURS


@dataclass(frozen=True)
class NearCopies:
    labels: Array  # a number for each row
    are_subjects: bool  # clusters, rather than one row written out twice


@dataclass(frozen=True)
class _Jumps:
    """For some rows, the clearest jump in the distances to their neighbours."""

    neighbours: Array
    distances: Array
    mates: Array  # how many come before the jump
    reach: Array  # the distance to the last of them
    ratio: Array
    p_value: Array


def measured_columns(data: Dataset) -> Array:
    """The columns of `Inputs.numbers` that have many values."""
    glance = data.inputs.numbers[spaced(len(data), _GLANCED_ROWS), : len(data.schema.sources("number", "boolean"))]
    ordered = np.sort(glance, axis=0)
    columns = np.flatnonzero((ordered[1:] > ordered[:-1]).sum(axis=0) >= _MEASURED_VALUES)
    return np.asarray(columns[spaced(len(columns), _COLUMNS)])


def find_near_copies(data: Dataset, readable: Array, clusters_too: bool) -> NearCopies | None:
    """`readable` is true for the rows whose target may be read."""
    if len(columns := measured_columns(data)) < 2 or len(data) < _LEAST_ROWS:
        return None
    if clusters_too and (runs := find_runs(data, columns, readable)) is not None:
        return NearCopies(runs, are_subjects=True)
    # A thin slice of a large table keeps each row together with its near-copies, which a random sample would not.
    leading = np.nan_to_num(data.inputs.numbers[:, columns[0]], nan=np.inf)
    slab = np.arange(len(data))
    if len(data) > 4 * _SLAB_ROWS:
        low, high = np.quantile(leading, [0.4, 0.4 + _SLAB_ROWS / len(data)], method="lower")
        slab = np.flatnonzero((leading >= low) & (leading <= high))[: 4 * _SLAB_ROWS]
    points, first, _ = _distinct_points(data, slab, columns)
    if len(points) < _LEAST_ROWS:
        return None
    asked = spaced(len(points), _ASKED_ROWS)
    jumps = _jumps(points, asked)
    rounded = (jumps.p_value < 10 * _SIGNIFICANCE) & (jumps.ratio < _ROUNDED)
    clustered = (jumps.p_value < _SIGNIFICANCE) & (jumps.ratio < _CLUSTERED)
    are_subjects = (
        clusters_too
        and np.mean(clustered & ~rounded) >= _CLUSTERED_SHARE
        and _share_their_target(data, slab[first], asked, jumps, clustered, readable)
    )
    if not are_subjects and rounded.mean() < _ROUNDED_SHARE:
        return None
    reaches = jumps.reach[clustered | rounded if are_subjects else rounded]
    return NearCopies(_linked(data, columns, reaches, _CLUSTERED if are_subjects else 5 * _ROUNDED), bool(are_subjects))


def _distinct_points(data: Dataset, rows: Array, columns: Array) -> tuple[Array, Array, Array]:
    """The rows' distinct positions in standard deviations, a row at each, and each row's position."""
    glance = data.inputs.numbers[np.ix_(spaced(len(data), 10 * _GLANCED_ROWS), columns)]
    x = (data.inputs.numbers[np.ix_(rows, columns)] - np.nanmean(glance, axis=0)) / np.nanstd(glance, axis=0)
    x = np.nan_to_num(x)
    first, place = distinct_rows(x)
    return x[first], first, place


def _jumps(points: Array, asked: Array) -> _Jumps:
    search = points
    if len(asked) > _BRUTE_FORCE_ROWS and points.shape[1] > _TREE_COLUMNS:
        # Rows that are close stay close in a few random directions, where a tree finds them quickly.
        search = points @ np.random.default_rng(0).normal(size=(points.shape[1], _TREE_COLUMNS))
    index = NearestNeighbors(n_neighbors=_NEIGHBOURS + 1, algorithm="auto" if len(asked) > _ASKED_ROWS else "brute")
    found = index.fit(search).kneighbors(search[asked], return_distance=False)
    # Measured anew: the search's own arithmetic loses the digits in which near-copies differ.
    distances = np.column_stack([np.linalg.norm(points[column] - points[asked], axis=1) for column in found.T])
    order = np.argsort(distances, axis=1, kind="stable")[:, 1:]
    neighbours, distances = np.take_along_axis(found, order, 1), np.take_along_axis(distances, order, 1) + 1e-12
    growth = np.median(np.log(distances[:, -1] / distances[:, _NEIGHBOURS // 2 - 1]))
    dimensions = np.clip(np.log(2) / max(growth, 1e-9), 1, points.shape[1])
    ratios, counts = distances[:, :-1] / distances[:, 1:], np.arange(1, _NEIGHBOURS)
    # The jth place gets a share 1 / (j * (j + 1)) of the chance, and these shares add up to under 1.
    log_p_values = dimensions * counts * np.log(ratios) + np.log(counts * (counts + 1))
    last = log_p_values.argmin(axis=1)
    reach, ratio, log_p_value = (part[np.arange(len(asked)), last] for part in (distances, ratios, log_p_values))
    return _Jumps(neighbours, distances, last + 1, reach, ratio, np.exp(log_p_value))


def _share_their_target(
    data: Dataset, rows: Array, asked: Array, jumps: _Jumps, clustered: Array, readable: Array
) -> bool:
    """Whether the target, too, jumps at the clusters' edges."""
    place = np.arange(len(asked))
    own, inside, outside = (
        rows[points] for points in (asked, *(jumps.neighbours[place, jumps.mates - n] for n in (1, 0)))
    )
    usable = clustered & readable[own] & readable[inside] & readable[outside]
    if usable.sum() < 10:
        return False
    y = pd.Series(data.y[np.concatenate([own[usable], inside[usable], outside[usable]])]).rank().to_numpy()
    own_y, *others = y.reshape(3, -1)
    within, across = (np.sum(own_y != other if data.classes else (own_y - other) ** 2) for other in others)
    return bool(within < _ALIKE * across and across - within >= 5)


def _linked(data: Dataset, columns: Array, reaches: Array, largest_ratio: float) -> Array:
    """A number for each row, the same for near-copies. `reaches` are those of the jumps that were clear."""
    points, _, place = _distinct_points(data, np.arange(len(data)), columns)
    jumps = _jumps(points, np.arange(len(points)))
    usual, furthest = np.median(reaches), 1.5 * np.quantile(reaches, 0.95)
    is_tied = (jumps.p_value < _LINKING_P_VALUE) & (jumps.ratio < largest_ratio) & (jumps.reach <= furthest)
    are_mates = is_tied[:, None] & (np.arange(_NEIGHBOURS) < jumps.mates[:, None])
    # Where the table is crowded there is no jump to see, and being as close as near-copies are must do.
    are_mates |= jumps.distances <= _CROWDED * usual
    are_mates[:, 0] |= jumps.distances[:, 0] <= furthest
    first, column = np.nonzero(are_mates)
    links = coo_array((np.ones(len(first)), (first, jumps.neighbours[first, column])), shape=(len(points),) * 2)
    labels = connected_components(links, directed=False)[1][place]
    # A chain that long, or a value that common, is a dense part of the table and no copy.
    is_common = np.bincount(labels)[labels] > _LARGEST_CLUSTER
    return np.asarray(np.where(is_common, len(points) + np.arange(len(data)), labels))
