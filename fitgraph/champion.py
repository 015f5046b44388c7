"""Whether a run's model should replace the champion."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import InputError
from .estimate import Scored
from .ledger import Ledger
from .model.arrays import Array
from .plan import FEW
from .report.words import number
from .result import Result
from .search.augment import as_positions
from .shipping import score_model
from .splits.schemes import Split


@dataclass(frozen=True)
class Champion:
    family: str
    fingerprint: str
    model: Any  # as trained on its development rows
    ledger: Ledger  # as it stood after its run


def disqualified(result: Result) -> str | None:
    if any(finding.code == "leak" for finding in result.plan.findings):
        return "this run has a leak finding"
    if not result.estimate.has_signal:
        return "this model shows no signal"
    return None


def challenge(result: Result, champion: Champion) -> tuple[bool, str]:
    """Whether to promote, and why."""
    problem, test = result.plan.problem, result.plan.test
    try:
        if champion.ledger.settings["target"] != problem.settings.target.strip().casefold():
            raise InputError("the champion predicts another target")
        fair = test[~champion.ledger.trained_on(problem)[test]]
        if len(fair) < FEW:
            raise InputError(f"only {len(fair)} test row(s) are new to both models")
        ours = score_model(problem, result.models.tested, Split(result.plan.development, fair))
        theirs = Scored(ours.splits, *_predictions(result, champion.model, fair), ours.truth)
    except ValueError as error:
        return False, f"there is no fair comparison ({str(error).rstrip('.')})"

    gain = ours.gain_over(theirs, problem.scorer)
    scores = " against ".join(number(float(side.measure(problem.scorer).value)) for side in (ours, theirs))
    evidence = (
        f"{problem.scorer.metric.title} {scores} on {len(fair):,} rows that neither trained on, p = {gain.chance:.2g}"
    )
    if gain.chance < 0.05:
        return True, f"this model is significantly better ({evidence})"
    is_refresh = result.searched.final.best_single.family == champion.family
    if is_refresh and problem.data.fingerprint != champion.fingerprint and np.isfinite(gain.size):
        # More rows seldom win a test outright, although they nearly always help.
        worse = gain.chance > 0.95
        return not worse, f"the same family on newer rows is {'' if worse else 'not '}significantly worse ({evidence})"
    return False, f"this model is not significantly better ({evidence})"


def _predictions(result: Result, model: Any, rows: Array) -> tuple[Array, Array]:
    """Another run's predictions and answers, in this run's order of classes."""
    data, frame = result.plan.data, result.plan.problem.frame
    assert frame is not None
    table, labels = model.predict_table(frame.iloc[data.positions[rows]]), data.target.labels
    if (labels is None) == hasattr(model, "classes_"):
        raise InputError("the champion was fitted for another task")
    answers = as_positions(table.pop("prediction").to_numpy(), labels)
    if labels is None:
        return answers, answers
    shares = np.zeros((len(rows), len(labels)))
    shares[:, as_positions(model.classes_, labels)] = table.to_numpy()
    return shares if len(labels) > 2 else shares[:, 1], answers
