"""What drives the model: the columns that matter, how they act, and a linear choice's coefficients."""

from dataclasses import dataclass, field, replace

import pandas as pd

from ..fitting.workspace import OutOfTime
from ..scoring.intervals import Gain
from .coefficients import coefficients
from .dependence import partial_dependence
from .experimenter import Experimenter
from .fold_model import fit_fold_models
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
        models = fit_fold_models(experimenter)
        drivers = Drivers(importance(models))
        undone = "partial dependence"
        drivers = replace(drivers, dependence=partial_dependence(models[0], drivers.importance))
        undone = "the coefficients"
        return replace(drivers, coefficients=coefficients(experimenter))
    except OutOfTime:
        experimenter.skipped.append(undone)
        return drivers
