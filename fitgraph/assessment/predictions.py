"""A model's predictions for rows that it never saw. Every score and comparison is made from these."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..core.arrays import Array
from ..model.decision import Decision
from ..scoring.intervals import Gain, standard_error
from ..scoring.measured import Measured, Truth
from ..scoring.scorer import Scorer
from ..splits.schemes import Split
lazy from ..model.estimator import Model
lazy from ..planning.problem import Problem, truth_of


@dataclass(frozen=True)
class Predictions:
    """Predictions for the scored rows of some splits, split after split."""

    splits: list[Split]
    predictions: Array
    answers: Array
    truth: Truth

    @property
    def rows(self) -> Array:
        """Each prediction's row of the table."""
        return np.concatenate([split.scored for split in self.splits])

    def take(self, places: Array) -> Predictions:
        """Some of the predictions, in their order."""
        edges = self.truth.edges
        within = (places[slice(*np.searchsorted(places, ends))] - ends[0] for ends in pairwise(edges))
        splits = [replace(split, scored=split.scored[own]) for split, own in zip(self.splits, within) if len(own)]
        return Predictions(splits, self.predictions[places], self.answers[places], self.truth.take(places))

    def followed_by(self, other: Predictions, problem: Problem) -> Predictions:
        splits = [*self.splits, *other.splits]
        predictions = np.concatenate([self.predictions, other.predictions])
        answers = np.concatenate([self.answers, other.answers])
        return Predictions(splits, predictions, answers, truth_of(problem, [split.scored for split in splits]))

    def measure(self, scorer: Scorer) -> Measured:
        return scorer.measure_answers(self.predictions, self.answers, self.truth)

    def score(self, scorer: Scorer) -> float:
        return float(self.measure(scorer).value)

    def compare(self, other: Predictions, scorer: Scorer) -> Gain:
        """The paired gain of these predictions over others for the same rows."""
        return Gain.of(scorer, self.measure(scorer), other.measure(scorer), self.truth)

    def fold_scores(self, scorer: Scorer) -> list[float]:
        return [self.take(np.arange(*ends)).score(scorer) for ends in pairwise(self.truth.edges)]

    def by_fold(self, problem: Problem, scorer: Scorer) -> tuple[Array, Array]:
        """Each split's loss, and its standard error."""
        losses, errors = [], []
        for split, edges in zip(self.splits, pairwise(self.truth.edges)):
            rows, truth = slice(*edges), truth_of(problem, [split.scored])
            measured = scorer.measure_answers(self.predictions[rows], self.answers[rows], truth)
            losses.append(scorer.loss(measured.value))
            errors.append(standard_error(measured, truth))
        return np.array(losses), np.array(errors)


def predictions_of(problem: Problem, model: Model, split: Split) -> Predictions:
    """For a model that was fitted on this table."""
    predictions = model.raw(problem.data.inputs.take(split.scored))
    answers = Decision(**model.recipe["decision"]).answer(predictions, problem.data.classes)
    return Predictions([split], predictions, answers, truth_of(problem, [split.scored]))
