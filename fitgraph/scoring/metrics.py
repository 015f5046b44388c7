"""Every metric, for a whole path at once, with each row's influence on it.

To first order a score's sampling error is the sum of its rows' influences, so one formula gives
the standard error of any metric, or of a paired difference, for any grouping and weights.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import Array, one_hot


@dataclass(frozen=True)
class Truth:
    """The scored rows, fold after fold."""

    y: Array
    classes: int
    weights: Array | None
    edges: Array  # where each fold starts, and the end
    units: Array | None = None  # None where rows are independent

    @cached_property
    def shares(self) -> Array:
        return np.full(len(self.y), 1 / len(self.y)) if self.weights is None else self.weights / self.weights.sum()

    @cached_property
    def class_shares(self) -> Array:
        return np.bincount(self.y, self.shares, self.classes)


@dataclass(frozen=True)
class Case:
    predictions: Array
    answers: Array
    truth: Truth
    costs: Any


@dataclass(frozen=True)
class Measured:
    value: Array
    influence: Callable[[], Array]  # worked out only when asked for


def _averaged(losses: Array, truth: Truth) -> Measured:
    # Dividing last keeps counts exact, so that equal accuracies tie.
    value = losses.mean(axis=-1) if truth.weights is None else losses @ truth.weights / truth.weights.sum()
    return Measured(value, lambda: (losses - value[..., None]) * truth.shares)


def mse(case: Case) -> Measured:
    errors = case.answers - case.truth.y
    return _averaged(np.square(errors, out=errors), case.truth)


def rmse(case: Case) -> Measured:
    squared = mse(case)
    value = np.sqrt(squared.value)
    return Measured(value, lambda: squared.influence() / np.maximum(2 * value, 1e-300)[..., None])


def mae(case: Case) -> Measured:
    return _averaged(np.abs(case.answers - case.truth.y), case.truth)


def r2(case: Case) -> Measured:
    y = case.truth.y
    squared, variance = mse(case), _averaged((y - y @ case.truth.shares) ** 2, case.truth)
    ratio = squared.value / variance.value
    return Measured(1 - ratio, lambda: (ratio[..., None] * variance.influence() - squared.influence()) / variance.value)


def log_loss(case: Case) -> Measured:
    y = case.truth.y
    right = (
        case.predictions[..., np.arange(len(y)), y] if case.truth.classes > 2 else np.abs(case.predictions + (y - 1.0))
    )
    return _averaged(log_loss_of(right), case.truth)


def log_loss_of(right: Array) -> Array:
    """Each row's loss from the probability of its true class, in place."""
    np.log(np.maximum(right, 1e-15, out=right), out=right)
    return np.asarray(np.negative(right, out=right))


def brier(case: Case) -> Measured:
    y, classes = case.truth.y, case.truth.classes
    if classes == 2:
        return _averaged((case.predictions - y) ** 2, case.truth)
    return _averaged(((case.predictions - one_hot(y, classes)) ** 2).sum(axis=-1), case.truth)


def accuracy(case: Case) -> Measured:
    return _averaged((case.answers == case.truth.y).astype(float), case.truth)


def cost(case: Case) -> Measured:
    if case.truth.classes:
        return _averaged(case.costs[case.truth.y, case.answers.astype(int)], case.truth)
    (over, under), excess = case.costs, case.answers - case.truth.y
    return _averaged(np.maximum(over * excess, -under * excess), case.truth)


def balanced_accuracy(case: Case) -> Measured:
    truth, right = case.truth, case.answers == case.truth.y
    weights = truth.shares / truth.class_shares[truth.y]
    present = np.count_nonzero(truth.class_shares)

    def influence() -> Array:
        recalls = (right * weights) @ one_hot(truth.y, truth.classes)
        return np.asarray((right - recalls[..., truth.y]) * weights / present)

    return Measured(right @ weights / present, influence)


def f1(case: Case) -> Measured:
    """For the positive class, or averaged over the classes that occur."""
    truth = case.truth
    labels = [1] if truth.classes == 2 else range(truth.classes)

    def terms(label: int) -> tuple[Array, Array]:
        said, actual = case.answers == label, truth.y == label
        return 2.0 * (said & actual), said + actual.astype(float)

    hits, sizes = np.array([[term @ truth.shares for term in terms(label)] for label in labels]).swapaxes(0, 1)
    present, sizes = np.maximum(np.count_nonzero(sizes, axis=0), 1), np.maximum(sizes, 1e-300)

    def influence() -> Array:
        total = sum(
            (hit - (h / s)[..., None] * size) / s[..., None]
            for (hit, size), h, s in zip(map(terms, labels), hits, sizes)
        )
        return np.asarray(total * truth.shares / np.asarray(present)[..., None])

    return Measured((hits / sizes).sum(axis=0) / present, influence)


class _Ranked:
    """Rows sorted by score, with sums over the rows below each, ties left out or taken in."""

    def __init__(self, scores: Array) -> None:
        self.order = np.argsort(scores, axis=-1)
        ordered, places = np.take_along_axis(scores, self.order, -1), np.arange(scores.shape[-1])
        starts = np.diff(ordered, axis=-1, prepend=-np.inf) != 0
        self.first = np.maximum.accumulate(starts * places, axis=-1)
        ends = np.where(np.roll(starts, -1, axis=-1), places, len(places))
        self.last = np.minimum.accumulate(ends[..., ::-1], axis=-1)[..., ::-1]

    def below(self, values: Array) -> tuple[Array, Array]:
        running = values.cumsum(axis=-1)
        return np.take_along_axis(running - values, self.first, -1), np.take_along_axis(running, self.last, -1)

    def unsort(self, values: Array) -> Array:
        restored = np.empty_like(values)
        np.put_along_axis(restored, self.order, values, -1)
        return restored


def _auc(scores: Array, actual: Array, weights: Array) -> Measured:
    ranked = _Ranked(scores)
    positive, negative = ((weights * side / (weights @ side))[ranked.order] for side in (actual, ~actual))
    beaten = np.add(*ranked.below(negative)) / 2
    value = (positive * beaten).sum(axis=-1)

    def influence() -> Array:
        beating = 1 - np.add(*ranked.below(positive)) / 2
        return ranked.unsort(positive * (beaten - value[..., None]) + negative * (beating - value[..., None]))

    return Measured(value, influence)


def _precision(scores: Array, actual: Array, weights: Array) -> Measured:
    ranked = _Ranked(-scores)
    weight, positive = (weights / (weights @ actual))[ranked.order], actual[ranked.order]
    found, flagged = ranked.below(weight * positive)[1], ranked.below(weight)[1]
    precision = found / flagged
    value = (weight * positive * precision).sum(axis=-1)

    def influence() -> Array:
        def from_here_on(values: Array) -> Array:
            return np.asarray(values.sum(axis=-1, keepdims=True) - ranked.below(values)[0])

        pull = weight * positive / flagged
        on_others = positive * from_here_on(pull) - from_here_on(pull * precision)
        return ranked.unsort(weight * (positive * (precision - value[..., None]) + on_others))

    return Measured(value, influence)


def _ranking(measure: Callable[[Array, Array, Array], Measured]) -> Callable[[Case], Measured]:
    """Averaged over folds, whose models' scores are not on one scale, and over classes."""

    def metric(case: Case) -> Measured:
        truth, parts = case.truth, []
        for fold in map(slice, truth.edges, truth.edges[1:]):
            for label in [1] if truth.classes == 2 else range(truth.classes):
                actual = truth.y[fold] == label
                if actual.any() and not actual.all():
                    scores = case.predictions[..., fold] if truth.classes == 2 else case.predictions[..., fold, label]
                    parts.append((fold, label, measure(scores, actual, truth.shares[fold])))

        def influence() -> Array:
            total = np.zeros(case.answers.shape)
            for fold, label, part in parts:
                # A fold's own influences sum to 0, which would hide how its few positives differ from the rest.
                positives = truth.shares[fold] * (truth.y[fold] == label)
                apart = part.value - np.mean([other.value for _, same, other in parts if same == label], axis=0)
                total[..., fold] += (part.influence() + apart[..., None] * positives / positives.sum()) / len(parts)
            return total

        values = [part.value for *_, part in parts] or [np.full(case.answers.shape[:-1], np.nan)]
        return Measured(np.mean(values, axis=0), influence)

    return metric


@dataclass(frozen=True)
class Metric:
    measure: Callable[[Case], Measured]
    title: str
    regression: bool = False
    classification: bool = False
    higher_is_better: bool = False  # and then 1 is perfect
    on_labels: bool = False
    ranks: bool = False

    def loss(self, value: Any) -> Any:
        """A score as a distance from perfect; applied again, it gives the score back."""
        return 1 - value if self.higher_is_better else value


METRICS = {
    "rmse": Metric(rmse, "RMSE", regression=True),
    "mse": Metric(mse, "MSE", regression=True),
    "mae": Metric(mae, "MAE", regression=True),
    "r2": Metric(r2, "R²", regression=True, higher_is_better=True),
    "log_loss": Metric(log_loss, "log loss", classification=True),
    "brier": Metric(brier, "Brier score", classification=True),
    "accuracy": Metric(accuracy, "accuracy", False, True, True, True),
    "balanced_accuracy": Metric(balanced_accuracy, "balanced accuracy", False, True, True, True),
    "f1": Metric(f1, "F1", False, True, True, True),
    "roc_auc": Metric(_ranking(_auc), "ROC AUC", False, True, True, ranks=True),
    "average_precision": Metric(_ranking(_precision), "average precision", False, True, True, ranks=True),
    "cost": Metric(cost, "cost", True, True, on_labels=True),
}
