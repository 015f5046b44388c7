"""A decision tree's structure as plain arrays, which open under any version of scikit-learn."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array


@dataclass(frozen=True)
class Splits:
    children: Array  # each node's left and right child; a leaf is its own child on both sides
    columns: Array
    thresholds: Array

    @classmethod
    def of(cls, left: Array, right: Array, columns: Array, thresholds: Array) -> Splits:
        """From scikit-learn's arrays, in which a leaf has negative children."""
        is_leaf = left < 0
        children = np.where(is_leaf, np.arange(len(left)), [left, right]).T
        return cls(
            children.astype(np.int32, order="C"), np.where(is_leaf, 0, columns).astype(np.int32), thresholds.copy()
        )

    def apply(self, x: Array) -> Array:
        """The leaf of each row. All rows go down one level at a time."""
        cells, children, columns = x.ravel(), self.children.ravel().astype(np.intp), self.columns
        leaves, rows = np.zeros(len(x), dtype=np.intp), np.arange(len(x))
        nodes, row_starts = leaves.copy(), rows * x.shape[1]
        while len(rows):
            goes_right = cells.take(row_starts + columns.take(nodes)) > self.thresholds.take(nodes)
            below = children.take(2 * nodes + goes_right)
            is_moving, nodes = below != nodes, below
            # Setting rows aside costs about as much as a level, so it waits until half of them are done.
            if 2 * np.count_nonzero(is_moving) <= len(rows):
                leaves[rows] = nodes
                moving = np.flatnonzero(is_moving)
                rows, row_starts, nodes = rows.take(moving), row_starts.take(moving), nodes.take(moving)
        return leaves
