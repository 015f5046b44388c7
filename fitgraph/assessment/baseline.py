"""What a model has to beat."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..scoring.measured import Truth
from ..splits.schemes import Split
from .predictions import Predictions
lazy from ..planning.problem import Problem, truth_of

BEST_CONSTANT, LAST_VALUE = "the best constant", "the last known value"


def constant_predictions(problem: Problem, splits: list[Split]) -> tuple[Array, Array]:
    """Predictions and answers of the best constant on each split's training rows."""
    scorer = problem.scorer

    def predict(train: Array, rows: int) -> tuple[Array, Array]:
        constant, decision = scorer.constant(truth_of(problem, [train], with_units=False))
        predictions = np.full((rows, *constant.shape), constant)
        return predictions, decision.answer(predictions, scorer.classes)

    predictions, answers = map(np.concatenate, zip(*(predict(split.train, len(split.scored)) for split in splits)))
    if scorer.top and scorer.metric.on_labels:  # without any input, the rows to flag are picked blindly
        return predictions, _blind_picks(np.concatenate([problem.data.y[split.scored] for split in splits]), scorer.top)
    if len(splits) == 1 or not scorer.classes or problem.timeline:
        return predictions, answers
    # Taking rows of one class out makes another the majority, which can score far below chance.
    truth = truth_of(problem, [split.scored for split in splits], with_units=False)
    options = [(predictions, answers), predict(np.union1d(splits[0].train, splits[0].scored), len(answers))]
    return min(options, key=lambda option: scorer.loss(scorer.measure_answers(option[0], option[1], truth).value))


def _blind_picks(y: Array, share: float) -> Array:
    """The same share of each class, which is what picking at random gives on average."""
    place_in_class = np.where(y, np.cumsum(y), np.cumsum(1 - y))
    return np.asarray(np.rint(place_in_class * share) > np.rint((place_in_class - 1) * share))


def naive_forecasts(problem: Problem, splits: list[Split]) -> dict[str, Array]:
    """For a number in time order, by name: the last value, and the last of each season, at the model's horizon."""
    if (history := problem.history) is None:
        return {}
    seasons = {LAST_VALUE: None, **history.seasons}
    forecasts = {name: history.forecast(splits, season) for name, season in seasons.items()}
    return {name: values for name, values in forecasts.items() if not np.isnan(values).any()}


@dataclass(frozen=True)
class Baseline:
    title: str
    scored: Predictions
    score: float


def baselines_for(problem: Problem, splits: list[Split], truth: Truth) -> dict[str, Baseline]:
    """By title, the best first."""
    scored = {BEST_CONSTANT: Predictions(splits, *constant_predictions(problem, splits), truth)}
    scored |= {
        title: Predictions(splits, naive, naive, truth) for title, naive in naive_forecasts(problem, splits).items()
    }
    baselines = [Baseline(title, one, one.score(problem.scorer)) for title, one in scored.items()]
    return {one.title: one for one in sorted(baselines, key=lambda one: problem.scorer.loss(one.score))}


def best_baseline(problem: Problem, splits: list[Split], truth: Truth) -> Baseline:
    return next(iter(baselines_for(problem, splits, truth).values()))
