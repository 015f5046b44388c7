"""Whether a run's model should replace the champion."""

from typing import Any

import numpy as np

from ..core.errors import InputError, counted, listing
from ..core.findings import is_grave
from ..core.words import number
from ..planning.plan import FEW
from ..planning.problem import Problem
from ..settings.definition import OF_THE_SOURCE, OF_THE_WORK
from ..tables.read import Table
from .damaged_tables import refuse_a_damaged_table
from .evaluation import evaluate_table
from .promise import Promise
from .rivals import Challenger, Champion, is_as_good

_SIGNIFICANT = 0.05
_IDLE_SETTINGS = ("data", *OF_THE_SOURCE, *OF_THE_WORK, "diagnose", "slices")  # they say nothing about the model


def disqualified(challenger: Challenger) -> str | None:
    if grave := [finding.code for finding in challenger.plan.findings if is_grave(finding.code)]:
        return f"its scores may be false ({', '.join(dict.fromkeys(grave))})"
    if not challenger.plan.settings.score_test:
        return "its test rows were not scored"
    if not challenger.estimate.has_signal:
        return f"this model shows no signal beyond {challenger.estimate.validated.baseline.title}"
    return None


def challenge(challenger: Challenger, champion: Champion) -> tuple[bool, str]:
    """Whether to promote, and why."""
    problem, test = challenger.plan.problem, challenger.plan.test
    try:
        if champion.ledger.settings["target"] != problem.settings.target.strip().casefold():
            raise InputError("the champion predicts another target")
        ledger = champion.ledger.knowing(problem)
        sides = ledger.sides(problem)
        fair = test[~sides.trained[test]]
        if len(fair) < FEW:
            raise InputError(f"only {counted(len(fair), 'test row', 'is', 'are')} new to both models")
        ours, theirs = challenger.predictions(fair), champion.predictions(challenger.plan, fair)
        refuse_a_damaged_table(challenger, champion, ledger, np.flatnonzero(sides.tested), fair)
    except ValueError as error:
        return False, f"there is no fair comparison ({str(error).rstrip('.')}); fitgraph promote overrides that"

    scorer, gain = problem.scorer, ours.compare(theirs, problem.scorer)
    our_score, their_score = (side.score(scorer) for side in (ours, theirs))
    evidence = (
        f"{scorer.metric.title} {number(our_score)} against {number(their_score)} "
        f"on {len(fair):,} rows that neither trained on, p = {gain.p_value:.2g}"
    )
    if gain.p_value < _SIGNIFICANT and not challenger.is_worn:
        return True, f"this model is significantly better ({evidence})"
    if _is_refresh(challenger, champion):
        if is_as_good(gain, scorer.loss(their_score) * scorer.power):
            return True, f"the same settings on newer rows do about as well or better ({evidence})"
        return False, f"these rows do not show that the same settings on newer rows do about as well ({evidence})"
    if gain.p_value < _SIGNIFICANT:
        return False, f"a win on worn test rows may be luck ({evidence})"
    leaks = [name for name in champion.model.schema_.names if problem.data.kinds.get(name) == "leak"]
    hint = f"; but the champion uses the leak {listing(leaks)}, so consider fitgraph promote" if leaks else ""
    return False, f"this model is not significantly better ({evidence}){hint}"


def _is_refresh(challenger: Challenger, champion: Champion) -> bool:
    """The same settings and inputs, on rows that have grown or moved on in time.

    More rows seldom win a test outright, although they nearly always help.
    """
    plan, times = challenger.plan, challenger.plan.data.times
    ours, theirs = (
        {name: value for name, value in settings.items() if name not in _IDLE_SETTINGS}
        for settings in (plan.settings.stored(), champion.settings)
    )
    if ours != theirs or set(champion.model.schema_.names) - set(plan.data.schema.names):
        return False
    if times is not None and (until := champion.ledger.trained_until) is not None:
        return bool(times[plan.development].max() > until)
    return bool(len(plan.development) > champion.summary["rows"]["development"])


def check_on_new_rows(champion: Champion, problem: Problem) -> dict[str, Any] | None:
    """The evaluation of the champion, as it was shipped, on the rows that its run did not have; None for too few."""
    assert problem.frame is not None
    is_new = ~champion.ledger.knowing(problem).sides(problem).known
    if np.count_nonzero(is_new) < FEW:
        return None
    table = Table(problem.frame.iloc[problem.data.positions[is_new]].reset_index(drop=True), "the table")
    promise = Promise.of(champion.summary, champion.settings)
    return evaluate_table(champion.refitted or champion.model, promise, table, problem.settings).summary
