"""The method's steps as tasks. Each calls the library function that `select()` calls."""

from contextlib import AbstractContextManager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from ..api.result import Result
from ..assessment.estimate import Assessment, Estimate, nested_estimate
from ..assessment.held_out import score_test_rows
from ..diagnosis import verdict
from ..model.estimator import Model
from ..planning.plan import Plan, make_plan, read_problem
from ..planning.problem import Problem
from ..search.nested import nested_search
from ..search.session import Session, open_session
from ..shipping.refitting import refit_choice
from .ledgers import latest_ledger, split_by_ledger
from .promotion import check_registry
from .publishing import publish_result
from .run import Run
from .step import progress, step

# The command line reads and checks the table before it starts a server, and leaves it here.
checked_plan: ContextVar[Plan | None] = ContextVar("checked_plan", default=None)


@step("read")
def read(run: Run, renew_test: bool) -> Problem:
    """Reads the table, types its columns and finds their roles. A named run keeps those of its ledger."""
    if run.settings.is_named:
        run.ledger = run.tracker.retry(lambda: latest_ledger(run.tracker, run.name, renew_test))
    terms = run.ledger.ledger.terms if run.ledger and run.ledger.ledger and not renew_test else None
    if (plan := checked_plan.get()) and terms in (None, plan.problem.terms):
        return plan.problem
    return read_problem(run.settings, terms=terms)


@step("split")
def split(run: Run, problem: Problem, renew_test: bool) -> Plan:
    """Holds out the test rows, by the ledger for a named run, and fixes the folds."""
    if problem.settings.is_named:
        had_ledger = run.ledger is not None
        plan, run.ledger = split_by_ledger(run.tracker, run.name, problem, run.ledger, renew_test)
        run.tracker.retry(lambda: check_registry(run, had_ledger))
    else:
        plan = checked_plan.get() or make_plan(problem)
    run.begin(plan)
    return plan


def workers(run: Run, plan: Plan) -> AbstractContextManager[Session]:
    return open_session(plan, run.checkpoint, progress.get())


search = step("nested search")(nested_search)
estimate = step("nested estimate")(nested_estimate)
refit = step("final choice and refit")(refit_choice)
diagnose = step("diagnose")(verdict.diagnose)


@step("test, once")
def test(run: Run, plan: Plan, model: Model, estimated: Estimate) -> Assessment | None:
    """Scores the test rows, and counts the look."""
    run.count_look(plan)
    return score_test_rows(plan, model, estimated)


@step("publish")
def publish(run: Run, result: Result, out: str | None) -> dict[str, Any]:
    """Logs the result, its trials and its model, and challenges the champion."""
    return publish_result(run, result, Path(out) if out else None)
