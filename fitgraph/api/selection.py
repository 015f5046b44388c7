"""`select()`: the whole method, with no server and no files."""

import os
from typing import Any

from ..assessment.estimate import nested_estimate
from ..assessment.held_out import score_test_rows
from ..core.errors import InputError
from ..diagnosis.verdict import diagnose
from ..planning.plan import Plan, make_plan, read_problem
from ..search.nested import nested_search
from ..search.session import open_session
from ..settings.definition import make_settings
from ..shipping.refitting import refit_choice
from .result import Result


def select(data: Any = None, target: Any = None, **settings: Any) -> Result:
    """Chooses a model for `target` and estimates its error on new rows.

    `data` is a DataFrame, a file's path, or a database URL with `query`. The settings are those of
    docs/settings.md. Bad data or settings raise `InputError`.
    """
    is_path = isinstance(data, str | os.PathLike)
    given = {"data": data if is_path else None, "target": target, **settings}
    checked = make_settings({name: value for name, value in given.items() if value is not None})
    if checked.schedule:
        raise InputError("schedule would do nothing in select(); use fitgraph schedule.")
    return carry_out(make_plan(read_problem(checked, None if is_path else data)))


def carry_out(plan: Plan) -> Result:
    with open_session(plan) as session:
        searched = nested_search(session)
        estimate = nested_estimate(session, searched)
        models = refit_choice(session, searched.final.choice)
        test = score_test_rows(plan, models.tested, estimate)
        diagnosis = diagnose(session, searched, estimate)
    return Result(plan, searched, estimate, models, test, diagnosis, session.evaluator.fits)
