"""The columns by which errors are broken down, with their levels as the user spells them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.arrays import Array, spaced
from ..model.labels import tidy
from .kinds import Reading

_SPELLED_ROWS = 5000  # a level too rare for these is shown in small letters


@dataclass(frozen=True)
class SliceColumn:
    kind: str
    values: Array  # floats, or a category's codes
    levels: dict[int, str]  # by code


def spelled_levels(reading: Reading, cells: pd.Series) -> dict[int, str]:
    if not reading.column.levels:
        return {}
    rows = spaced(len(cells), _SPELLED_ROWS)
    codes, first = np.unique(reading.values[rows], return_index=True)
    spelled = {code: tidy(cell) for code, cell in zip(codes.tolist(), cells.iloc[rows[first]].tolist())}
    return {code: key and spelled.get(code, key) for key, code in reading.column.levels.items()}
