"""Drift: scores that change over time by more than chance."""

import numpy as np

from ..assessment.estimate import Estimate
from ..core.findings import Finding
from ..core.words import number
from ..planning.problem import Problem

# A later fold must be this many standard errors, and this share, worse than the best one before it.
_ERRORS, _SHARE = 3.5, 0.15


def find_drift(problem: Problem, estimate: Estimate) -> list[Finding]:
    """Whether the outer folds' scores differ by far more than their time blocks explain."""
    if not problem.timeline:
        return []
    scorer = problem.scorer
    losses, errors = estimate.validated.scored.by_fold(problem, scorer)
    # Early folds are worse anyway, having fewer rows, so only a rise counts.
    for later in range(1, len(losses)):
        best = int(np.argmin(losses[:later]))
        if losses[later] - losses[best] > max(_ERRORS * np.hypot(errors[later], errors[best]), _SHARE * losses[best]):
            *earlier, last = (number(float(scorer.score(loss)), 3) for loss in losses)
            message = (
                f"The data drifts: from the earliest fold to the latest, {scorer.metric.title} is "
                f"{', '.join(earlier)} and {last}. The intervals allow for as much change again, but not for more."
            )
            return [Finding("drift", message)]
    return []
