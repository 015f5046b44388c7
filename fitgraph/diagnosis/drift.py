"""Drift: scores that change over time by more than chance."""

import numpy as np

from ..estimate import Estimate
from ..findings import Finding
from ..planning.problem import Problem
from ..report.words import number
from ..scoring.intervals import standard_error
from ..search.trial import truth_of


def find_drift(problem: Problem, estimate: Estimate) -> list[Finding]:
    """Whether the outer folds' scores differ by far more than their time blocks explain."""
    scored = estimate.validated.scored
    if not problem.timeline or len(scored.splits) < 2:
        return []
    losses, errors = [], []
    for split, fold in zip(scored.splits, map(slice, scored.truth.edges, scored.truth.edges[1:])):
        truth = truth_of(problem, [split.scored])
        measured = problem.scorer.measure_answers(scored.predictions[fold], scored.answers[fold], truth)
        losses.append(float(problem.scorer.loss(measured.value)))
        errors.append(float(standard_error(measured.influence(), truth)))
    # Early folds are worse anyway, having fewer rows, so only a rise counts.
    for later in range(1, len(losses)):
        best = int(np.argmin(losses[:later]))
        if losses[later] - losses[best] > max(3.5 * np.hypot(errors[later], errors[best]), 0.15 * losses[best]):
            before, after = (number(problem.scorer.loss(losses[fold])) for fold in (best, later))
            message = (
                f"{problem.scorer.metric.title} goes from {before} in fold {best} to {after} in the later fold "
                f"{later}. The data drifts, which the intervals do not allow for."
            )
            return [Finding("drift", message)]
    return []
