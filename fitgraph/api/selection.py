"""`select()`: the whole method, with no server and no files."""

import os
from collections.abc import Hashable
from typing import Any, Unpack

from ..assessment.estimate import nested_estimate
from ..assessment.held_out import score_test_rows
from ..assessment.review import review_model
from ..core.errors import InputError
from ..diagnosis.verdict import diagnose
from ..planning.plan import Plan, make_plan, read_problem
from ..record.making import model_of, record_of
from ..record.selection import Selection
from ..search.nested import nested_search
from ..search.session import open_session
from ..settings.definition import Settings, make_settings
from ..settings.described import takes_settings
from ..shipping.refitting import refit_choice
from .keywords import SelectKeywords
from .result import Result


@takes_settings(Settings, but=["schedule"])
def select(data: Any = None, target: Hashable = None, **settings: Unpack[SelectKeywords]) -> Result:
    """Chooses a model for `target` by nested cross-validation, and estimates its error on new rows.

    It starts no server, and writes no file.

    Parameters
    ----------
    data : DataFrame, str or path
        A pandas, polars or Arrow table; a file; or a database URL, with `query`.
    target : str
        The column to predict.
    {settings}

    Returns
    -------
    Result
        The model, its scores, the trials and the figures.

    Raises
    ------
    InputError
        For bad data or settings. The message names the cause and the fix.

    Examples
    --------
    >>> import fitgraph
    >>> from sklearn.datasets import load_diabetes
    >>> frame = load_diabetes(as_frame=True).frame
    >>> result = fitgraph.select(frame, target="target", families=["ridge", "tree"])
    >>> result.model.predict(frame.head()).shape
    (5,)
    """
    is_path = isinstance(data, str | os.PathLike)
    given = {"data": data if is_path else None, "target": target, **settings}
    checked = make_settings({name: value for name, value in given.items() if value is not None})
    if checked.schedule:
        raise InputError("schedule would do nothing in select(); use fitgraph schedule.")
    selection = carry_out(make_plan(read_problem(checked, None if is_path else data)))
    record = record_of(selection)
    return Result(record, model_of(selection, record))


def carry_out(plan: Plan) -> Selection:
    with open_session(plan) as session:
        searched = nested_search(session)
        estimate = nested_estimate(session, searched)
        models = refit_choice(session, searched.final.choice)
        test = score_test_rows(plan, models.tested, estimate)
        review = review_model(plan, estimate, test)
        diagnosis = diagnose(session, searched, estimate)
    return Selection(plan, searched, estimate, models, test, review, diagnosis)
