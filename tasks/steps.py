"""The method's steps as Prefect tasks. Each calls the library function that `select()` calls."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prefect import get_run_logger, runtime, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State

from ..assessment.champion import check_on_new_rows
from ..assessment.estimate import Assessment, Estimate, nested_estimate
from ..assessment.held_out import score_test_rows
from ..assessment.review import Review, review_model
from ..assessment.rivals import Challenger
from ..core.errors import UnreachableError, counted, describe_failure
from ..core.words import VERDICTS, interval_text, number, printable
from ..diagnosis import verdict
from ..diagnosis.verdict import Diagnosis
from ..planning.plan import Plan, make_plan, read_problem
from ..planning.problem import Problem
from ..record.making import held_out_of, model_of, record_of
from ..record.selection import Selection
from ..report.checks import champion_check_text
from ..search.nested import Searched, nested_search
from ..search.session import Session, open_session
from ..shipping.refitting import Models, refit_choice
from .flow_run import FlowRun
from .ledgers import latest_ledger, split_by_ledger
from .observers import progress, warnings
from .promotion import check_registry, current_champion
from .publishing import publish_record, wear

_RECONNECT_SECONDS = [10.0, 60.0, 300.0]  # a database's restart, or a short maintenance window
# A step's results live in the session's memory, and finished fits have checkpoints of their own.
_UNCACHED: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False}


class Handle[T]:
    """What a task takes or returns. Prefect follows it from task to task, but does not walk through a table in it."""

    def __init__(self, value: T) -> None:
        self.value = value


def _starting() -> None:
    progress.get()(runtime.task_run.task_name, 0.0)


def _log(message: str) -> None:
    get_run_logger().info("%s", printable(message))


def _may_reconnect(task: object, task_run: object, state: State[Any]) -> bool:
    """Only where nobody is waiting: at a terminal, a wrong address should fail at once."""
    return bool(runtime.deployment.id) and isinstance(state.result(raise_on_failure=False), UnreachableError)


@task(
    name="read",
    retries=len(_RECONNECT_SECONDS),
    retry_delay_seconds=_RECONNECT_SECONDS,
    retry_condition_fn=_may_reconnect,
    **_UNCACHED,
)
def read(run: FlowRun, table: Handle[Any], renew_test: bool) -> Handle[Problem]:
    """Reads the table, types its columns and finds their roles. A named run keeps those of its ledger.

    `table` holds a DataFrame, or a plan that the command has made already, or None to read the settings' data.
    """
    _starting()
    if run.settings.is_named:
        run.earlier_ledger = run.tracker.retry(lambda: latest_ledger(run.tracker, run.name, renew_test))
    earlier = run.earlier_ledger and run.earlier_ledger.ledger
    terms = earlier.terms if earlier and not renew_test else None
    if not isinstance(table.value, Plan):
        problem = read_problem(run.settings, table.value, terms)
    elif terms in (None, table.value.problem.terms):
        problem = table.value.problem
    else:
        problem = read_problem(run.settings, terms=terms)
    data = problem.data
    _log(f"Read {len(data):,} rows with {len(data.schema.columns):,} inputs; the task is {data.target.task}.")
    return Handle(problem)


@task(name="split", **_UNCACHED)
def split(run: FlowRun, table: Handle[Any], problem: Handle[Problem], renew_test: bool) -> Handle[Plan]:
    """Holds out the test rows, by the ledger for a named run, and fixes the folds."""
    _starting()
    if run.settings.is_named:
        had_ledger = run.earlier_ledger is not None
        plan, run.ledger = split_by_ledger(run.tracker, run.name, problem.value, run.earlier_ledger, renew_test)
        for warning in run.tracker.retry(lambda: check_registry(run, had_ledger)):
            get_run_logger().warning("%s", printable(warning))
            warnings.get()(warning)
    else:
        plan = table.value if isinstance(table.value, Plan) else make_plan(problem.value)
    run.begin(plan)
    _log(f"{len(plan.development):,} development rows in {len(plan.outer)} outer folds; {len(plan.test):,} test rows.")
    return Handle(plan)


@task(name="check the champion", **_UNCACHED)
def check_champion(run: FlowRun, plan: Handle[Plan]) -> Handle[dict[str, Any] | None]:
    """Scores the champion on the rows that are new to it, beside what its run promised."""
    _starting()
    champion = run.tracker.retry(lambda: current_champion(run))
    try:
        check = check_on_new_rows(champion, plan.value.problem) if champion else None
    except Exception as error:  # the champion's own code can raise anything, and a new model is then all the more due
        _log(f"The champion cannot be checked: {describe_failure(error)}")
        return Handle(None)
    _log(champion_check_text(check) if check else "There is no champion, or too few rows are new to it.")
    if check and check["as_promised"] is False:
        warnings.get()(champion_check_text(check))
    return Handle(check)


@contextmanager
def workers(run: FlowRun, plan: Handle[Plan]) -> Iterator[Handle[Session]]:
    with open_session(plan.value, run.checkpoint, progress.get()) as session:
        yield Handle(session)


@task(name="nested search", **_UNCACHED)
def search(session: Handle[Session], plan: Handle[Plan]) -> Handle[Searched]:
    """Runs a study for each outer fold, and a final one."""
    _starting()
    searched, title = nested_search(session.value), plan.value.problem.scorer.metric.title
    for name, family in searched.final.search.families.items():
        best = searched.final.by_family.get(name)
        score = f"inner {title} {number(best.score)}" if best else "no score"
        _log(f"{name}: {score}; trials in the final study: {len(family.trials)}.")
    return Handle(searched)


@task(name="nested estimate", **_UNCACHED)
def estimate(session: Handle[Session], searched: Handle[Searched]) -> Handle[Estimate]:
    """Scores each outer fold with the model that its own study chose."""
    _starting()
    estimated = nested_estimate(session.value, searched.value)
    _log(_score_line("Nested", session.value.plan, estimated.validated if estimated.is_nested else None))
    return Handle(estimated)


@task(name="final choice and refit", **_UNCACHED)
def refit(session: Handle[Session], searched: Handle[Searched]) -> Handle[Models]:
    """Fits the final study's choice on the development rows."""
    _starting()
    choice = searched.value.final.choice
    models = refit_choice(session.value, choice)
    _log(f"Fitted {' + '.join(pick.family for pick in choice.picks)}.")
    return Handle(models)


@task(name="test, once", **_UNCACHED)
def test(
    run: FlowRun, plan: Handle[Plan], models: Handle[Models], estimated: Handle[Estimate]
) -> Handle[Assessment | None]:
    """Scores the test rows, and counts the look."""
    _starting()
    run.count_look(held_out_of(plan.value))
    tested = score_test_rows(plan.value, models.value.tested, estimated.value)
    _log(_score_line("Test", plan.value, tested))
    return Handle(tested)


def _score_line(part: str, plan: Plan, assessment: Assessment | None) -> str:
    scorer = plan.problem.scorer
    interval = assessment.intervals.get(scorer.name) if assessment else None
    return f"{part} {scorer.metric.title}: {interval_text(vars(interval) if interval else None)}."


@task(name="review", **_UNCACHED)
def review(plan: Handle[Plan], estimated: Handle[Estimate], tested: Handle[Assessment | None]) -> Handle[Review]:
    """Finds the model's ranges and weak spots, from the predictions that there are."""
    _starting()
    reviewed = review_model(plan.value, estimated.value, tested.value)
    _log(f"{counted(sum(bool(one.stands_out) for one in reviewed.slices), 'slice', 'stands', 'stand')} out.")
    return Handle(reviewed)


@task(name="diagnose", **_UNCACHED)
def diagnose(session: Handle[Session], searched: Handle[Searched], estimated: Handle[Estimate]) -> Handle[Diagnosis]:
    """Makes the fits that explain the choice: learning curves, probes and fitting graphs."""
    _starting()
    diagnosis = verdict.diagnose(session.value, searched.value, estimated.value)
    _log(f"{VERDICTS[diagnosis.verdict]}. {diagnosis.evidence}" if diagnosis.verdict else "No verdict was asked for.")
    return Handle(diagnosis)


@task(name="publish", **_UNCACHED)
def publish(
    run: FlowRun, out: str | None, check: Handle[dict[str, Any] | None], *parts: Handle[Any]
) -> Handle[dict[str, Any]]:
    """Logs the result, its trials and its model, and challenges the champion. `parts` are those of a `Selection`."""
    _starting()
    assert run.checkpoint
    run.checkpoint["publishing"] = True
    selection = Selection(*(part.value for part in parts))
    challenger = Challenger(selection.models.tested, selection.plan, selection.estimate, is_worn=bool(wear(run)))
    record = record_of(selection).with_champion_check(check.value)
    published = publish_record(run, record, model_of(selection, record), challenger, Path(out) if out else None)
    create_markdown_artifact(published.note, description="fitgraph summary")
    champion = published.summary["champion"]
    _log(f"Logged MLflow run {run.id}." + (f" {champion['reason']}" if champion else ""))
    return Handle(published.summary)
