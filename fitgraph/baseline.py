"""What a model has to beat."""

import numpy as np
import pandas as pd

from .model.arrays import Array
from .planning.problem import Problem
from .search.trial import truth_of
from .splits.schemes import Split


def constant_predictions(problem: Problem, splits: list[Split]) -> tuple[Array, Array]:
    """Predictions and answers of the best constant on each split's training rows."""
    scorer = problem.scorer

    def predict(train: Array, rows: int) -> tuple[Array, Array]:
        constant, decision = scorer.constant(truth_of(problem, [train], with_units=False))
        predictions = np.full((rows, *constant.shape), constant)
        return predictions, decision.answer(predictions, scorer.classes)

    predictions, answers = map(np.concatenate, zip(*(predict(split.train, len(split.scored)) for split in splits)))
    if len(splits) == 1 or not scorer.classes or problem.timeline:
        return predictions, answers
    # Taking rows of one class out makes another the majority, which can score far below chance.
    truth = truth_of(problem, [split.scored for split in splits], with_units=False)
    options = [(predictions, answers), predict(np.union1d(splits[0].train, splits[0].scored), len(answers))]
    return min(options, key=lambda option: scorer.loss(scorer.measure_answers(option[0], option[1], truth).value))


def last_values(problem: Problem, splits: list[Split]) -> Array | None:
    """For a number in time order: the latest value known a gap before each scored row, in its own series."""
    data, timeline = problem.data, problem.timeline
    if timeline is None or data.classes:
        return None
    rows = pd.DataFrame({"time": timeline.times, "series": 0, "y": data.y})
    if data.groups is None and rows["time"].duplicated().any():
        # A series is what tells apart the rows of one date, such as the store.
        for codes in data.inputs.codes.T:
            if codes.max() < len(data) / 3 and not rows.assign(series=codes).duplicated(["time", "series"]).any():
                rows["series"] = codes
                break
    wanted = rows.iloc[np.concatenate([split.scored for split in splits])].reset_index(drop=True)
    wanted = wanted.assign(time=wanted["time"] - timeline.gap).drop(columns="y").sort_values("time", kind="stable")
    found = [
        pd.merge_asof(wanted, rows.groupby(["time", *by], as_index=False)["y"].mean(), on="time", by=by or None,
                      allow_exact_matches=False)["y"]
        for by in (["series"], [])
    ]  # fmt: skip
    return np.asarray(found[0].fillna(found[1]).set_axis(wanted.index).sort_index())
