"""A fitted target encoding as plain arrays, which open under any version of scikit-learn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array


@dataclass(frozen=True)
class LevelMeans:
    levels: list[Array]  # each column's codes, in order
    means: list[Array]  # for each column, levels by outputs; a last row serves the levels that training lacked

    @classmethod
    def of(cls, encoder: Any) -> LevelMeans:
        """From scikit-learn's TargetEncoder, which lists each column's outputs one after the other."""
        overall = np.atleast_1d(encoder.target_mean_)
        starts = range(0, len(encoder.encodings_), len(overall))
        by_level = (np.column_stack(encoder.encodings_[start : start + len(overall)]) for start in starts)
        return cls(list(encoder.categories_), [np.vstack([means, overall]) for means in by_level])

    def transform(self, codes: Array) -> Array:
        blocks = []
        for column, levels, means in zip(codes.T, self.levels, self.means):
            places = np.searchsorted(levels, column)
            is_known = levels.take(places, mode="clip") == column
            blocks.append(means[np.where(is_known, places, -1)])
        return np.concatenate(blocks, axis=1)
