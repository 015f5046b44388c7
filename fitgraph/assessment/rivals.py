"""The two sides of a contest for champion, and their predictions for the same rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError, describe_failure
from ..fitting.augment import as_positions
from ..model.estimator import Model
from ..planning.ledger import Ledger
from ..planning.plan import Plan
from ..planning.problem import Problem, truth_of
from ..scoring.intervals import Gain
from ..splits.schemes import Split
from .estimate import Estimate
from .predictions import Predictions, predictions_of

# A model is about as good as another if it scores at most this much worse, as a share of the loss, and ...
_TOLERATED = 0.03
# ... this many standard errors above its score still lie short of this share, which would be real harm.
_ERRORS, HARM = 2.0, 0.1


@dataclass(frozen=True)
class Challenger:
    model: Model  # as trained on its development rows
    plan: Plan
    estimate: Estimate
    is_worn: bool = False  # its test rows have been looked at too often

    def predictions(self, rows: Array) -> Predictions:
        return predictions_of(self.plan.problem, self.model, Split(self.plan.development, rows))


@dataclass(frozen=True)
class Champion:
    model: Any  # as trained on its development rows
    ledger: Ledger  # as it stood after its run
    summary: Mapping[str, Any]  # its result.json
    settings: Mapping[str, Any]  # as stored
    refitted: Any = None  # on every row, where that is the model that was shipped

    def predictions(self, plan: Plan, rows: Array) -> Predictions:
        """For rows of the challenger's table."""
        predictions, answers = _predict(plan.problem, self.model, rows)
        return Predictions([Split(plan.development, rows)], predictions, answers, truth_of(plan.problem, [rows]))


def is_as_good(gain: Gain, loss: float) -> bool:
    # "Not significantly worse" would not do: one wild prediction inflates its own standard error.
    shortfall = -gain.size
    return shortfall <= _TOLERATED * loss and shortfall + _ERRORS * gain.error <= HARM * loss


def _predict(problem: Problem, model: Any, rows: Array) -> tuple[Array, Array]:
    """Another run's predictions and answers, in this run's order of classes."""
    data, frame = problem.data, problem.frame
    assert frame is not None
    try:
        table, labels = model.predict_table(frame.iloc[data.positions[rows]]), data.target.labels
    except ValueError:
        raise
    except Exception as error:  # the user's own estimator may not work under today's libraries
        raise InputError(f"the champion cannot predict here: {describe_failure(error)}") from None
    if (labels is None) == hasattr(model, "classes_"):
        raise InputError("the champion was fitted for another task")
    answers = as_positions(table.pop("prediction").to_numpy(), labels)
    if labels is None:
        return answers, answers
    shares = np.zeros((len(rows), len(labels)))
    shares[:, as_positions(model.classes_, labels)] = table.to_numpy()
    return shares if len(labels) > 2 else shares[:, 1], answers
