"""The run's metric: its scores, its best constant, and the decision rule that serves it best."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.arrays import Array, as_outputs, mean, quantile, sigmoid
from ..core.errors import InputError, listing
from ..model.decision import Decision
from ..settings.definition import Settings
from ..tables.target import Target
from .costs import read_costs
from .metrics import METRICS, Case, Measured, Metric, Truth

_THRESHOLDS = np.concatenate([[-1.0], sigmoid(np.linspace(-10, 10, 401)), [1.0]])


@dataclass(frozen=True)
class Scorer:
    name: str
    classes: int
    costs: Any = None

    @property
    def metric(self) -> Metric:
        return METRICS[self.name]

    @property
    def quantile(self) -> float | None:
        """The quantile of a numeric target that minimises the metric, if it is not the mean."""
        if self.name == "cost" and not self.classes:
            return float(self.costs[1] / self.costs.sum())
        return 0.5 if self.name == "mae" else None

    @property
    def smooth(self) -> Scorer:
        """A scorer that moves with every change of the predictions."""
        return replace(self, name="log_loss") if self.classes and self.name != "brier" else self

    @property
    def usual(self) -> Scorer:
        """The task's default metric."""
        return replace(self, name="log_loss" if self.classes else "rmse")

    @property
    def power(self) -> int:
        """2 for a squared error, which changes by twice the share that the error does."""
        return 2 if self.name in ("mse", "r2") else 1

    @property
    def least_mistake(self) -> float:
        """The least that a row with the wrong class adds to a loss; 0 for other metrics."""
        if self.name == "cost" and self.classes:
            return float(self.costs[self.costs > 0].min(initial=self.costs.max()))
        return {"log_loss": float(np.log(2)), "brier": 0.25}.get(self.name, 0.0)

    def suited(self) -> list[Scorer]:
        """A scorer for every metric that suits the task."""
        names = [name for name, m in METRICS.items() if (m.classification if self.classes else m.regression)]
        return [replace(self, name=name) for name in names if name != "cost" or self.costs is not None]

    def loss(self, value: Any) -> Any:
        return self.metric.loss(value)

    def measure(self, predictions: Array, decision: Decision, truth: Truth) -> Measured:
        answers = decision.answer(predictions, self.classes) if self._reads_answers else predictions
        if self.classes > 2 and not self._reads_answers:
            answers = predictions[..., 0]
        return self.measure_answers(predictions, answers, truth)

    def measure_answers(self, predictions: Array, answers: Array, truth: Truth) -> Measured:
        with np.errstate(all="ignore"):
            measured = self.metric.measure(Case(predictions, answers, truth, self.costs))
        # Rounding must not carry a perfect score past 1.
        return replace(measured, value=np.minimum(measured.value, 1)) if self.metric.higher_is_better else measured

    @property
    def _reads_answers(self) -> bool:
        return self.metric.on_labels or not self.classes

    def constant(self, truth: Truth) -> tuple[Array, Decision]:
        """The best prediction that ignores the inputs."""
        if not self.classes:
            share = self.quantile
            return (
                mean(truth.y, truth.weights) if share is None else quantile(truth.y, share, truth.weights)
            ), Decision()
        rows = len(truth.y)
        shares = mean(as_outputs(truth.y, self.classes), truth.weights)
        if not truth.class_shares.all():
            shares = (shares * rows + 0.5) / (rows + self.classes / 2)
        return shares, self.tune(np.broadcast_to(shares, (1, rows, *shares.shape)), truth).at(0)

    def tune(self, predictions: Array, truth: Truth) -> Decision:
        """For each point of a path, the decision rule that scores best on these rows."""
        if self.name not in ("cost", "f1", "balanced_accuracy"):
            return Decision()
        if not self.classes:
            shift = quantile(truth.y - predictions, self.quantile or 0.5, truth.weights)
            return Decision(shift=shift, floor=np.zeros_like(shift) if truth.y.min() >= 0 else None)
        if self.classes == 2:
            return Decision(threshold=np.array([self._threshold(point, truth) for point in predictions]))
        if self.name == "cost":
            return Decision(costs=np.broadcast_to(self.costs, (len(predictions), *self.costs.shape)))
        # Favour rare classes: not at all, halfway, or in full.
        shares = np.where(truth.class_shares > 0, truth.class_shares, 1)
        rules = np.array([(1 - np.eye(self.classes)) / shares[:, None] ** power for power in (0, 0.5, 1)])
        scores = [self.measure(predictions, Decision(costs=rule), truth).value for rule in rules]
        return Decision(costs=rules[np.argmax(scores, axis=0)])

    def _threshold(self, probabilities: Array, truth: Truth) -> float:
        bins = np.searchsorted(_THRESHOLDS, probabilities)
        missed, passed = (
            np.bincount(bins, truth.shares * side, len(_THRESHOLDS) + 1).cumsum()[:-1]
            for side in (truth.y, 1 - truth.y)
        )
        negatives, positives = truth.class_shares
        found, false_alarms = positives - missed, negatives - passed
        if self.name == "cost":
            losses = self.costs.ravel() @ [passed, false_alarms, missed, found] / self.costs.max()
        elif self.name == "f1":
            losses = -2 * found / np.maximum(found + false_alarms + positives, 1e-300)
        else:
            losses = missed * negatives + false_alarms * positives
        # Of equally good thresholds, the middle one is furthest from any row.
        best = np.flatnonzero(losses <= losses.min() + 1e-12)
        return float(_THRESHOLDS[best[len(best) // 2]])

    def smearing(self, predictions: Array, truth: Truth) -> Array | None:
        """For each point of a fit to the logarithm, the factor that makes its predictions right on average.

        Such a fit aims at the median, which lies below a skewed target's mean. A quantile needs no factor.
        """
        if self.quantile is not None:
            return None
        if truth.y.min() > 0:
            # Duan's factor, on centred residuals: a level that the folds miss is no reason to move the final model.
            residuals = np.log(truth.y) - np.log(np.maximum(predictions, truth.y.min() / 10))
            return np.asarray(np.exp(residuals - (residuals @ truth.shares)[:, None]) @ truth.shares)
        predicted = predictions @ truth.shares
        return np.asarray(np.divide(truth.y @ truth.shares, predicted, np.ones(len(predicted)), where=predicted > 0))


def make_scorer(settings: Settings, target: Target) -> Scorer:
    costs = read_costs(settings.costs, target.labels) if settings.costs else None
    name = settings.metric or ("cost" if settings.costs else "log_loss" if target.classes else "rmse")
    scorer = Scorer(name, target.classes, costs)
    if name not in (suited := [other.name for other in scorer.suited()]):
        raise InputError(f"metric {name} does not suit a {target.task} task; choose from {listing(suited, 9)}.")
    return scorer
