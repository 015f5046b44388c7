"""The list of metrics, with what the search and the intervals need to know of each."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, Literal

import numpy as np

from ..core.arrays import Array
from . import class_metrics, number_metrics, ranking_metrics
from .measured import Case, Measured, averaged


@dataclass(frozen=True)
class Scale:
    """What a reader needs to know of a metric."""

    title: str
    higher_is_better: bool = False
    perfect: float = 0.0

    def loss(self, value: Any) -> Any:
        """A score as a distance from perfect."""
        return self.perfect - value if self.higher_is_better else value - self.perfect

    def score(self, loss: Any) -> Any:
        return self.perfect - loss if self.higher_is_better else loss + self.perfect


@dataclass(frozen=True, kw_only=True)
class Metric(Scale):
    measure: Callable[[Case], Measured]
    regression: bool = False
    classification: bool = False
    on_labels: bool = False
    ranks: bool = False
    is_share: bool = False  # lies between 0 and 1
    by_row: bool = False  # a mean of the rows' own losses, or its root, so that any set of rows has a like score
    # Set where an error counts in proportion to the target, which then has to be this.
    needs_target: Literal["above 0", "of 0 or more"] | None = None

    @property
    def scale(self) -> dict[str, Any]:
        """As it is stored."""
        return {part.name: getattr(self, part.name) for part in fields(Scale)}

    def suits(self, classes: int) -> bool:
        return self.classification if classes else self.regression

    def accepts(self, y: Array) -> bool:
        if self.needs_target is None:
            return True
        return bool(y.min() > 0 if self.needs_target == "above 0" else y.min() >= 0)


def cost(case: Case) -> Measured:
    if case.truth.classes:
        return averaged(case.costs[case.truth.y, case.answers.astype(int)], case.truth)
    (over, under), excess = case.costs, case.answers - case.truth.y
    return averaged(np.maximum(over * excess, -under * excess), case.truth)


_of_numbers = partial(Metric, regression=True, by_row=True)
_of_probabilities = partial(Metric, classification=True, by_row=True)
_of_labels = partial(Metric, higher_is_better=True, perfect=1, classification=True, on_labels=True, is_share=True)
_of_the_order = partial(_of_labels, on_labels=False, ranks=True)

METRICS = {
    "rmse": _of_numbers("RMSE", measure=number_metrics.rmse),
    "mse": _of_numbers("MSE", measure=number_metrics.mse),
    "mae": _of_numbers("MAE", measure=number_metrics.mae),
    "r2": _of_numbers("R²", measure=number_metrics.r2, higher_is_better=True, perfect=1, by_row=False),
    "mape": _of_numbers("MAPE", measure=number_metrics.mape, needs_target="above 0"),
    "rmsle": _of_numbers("RMSLE", measure=number_metrics.rmsle, needs_target="of 0 or more"),
    "poisson": _of_numbers("Poisson deviance", measure=number_metrics.poisson, needs_target="of 0 or more"),
    "log_loss": _of_probabilities("log loss", measure=class_metrics.log_loss),
    "brier": _of_probabilities("Brier score", measure=class_metrics.brier),
    "accuracy": _of_labels("accuracy", measure=class_metrics.accuracy, by_row=True),
    "balanced_accuracy": _of_labels("balanced accuracy", measure=class_metrics.balanced_accuracy),
    "f1": _of_labels("F1", measure=class_metrics.f1),
    "precision": _of_labels("precision", measure=class_metrics.precision),
    "recall": _of_labels("recall", measure=class_metrics.recall),
    "mcc": _of_labels("MCC", measure=class_metrics.mcc, is_share=False),
    "roc_auc": _of_the_order("ROC AUC", measure=ranking_metrics.roc_auc),
    "average_precision": _of_the_order("average precision", measure=ranking_metrics.average_precision),
    "cost": _of_numbers("cost", measure=cost, classification=True, on_labels=True),
}
