"""How alike the rows are that share a value: the evidence by which subjects are told from categories."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..core.arrays import Array, spaced
from ..tables import names
from ..tables.dataset import Dataset
from ..tables.hashing import hash_inputs

COMPARED_COLUMNS = 40
# Fewer values are kinds of thing rather than subjects, unless their name or their spelling says otherwise.
LEAST_SUBJECTS, LEAST_NAMED_SUBJECTS = 20, 6
_REPEATING = 0.04  # of the rows; fewer repeats come from rounding
_LARGEST_SUBJECT = 0.2  # as a share of the rows; a commoner value is a default
# A column's likeness is 0 where two rows of a subject differ as much as any two, and 1 where they never do.
ALIKE, NEARLY_CONSTANT, CONSTANT = 0.5, 0.85, 0.99


@dataclass(frozen=True, eq=False)
class Subjects:
    labels: Array  # a number for each row
    key: str | None = None  # the column that names them, which is then no input
    columns: tuple[str, ...] = ()  # or the inputs that tell them apart, which stay inputs
    certain: bool = False  # an identifier, which needs no test

    @cached_property
    def count(self) -> int:
        return len(pd.unique(self.labels))

    @property
    def are_people(self) -> bool:
        return self.key is not None and names.is_subject(self.key)


class Sample:
    """Rows in random order, without copies, whose columns are ranks or category codes."""

    def __init__(self, data: Dataset, rows: Array) -> None:
        self.data, self._drawn, schema = data, rows, data.schema
        self._numbers = schema.sources("number", "boolean")
        self.names = [schema.names[source] for source in (*self._numbers, *schema.sources("category"))]

    @cached_property
    def rows(self) -> Array:
        is_copy = pd.Series(hash_inputs(self.data.schema, self.data.inputs.take(self._drawn))).duplicated()
        return np.asarray(self._drawn[~is_copy.to_numpy()])

    def is_number(self, column: int) -> bool:
        return column < len(self._numbers)

    def values(self, column: int, rows: Array) -> Array:
        inputs = self.data.inputs
        if self.is_number(column):
            return np.asarray(np.nan_to_num(inputs.numbers[rows, column], nan=-np.inf))
        return np.asarray(inputs.codes[rows, column - len(self._numbers)])

    @cached_property
    def repeating(self) -> dict[int, Array]:
        """The codes of each column whose values repeat, the one with the rarest values first."""
        numbers = np.sort(self.data.inputs.numbers[self._drawn, : len(self._numbers)], axis=0)
        ties = np.append((numbers[1:] == numbers[:-1]).sum(axis=0), [np.inf] * self.data.inputs.codes.shape[1])
        columns = np.flatnonzero(ties >= max(LEAST_SUBJECTS, _REPEATING * len(numbers)))
        columns = columns[spaced(len(columns), 5 * COMPARED_COLUMNS)].tolist()
        codes = {column: np.unique(self.values(column, self.rows), return_inverse=True)[1] for column in columns}
        return dict(sorted(codes.items(), key=lambda entry: count_pairs(entry[1])))

    @cached_property
    def _cells(self) -> tuple[Array, Array, Array]:
        """The columns compared, their cells with the target's last, and which of them are quantities."""
        columns, y = spaced(len(self.names), COMPARED_COLUMNS), self.data.y[self.rows]
        cells = np.column_stack([*(self.values(column, self.rows) for column in columns), y])
        return columns, rankdata(cells, axis=0), np.append(columns < len(self._numbers), not self.data.classes)

    def likeness(self, codes: Array, own: int, in_order: bool) -> tuple[Array, float] | None:
        """How alike rows with one code are, in each column but `own` and in the target; None if too few are.

        Codes that are `in_order` are compared with their neighbours, as rows of nearly one size are alike anyway.
        """
        columns, cells, is_quantity = self._cells
        order = np.argsort(codes, kind="stable")
        step = 2 * len(codes) // (int(codes.max()) + 1) + 1
        others = order if in_order else np.arange(len(codes))

        def difference(first: Array, second: Array, same: bool) -> Array | None:
            pairs = np.flatnonzero((codes[first] == codes[second]) == same)
            if len(pairs) < LEAST_SUBJECTS:
                return None
            pairs = pairs[spaced(len(pairs), 2000)]
            apart = cells[first[pairs]] - cells[second[pairs]]
            return np.asarray(np.where(is_quantity, apart**2, apart != 0).mean(axis=0))

        within, across = difference(order[1:], order[:-1], True), difference(others[step:], others[:-step], False)
        if within is None or across is None:
            return None
        likeness = np.where(across > 0, 1 - within / np.maximum(across, 1e-300), 0)
        return likeness[:-1][columns != own], float(likeness[-1])


def count_pairs(codes: Array) -> int:
    """The number of pairs of rows that share a code."""
    counts = np.unique(codes, return_counts=True)[1]
    return int(counts @ (counts - 1) // 2)


def could_name_subjects(codes: Array, least: int = LEAST_SUBJECTS) -> bool:
    counts = np.unique(codes, return_counts=True)[1]
    return bool((counts > 1).sum() >= least and counts.max() <= max(_LARGEST_SUBJECT, 2 / least) * len(codes))


def are_alike(inputs: Array, target: float) -> bool:
    """Whether rows with this likeness look like one subject's: in their target, or in most of their inputs."""
    return target > NEARLY_CONSTANT or bool(len(inputs) and np.mean(inputs > ALIKE) >= 0.5)
