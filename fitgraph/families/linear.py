"""What the linear families share: polynomial terms, and the shipped model."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from ..core.arrays import Array, mean, probabilities
from ..model.scaling import Polynomial, term_count
from .base import Family, Parameter, Params, Shape, Training, Walk

DEGREE = Parameter("degree", "low", whole=True, least=1, most=50)
_CELLS_AT_ONCE = 2**16  # their terms stay in the processor's cache


@dataclass(frozen=True)
class Linear:
    terms: Polynomial
    coefficients: Array  # terms by outputs
    intercept: Array
    classes: int = 0
    sparse: bool = False

    def __call__(self, x: Array) -> Array:
        return probabilities(self.terms(x) @ self.coefficients + self.intercept, self.classes)

    def straight_line(self) -> tuple[Array, Array]:
        """At degree 1, the slopes and the intercept for the columns as they were before scaling."""
        slopes = self.coefficients * self.terms.before.factor[:, None]
        return slopes, np.ravel(self.intercept) - self.terms.before.centre @ slopes

    @property
    def used(self) -> Array | None:
        """The columns that an L1 penalty left in."""
        return self.terms.involves(np.abs(self.coefficients).sum(axis=1) > 0) if self.sparse else None


class LinearPath(Walk):
    """Models on the same terms, which are scored in one product."""

    def __init__(self, models: Iterator[Linear], evaluated: Array) -> None:
        super().__init__(((model, None) for model in models), evaluated)

    def predictions(self, points: int) -> Array:
        models = [cast(Linear, self.predictor(point)) for point in range(points)]
        last = models[-1]
        coefficients, evaluated = np.concatenate([model.coefficients.T for model in models]), self._watched
        scores, step = np.empty((len(coefficients), len(evaluated))), max(256, _CELLS_AT_ONCE // coefficients.shape[1])
        for rows in (slice(start, start + step) for start in range(0, len(evaluated), step)):
            np.matmul(coefficients, last.terms(evaluated[rows]).T, out=scores[:, rows])
        scores += np.concatenate([np.ravel(model.intercept) for model in models])[:, None]
        return probabilities(scores.reshape(points, -1, scores.shape[1]).transpose(0, 2, 1), last.classes)


class LinearFamily(Family):
    trials = 30

    def selects_columns(self, params: Params) -> bool:
        return bool(params.get("l1_ratio"))

    def has_coefficients(self, params: Params) -> bool:
        return bool(params["degree"] == 1)

    def stays_tame(self, given: Collection[str]) -> bool:
        return "degree" not in given  # a degree that is written out is the textbook's

    def expanded_width(self, shape: Shape, params: Params) -> int:
        return term_count(shape.quantities, params["degree"]) + shape.flags

    def is_python_bound(self, shape: Shape, params: Params) -> bool:
        width = self.expanded_width(shape, params) * shape.outputs
        return shape.rows * width < (2e5 if shape.classes else 5e5) and width < 150

    def starters(self, shape: Shape) -> list[Params]:
        return [{"degree": 1}, {"degree": 2}]


def default_degrees(shape: Shape, highest: int, work: float) -> list[int]:
    """Degrees whose terms the rows can support, while rows x terms^2 stays under `work`."""

    def affordable(degree: int) -> bool:
        terms = term_count(shape.quantities, degree)
        room = min(700, 4 * shape.rows) if degree == 2 else min(170, shape.rows)
        return 0 < terms <= room and shape.rows * ((terms + shape.flags) * shape.outputs) ** 2 <= work

    highest = highest if shape.quantities == 1 else min(highest, 8)
    return [1, *filter(affordable, range(2, highest + 1))]


def least_squares_problem(data: Training, degree: int) -> tuple[Polynomial, Array, Array, Array]:
    """The terms, their centred and weighted matrix, the matching target, and the intercept."""
    terms = Polynomial(data.quantities, degree, data.period)
    x, intercept = terms.fit_transform(data.x, data.weights), mean(data.y, data.weights)
    y = data.y - intercept
    if data.weights is not None:
        root = np.sqrt(data.weights)
        x, y = x * root[:, None], y * root
    return terms, x, y, intercept
