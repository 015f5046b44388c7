"""The interface between the search and a model family."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor, inf, log10
from typing import Any, Literal

import numpy as np

from ..core.arrays import Array
from ..model.member import Predictor
from ..model.response import Period

Params = Mapping[str, Any]
Grid = Mapping[str, Sequence[Any]]

_MANY_CLASSES = 16


@dataclass(frozen=True)
class Parameter:
    name: str
    simpler: Literal["low", "high"] | None = None  # None where it is not about complexity
    on_path: bool = False  # one fit scores all its values
    whole: bool = False
    log: bool = False
    least: float = 0
    most: float = inf
    choices: tuple[str, ...] = ()
    plain: Any = None  # its value when the user sets other parameters but not this one; None to search it
    unchecked: bool = False  # any object will do
    outranks: bool = False  # of two models, the one that is simpler in this is the simpler, whatever else they have


def count(name: str, simpler: Literal["low", "high"], **more: Any) -> Parameter:
    return Parameter(name, simpler, **{"whole": True, "log": True, "least": 1, **more})


def penalty(**more: Any) -> Parameter:
    return Parameter("lambda", "high", log=True, **more)


SCALE = Parameter("scale", choices=("column", "common", "rank"), plain="column")


@dataclass(frozen=True)
class Shape:
    """What default ranges and costs may depend on. All but `rows` comes from one study's own rows."""

    rows: int  # development rows, alike for all studies so that their candidates match
    columns: int
    quantities: int
    flags: int
    classes: int  # 0 for regression
    target_spread: float
    one_unit: bool  # the number columns seem to share a unit
    log_spread: float | None = None  # of the target's logarithm; None where it has none
    suits_log: bool = False  # the target has a long upper tail, or may grow over time

    @property
    def width(self) -> int:
        return self.quantities + self.flags

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    @property
    def has_many_classes(self) -> bool:
        """So many that a family whose cost grows with them would take the whole budget."""
        return self.classes >= _MANY_CLASSES

    @property
    def scales(self) -> list[str]:
        return ["common", "column"] if self.one_unit else ["rank", "column"]


@dataclass(frozen=True)
class Training:
    """Prepared rows for one fit."""

    x: Any
    y: Array  # numbers, or positions among the classes present
    weights: Array | None  # with mean 1
    evaluated: Any  # the rows that the path predicts; they never affect the fit
    quantities: int  # leading columns of x that are not 0/1 flags
    classes: int
    seed: int
    quantile: float | None  # the quantile of the target that the metric asks for
    levels: list[Array]  # for each category that became flags, their columns in x
    table_order: Array  # the columns of x in the order that the user's table has them
    column_names: Callable[[], list[str]]  # of x
    check_time: Callable[[], None]  # raises once the search must stop
    period: Period | None = None  # set where the model must stay tame outside the range of x
    poisson: bool = False  # the metric is the Poisson deviance of y as it is

    @property
    def target_scale(self) -> tuple[float, float]:
        """The centre and spread that standardise a numeric target, and leave classes alone."""
        return (0.0, 1.0) if self.classes else (float(self.y.mean()), float(self.y.std()) or 1.0)


class Path(ABC):
    """One fit. Its points are the product of the path's values, each list running simplest first."""

    @abstractmethod
    def predictions(self, points: int) -> Array:
        """Predictions for the evaluated rows at the first `points` points."""

    @abstractmethod
    def predictor(self, point: int) -> Predictor:
        """The model at one point, which predicts exactly what was scored there."""


class Walk(Path):
    """A path that is fitted point by point, and no further than it is read."""

    def __init__(self, steps: Iterator[tuple[Predictor, Array | None]], evaluated: Any) -> None:
        """Each step is a model, with its predictions for the `evaluated` rows if the fit gave those anyway."""
        self._steps, self._watched = steps, evaluated
        self._taken: list[tuple[Predictor, Array | None]] = []

    def predictor(self, point: int) -> Predictor:
        while len(self._taken) <= point:
            self._taken.append(next(self._steps))
        return self._taken[point][0]

    def predictions(self, points: int) -> Array:
        self.predictor(points - 1)
        for point, (predictor, known) in enumerate(self._taken[:points]):
            if known is None:
                self._taken[point] = predictor, predictor(self._watched)
        return np.array([known for _, known in self._taken[:points]])


class Family(ABC):
    name: str
    parameters: tuple[Parameter, ...]  # the most telling complexity setting first
    regression = classification = True
    by_default = True  # searched when the user names no families, if the budget allows
    trials = 8  # the default budget for each study
    least_trials = 1  # more where one setting says too little about the family to rank it
    patience: int | None = None  # path points without progress before a study stops reading
    uncalibrated = False  # its probabilities need a temperature chosen inside the folds
    takes_frame = False  # wants the table's raw columns, rather than the prepared matrix
    takes_link = True  # may be fitted to the target's logarithm
    uses_helpers = True  # its fits that hold the interpreter's lock may run in other processes
    rival_trials = 0  # starters that the diagnosis tries, where the search left the family out
    estimator: Any = None  # the user's own, if it is that

    def suits(self, classes: int) -> bool:
        return self.classification if classes else self.regression

    @property
    def plain_values(self) -> dict[str, Any]:
        return {parameter.name: parameter.plain for parameter in self.parameters if parameter.plain is not None}

    @abstractmethod
    def defaults(self, shape: Shape, params: Params) -> Grid:
        """Default values of every parameter. Those on the path may depend on the fit's `params`."""

    @abstractmethod
    def fit(self, data: Training, params: Params, path: Grid) -> Path: ...

    def seconds(self, shape: Shape, params: Params, path: Grid) -> float:
        """A rough time for one fit on one core. Budgets use it, as a clock would not be repeatable."""
        return 5e-3 + shape.rows * shape.width * 1e-6

    def is_python_bound(self, shape: Shape, params: Params) -> bool:
        """Whether a fit is many tiny array operations, which threads only slow down."""
        return False

    def is_essential(self, shape: Shape) -> bool:
        """Whether it is searched even where the budget cannot afford it, so that there is always a fair model."""
        return False

    def promise(self, shape: Shape) -> float:
        """How many times more a first trial may cost than a plain family's, and still be worth as much."""
        return 1

    def starters(self, shape: Shape) -> list[Params]:
        """Settings worth trying first, best bet first."""
        return []

    def relevant(self, params: Params) -> Params:
        """`params` without those that the others make idle."""
        return params

    def expanded_width(self, shape: Shape, params: Params) -> int:
        """Columns of the largest matrix that a fit holds."""
        return shape.width

    def coefficient_count(self, shape: Shape, path: Grid) -> int:
        """Of one fit, where they can far outnumber the table's cells."""
        return 0

    def selects_columns(self, params: Params) -> bool:
        """Whether a fit with these settings leaves some columns out."""
        return False

    def has_coefficients(self, params: Params) -> bool:
        """Whether its predictor with these settings has a `straight_line`."""
        return False

    def is_customised(self, given: Collection[str]) -> bool:
        """Whether the user, by giving values for these parameters, has left the default space."""
        return bool(given)

    def stays_tame(self, given: Collection[str]) -> bool:
        """Whether its models are held level outside their training rows, where the user gave these parameters."""
        return not self.is_customised(given)

    def objection(self, given: Grid, has_weights: bool) -> str | None:
        """Why it cannot run with the values that the user gave."""
        return None

    def unavailable(self) -> str | None:
        """Why the family cannot run on this machine."""
        return None

    def requirements(self) -> list[str]:
        """Modules, beyond the usual ones, that its shipped model imports."""
        return []


def decades(low: float, high: float, per_decade: int = 2) -> list[float]:
    """A fixed logarithmic lattice, so that studies with like ranges share their fits."""
    steps = range(floor(log10(low) * per_decade + 1e-9), ceil(log10(high) * per_decade - 1e-9) + 1)
    return [float(f"{10 ** (step / per_decade):.3g}") for step in steps]


def decade_above(value: float) -> float:
    return float(10.0 ** ceil(log10(value))) if value > 0 else 1.0


def up_to(values: Sequence[int], most: float) -> list[int]:
    return [value for value in values if value <= most] or [values[0]]
