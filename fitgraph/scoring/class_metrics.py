"""The metrics that score each row's class, or its probabilities."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array, one_hot
from .measured import Case, Measured, averaged


def log_loss(case: Case) -> Measured:
    y = case.truth.y
    right = (
        case.predictions[..., np.arange(len(y)), y] if case.truth.classes > 2 else np.abs(case.predictions + (y - 1.0))
    )
    return averaged(log_loss_of(right), case.truth)


def log_loss_of(right: Array) -> Array:
    """Each row's loss from the probability of its true class, in place."""
    np.log(np.maximum(right, 1e-15, out=right), out=right)
    return np.asarray(np.negative(right, out=right))


def brier(case: Case) -> Measured:
    y, classes = case.truth.y, case.truth.classes
    if classes == 2:
        return averaged((case.predictions - y) ** 2, case.truth)
    return averaged(((case.predictions - one_hot(y, classes)) ** 2).sum(axis=-1), case.truth)


def accuracy(case: Case) -> Measured:
    return averaged((case.answers == case.truth.y).astype(float), case.truth)


def balanced_accuracy(case: Case) -> Measured:
    truth, right = case.truth, case.answers == case.truth.y
    weights = truth.shares / truth.class_shares[truth.y]
    present = np.count_nonzero(truth.class_shares)

    def influence() -> Array:
        recalls = (right * weights) @ one_hot(truth.y, truth.classes)
        return np.asarray((right - recalls[..., truth.y]) * weights / present)

    return Measured(right @ weights / present, influence)


def _share_of_hits(case: Case, size_of: Callable[[Array, Array], Array]) -> Measured:
    """Right answers, as a share of a size that comes from the rows said to be in a class and those that are.

    It is for the positive class, or averaged over the classes that occur. A share of nothing counts as 0.
    """
    truth = case.truth
    labels = [1] if truth.classes == 2 else range(truth.classes)

    def terms(label: int) -> tuple[Array, Array, Array]:
        said = case.answers == label
        actual = np.broadcast_to(truth.y == label, said.shape)
        return said & actual, size_of(said, actual), said | actual

    hits, sizes, occurring = np.array([[term @ truth.shares for term in terms(one)] for one in labels]).swapaxes(0, 1)
    present, sizes = np.maximum(np.count_nonzero(occurring, axis=0), 1), np.maximum(sizes, 1e-300)

    def influence() -> Array:
        total = sum(
            (hit - (h / s)[..., None] * size) / s[..., None]
            for (hit, size, _), h, s in zip(map(terms, labels), hits, sizes)
        )
        return np.asarray(total * truth.shares / np.asarray(present)[..., None])

    cases = int(np.count_nonzero(terms(1)[1])) if truth.classes == 2 and case.answers.ndim == 1 else None
    return Measured((hits / sizes).sum(axis=0) / present, influence, cases=cases)


def precision(case: Case) -> Measured:
    return _share_of_hits(case, lambda said, actual: said)


def recall(case: Case) -> Measured:
    return _share_of_hits(case, lambda said, actual: actual)


def f1(case: Case) -> Measured:
    return _share_of_hits(case, lambda said, actual: (said + actual.astype(float)) / 2)


def mcc(case: Case) -> Measured:
    """Matthews' correlation: the covariance of the predicted and the actual classes, over their spreads."""
    truth, answers = case.truth, case.answers.astype(int)
    right, actual = answers == truth.y, truth.class_shares
    said = np.apply_along_axis(np.bincount, -1, answers, truth.shares, truth.classes)
    accuracy, by_chance = right @ truth.shares, said @ actual
    said_variance, actual_variance = 1 - (said**2).sum(axis=-1), 1 - actual @ actual
    is_defined = said_variance * actual_variance > 1e-14
    spread = np.sqrt(np.where(is_defined, said_variance * actual_variance, np.inf))
    value = (accuracy - by_chance) / spread

    def influence() -> Array:
        def centred(values: Array) -> Array:
            return np.asarray(values - (values @ truth.shares)[..., None])

        of_covariance = centred(right - actual[answers] - said[..., truth.y])
        of_said = centred(np.take_along_axis(said, answers, -1)) / np.maximum(said_variance, 1e-14)[..., None]
        of_actual = centred(actual[truth.y]) / max(actual_variance, 1e-14)
        return np.asarray((of_covariance / spread[..., None] + value[..., None] * (of_said + of_actual)) * truth.shares)

    return Measured(value, influence)
