"""What drives the model: the columns that matter, how they act, and a linear choice's coefficients."""

from dataclasses import dataclass, field, replace

import pandas as pd

from ..fitting.workspace import OutOfTime
from ..scoring.intervals import Gain
from .coefficients import coefficients
from .dependence import partial_dependence
from .experimenter import Experimenter
from .fold_model import FoldModel
from .importance import importance


@dataclass(frozen=True)
class Drivers:
    importance: dict[str, Gain] = field(default_factory=dict)
    dependence: pd.DataFrame = field(default_factory=pd.DataFrame)
    coefficients: pd.DataFrame = field(default_factory=pd.DataFrame)


def find_drivers(experimenter: Experimenter) -> Drivers:
    """As many of the three as the time limit allows."""
    drivers, undone = Drivers(), "column importance"
    try:
        model = FoldModel.fit(experimenter)
        drivers, undone = Drivers(importance(model)), "partial dependence"
        drivers, undone = replace(drivers, dependence=partial_dependence(model, drivers.importance)), "the coefficients"
        return replace(drivers, coefficients=coefficients(experimenter))
    except OutOfTime:
        experimenter.skipped.append(undone)
        return drivers
