"""The metrics that score the order of the rows."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array
from .measured import Case, Measured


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


roc_auc, average_precision = _ranking(_auc), _ranking(_precision)
