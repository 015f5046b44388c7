"""The run's metric: its scores, its best constant, and the decision rule that serves it best."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.arrays import Array, as_outputs, mean, quantile
from ..core.errors import InputError, listing
from ..core.findings import Finding
from ..model.decision import Decision
from ..settings.definition import Settings, make_settings
from ..tables.target import Target
from .costs import read_costs
from .cutoffs import best_threshold, threshold_for_top
from .factors import mape_factor, rmsle_factor, smearing_factor
from .measured import Case, Measured, Truth
from .metrics import METRICS, Metric
lazy from .own_metric import read_own_metric

_WITH_A_BEST_THRESHOLD = ("cost", "f1", "balanced_accuracy", "mcc")
_ONLY_IF_ASKED_FOR = ("cost", "poisson")
# A Poisson deviance is infinite where 0 is predicted and more occurs, so predictions stay above one of these shares
# of the mean.
_POISSON_FLOORS = (0.001, 0.01, 0.1)
# Of the user's own metric nothing is known, so a few rules are tried: at these quantiles of the residuals, or of the
# positive rows' probabilities.
_TRIED_QUANTILES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)


@dataclass(frozen=True)
class Scorer:
    name: str
    classes: int
    costs: Any = None
    own: Metric | None = None  # the user's, whose name is none of ours
    threshold: float | None = None  # the user's fixed cut-off
    top: float | None = None  # the share of the rows to flag

    @property
    def is_own(self) -> bool:
        return self.name not in METRICS

    @property
    def has_own_cut_off(self) -> bool:
        return self.threshold is not None or self.top is not None

    @property
    def needs_sound_probabilities(self) -> bool:
        """Whether a cut-off is set, although the metric would not mind probabilities that are far off."""
        return self.has_own_cut_off and self.name not in ("log_loss", "brier")

    @property
    def metric(self) -> Metric:
        return self.own if self.own and self.is_own else METRICS[self.name]

    @property
    def quantile(self) -> float | None:
        """The quantile of a numeric target that minimises the metric, if it is not the mean."""
        if self.name == "cost" and not self.classes:
            return float(self.costs[1] / self.costs.sum())
        return 0.5 if self.name == "mae" else None

    @property
    def smooth(self) -> Scorer:
        """A scorer that moves with every change of the predictions."""
        return self.usual if self.is_own or (self.classes and self.name != "brier") else self

    @property
    def usual(self) -> Scorer:
        """The task's default metric."""
        return replace(self, name="log_loss" if self.classes else "rmse")

    @property
    def power(self) -> int:
        """2 for a squared error, which changes by twice the share that the error does."""
        return 2 if self.name in ("mse", "r2", "poisson") else 1

    @property
    def least_mistake(self) -> float:
        """The least that a row with the wrong class adds to a loss; 0 for other metrics."""
        if self.name == "cost" and self.classes:
            return float(self.costs[self.costs > 0].min(initial=self.costs.max()))
        if self.classes and self.metric.on_labels:
            return float(self.metric.perfect)
        return {"log_loss": float(np.log(2)), "brier": 0.25}.get(self.name, 0.0)

    def suited(self, y: Array) -> list[Scorer]:
        """A scorer for every metric that is worth reporting for this target."""
        names = [
            name
            for name, metric in METRICS.items()
            if metric.suits(self.classes) and metric.accepts(y) and name not in _ONLY_IF_ASKED_FOR
        ]
        return [replace(self, name=name) for name in dict.fromkeys([*names, self.name])]

    def loss(self, value: Any) -> Any:
        return self.metric.loss(value)

    def score(self, loss: Any) -> Any:
        return self.metric.score(loss)

    def measure(self, predictions: Array, decision: Decision, truth: Truth) -> Measured:
        answers = decision.answer(predictions, self.classes) if self._reads_answers else predictions
        if self.classes > 2 and not self._reads_answers:
            answers = predictions[..., 0]
        return self.measure_answers(predictions, answers, truth)

    def measure_answers(self, predictions: Array, answers: Array, truth: Truth) -> Measured:
        with np.errstate(all="ignore"):
            measured = self.metric.measure(Case(predictions, answers, truth, self.costs))
        # Rounding must not carry a perfect score past 1.
        is_capped = self.metric.higher_is_better and not self.is_own
        return replace(measured, value=np.minimum(measured.value, 1)) if is_capped else measured

    @property
    def _reads_answers(self) -> bool:
        return self.metric.on_labels or not self.classes

    def constant(self, truth: Truth) -> tuple[Array, Decision]:
        """The best prediction that ignores the inputs."""
        rows, constant = len(truth.y), mean(as_outputs(truth.y, self.classes), truth.weights)
        if not self.classes and self.quantile is not None:
            return quantile(truth.y, self.quantile, truth.weights), Decision()
        if self.classes and not truth.class_shares.all():
            constant = (constant * rows + 0.5) / (rows + self.classes / 2)
        predictions = np.broadcast_to(constant, (1, rows, *constant.shape))
        if self.classes == 2 and self.metric.on_labels:  # to flag no row, or every row
            return constant, self._best_of("threshold", [1.0, -1.0], predictions, truth).at(0)
        return constant, self.tune(predictions, truth).at(0)

    def tune(self, predictions: Array, truth: Truth) -> Decision:
        """For each point of a path, the decision rule that scores best on these rows."""
        if not self.classes:
            return self._tune_number(predictions, truth)
        return self._tune_threshold(predictions, truth) if self.classes == 2 else self._tune_classes(predictions, truth)

    def _tune_number(self, predictions: Array, truth: Truth) -> Decision:
        if self.name in ("mape", "rmsle"):
            return Decision(factor=(mape_factor if self.name == "mape" else rmsle_factor)(predictions, truth))
        if self.name == "poisson":
            return self._best_of("floor", np.multiply(_POISSON_FLOORS, truth.y @ truth.shares), predictions, truth)
        if self.name != "cost" and not self.is_own:
            return Decision()
        floor = np.zeros(len(predictions)) if truth.y.min() >= 0 else None
        if self.name == "cost":
            return Decision(shift=quantile(truth.y - predictions, self.quantile or 0.5, truth.weights), floor=floor)
        residuals = truth.y - self._likely_best(predictions, truth)
        shifts = [0.0, *np.quantile(residuals, _TRIED_QUANTILES)]
        return replace(self._best_of("shift", shifts, predictions, truth), floor=floor)

    def _tune_threshold(self, predictions: Array, truth: Truth) -> Decision:
        if self.threshold is not None:
            return Decision(threshold=np.full(len(predictions), self.threshold))
        if self.top is not None:
            return Decision(threshold=np.array([threshold_for_top(self.top, point, truth) for point in predictions]))
        if self.name in _WITH_A_BEST_THRESHOLD:
            return Decision(threshold=np.array([best_threshold(self.name, self.costs, p, truth) for p in predictions]))
        if self.is_own and self.metric.on_labels and truth.y.any():
            of_positives = self._likely_best(predictions, truth)[truth.y == 1]
            return self._best_of("threshold", [0.5, *np.quantile(of_positives, _TRIED_QUANTILES)], predictions, truth)
        return Decision()

    def _tune_classes(self, predictions: Array, truth: Truth) -> Decision:
        if self.name == "cost":
            return Decision(costs=np.broadcast_to(self.costs, (len(predictions), *self.costs.shape)))
        if self.name not in (*_WITH_A_BEST_THRESHOLD, "recall"):
            return Decision()
        # Favour rare classes: not at all, halfway, or in full.
        shares = np.where(truth.class_shares > 0, truth.class_shares, 1)
        rules = np.array([(1 - np.eye(self.classes)) / shares[:, None] ** power for power in (0, 0.5, 1)])
        scores = [self.measure(predictions, Decision(costs=rule), truth).value for rule in rules]
        return Decision(costs=rules[np.argmax(scores, axis=0)])

    def _likely_best(self, predictions: Array, truth: Truth) -> Array:
        """The point of a path that the usual metric prefers."""
        losses = self.usual.measure(predictions, Decision(), truth).value
        return np.asarray(predictions[np.nan_to_num(losses, nan=np.inf).argmin()])

    def _best_of(self, part: str, values: Any, predictions: Array, truth: Truth) -> Decision:
        """One value of one part of the rule for the whole path, as scoring each at every point would be slow."""
        point = self._likely_best(predictions, truth)
        losses = [self.loss(self.measure(point, Decision(**{part: value}), truth).value) for value in values]
        return Decision(**{part: np.full(len(predictions), values[np.nan_to_num(losses, nan=np.inf).argmin()])})

    def smearing(self, predictions: Array, truth: Truth) -> Array | None:
        """For each point of a fit to the logarithm. A quantile needs no factor."""
        return smearing_factor(predictions, truth) if self.quantile is None else None


def make_scorer(settings: Settings, target: Target, has_weights: bool) -> tuple[Scorer, list[Finding]]:
    """With what had to be found out about a metric of the user's own."""
    for setting in ("threshold", "top"):
        if getattr(settings, setting) is not None and target.classes != 2:
            raise InputError(f"{setting} is for two classes, but the task is {target.task}.")
    costs = read_costs(settings.costs, target.labels) if settings.costs else None
    scorer = Scorer("cost", target.classes, costs, threshold=settings.threshold, top=settings.top)
    if settings.metric is None:
        return scorer if settings.costs else scorer.usual, []
    if not (name := settings.built_in_metric):
        name, own, finding = read_own_metric(settings.metric, target, has_weights)
        if settings.validation == "loo" and target.classes and not own.on_labels:
            raise InputError(f"{name} may rank the rows, which leave-one-out cannot score; use validation kfold.")
        return replace(scorer, name=name, own=own), [finding]
    if not (metric := METRICS[name]).suits(target.classes):
        suited = [other for other in METRICS if METRICS[other].suits(target.classes)]
        raise InputError(f"metric {name} does not suit a {target.task} task; choose from {listing(suited, 12)}.")
    if not metric.accepts(target.values):
        other = "rmsle or mae" if target.values.min() >= 0 else "mae or rmse"
        raise InputError(
            f"metric {name} needs a target {metric.needs_target}, but {target.name!r} goes down to "
            f"{target.values.min():g}; use {other}."
        )
    return replace(scorer, name=name), []


def stored_scorer(settings: Mapping[str, Any], target: Target, has_weights: bool) -> tuple[Scorer, list[Finding]]:
    """That of a finished run. The usual one stands in for a metric of the user's own that is not at hand."""
    given = make_settings({"target": "", **{name: settings.get(name) for name in ("metric", "costs")}})
    usual = Scorer("rmse", target.classes).usual
    if given.built_in_metric and not given.costs:
        return replace(usual, name=given.built_in_metric), []
    try:
        return make_scorer(given, target, has_weights)[0], []
    except InputError as error:
        message = f"The run's own metric is not at hand, so {usual.metric.title} is used. {error}"
        return usual, [Finding("metric_replaced", message)]
