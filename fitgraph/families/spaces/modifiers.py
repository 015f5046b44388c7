"""Settings that every family takes, because they act on the prepared rows before its fit."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from ...core.arrays import Array
from ..base import Parameter, Params, Shape, count, up_to

_KEPT_COLUMNS = [2, 5, 10, 20, 50, 100, 200, 500, 1000]
_WIDE = 30  # columns; with more, and with more than one for every two rows, keeping only some often pays
_FIRST_KEPT = 20  # the number of columns that a wide table's second trial keeps
_LEAST_TO_HALVE = 10  # with fewer columns, the diagnosis does not try dropping some


@dataclass(frozen=True)
class Matrix:
    """The prepared rows of one fit."""

    x: Any
    y: Array
    weights: Array | None
    evaluated: Any
    quantities: int  # leading columns of x that are not 0/1 flags
    sources: Array  # the table's column behind each column of x
    ranking: Callable[[], Array]  # the table's columns, the most telling first
    kept: Array | None = None  # which of the prepared columns are left; None for all


class Modifier(ABC):
    parameter: Parameter
    selects_columns = False
    customises = True  # setting it leaves the family's default space, as setting one of its own parameters does

    @abstractmethod
    def apply(self, matrix: Matrix, value: Any, seed: int) -> Matrix: ...

    @abstractmethod
    def reshape(self, shape: Shape, value: Any) -> Shape:
        """The shape that the family then sees."""

    def neutral(self, shape: Shape) -> Any:
        """The value that changes nothing, where a search should start from that."""
        return None

    def most(self, shape: Shape) -> float:
        return inf

    def defaults(self, shape: Shape) -> list[Any]:
        """The values that a default space searches."""
        return []

    def starters(self, shape: Shape) -> list[Any]:
        """Values to try straight after a family's first trial."""
        return []

    def probes(self, shape: Shape) -> list[Any]:
        """Simpler values for the diagnosis to try, where the search had none."""
        return []


class Features(Modifier):
    """Keeps the columns with the highest F statistic."""

    parameter = count("features", "low", outranks=True)
    selects_columns = True

    def apply(self, matrix: Matrix, value: Any, seed: int) -> Matrix:
        if not len(matrix.sources):
            return matrix
        kept = np.flatnonzero(np.isin(matrix.sources, matrix.ranking()[:value]))
        return replace(
            matrix,
            x=matrix.x.take(kept, axis=1),
            evaluated=matrix.evaluated.take(kept, axis=1),
            quantities=int(np.count_nonzero(kept < matrix.quantities)),
            sources=matrix.sources[kept],
            kept=kept,
        )

    def reshape(self, shape: Shape, value: Any) -> Shape:
        share = value / shape.columns
        return replace(shape, quantities=round(shape.quantities * share), flags=round(shape.flags * share))

    def neutral(self, shape: Shape) -> Any:
        return shape.columns

    def most(self, shape: Shape) -> float:
        return shape.columns

    def defaults(self, shape: Shape) -> list[Any]:
        is_wide = shape.columns > max(_WIDE, shape.rows / 2)
        return [*up_to(_KEPT_COLUMNS, shape.columns / 2), shape.columns] if is_wide else []

    def starters(self, shape: Shape) -> list[Any]:
        return [_FIRST_KEPT]

    def probes(self, shape: Shape) -> list[Any]:
        a_third_and_a_tenth = {max(2, shape.columns // part) for part in (3, 10)}
        return sorted(a_third_and_a_tenth) if shape.columns >= _LEAST_TO_HALVE else []


class Noise(Modifier):
    """Adds a copy of the rows, whose quantities are jittered by that many standard deviations."""

    parameter = Parameter("noise", "high")
    customises = False

    def apply(self, matrix: Matrix, value: Any, seed: int) -> Matrix:
        if not value:
            return matrix
        jittered, quantities = matrix.x.copy(), matrix.quantities
        spread = matrix.x[:, :quantities].std(axis=0)
        jittered[:, :quantities] += (
            np.random.default_rng(seed).normal(size=(len(jittered), quantities)) * value * spread
        )
        weights = None if matrix.weights is None else np.tile(matrix.weights, 2)
        return replace(matrix, x=np.vstack([matrix.x, jittered]), y=np.tile(matrix.y, 2), weights=weights)

    def reshape(self, shape: Shape, value: Any) -> Shape:
        return replace(shape, rows=2 * shape.rows) if value else shape


NOISE = Noise()
MODIFIERS: dict[str, Modifier] = {one.parameter.name: one for one in (Features(), NOISE)}  # in the order of their use


def modifiers_in(params: Params) -> list[tuple[Modifier, Any]]:
    return [(modifier, params[name]) for name, modifier in MODIFIERS.items() if name in params]
