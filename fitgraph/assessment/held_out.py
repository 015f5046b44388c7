"""Scores the chosen model on the test rows, once."""

from ..model.estimator import Model
from ..planning.plan import Plan
from ..scoring.intervals import Spread
from ..scoring.scorer import Scorer
from ..splits.schemes import Split
from .estimate import Assessment, Estimate, assess
from .predictions import predictions_of


def score_test_rows(plan: Plan, model: Model, estimate: Estimate) -> Assessment | None:
    if not plan.scores_test:
        return None

    def steady(scorer: Scorer, _: float, spread: Spread) -> Spread:
        known = estimate.validated.spreads.get(scorer.name)
        return spread.steadied(known) if known else spread

    scored = predictions_of(plan.problem, model, Split(plan.development, plan.test))
    return assess(plan.problem, scored, steady, estimate.unsteadiness, estimate.validated.baseline.title)
