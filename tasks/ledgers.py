"""Keeps each name's ledger in MLflow, a run for each revision, so that all workers share it."""

import uuid
import zlib
from dataclasses import dataclass, replace

from ..core.errors import DamagedError, InputError
from ..planning.ledger import Ledger, empty_ledger, renewed
from ..planning.plan import Plan, make_plan
from ..planning.problem import Problem
from .scratch import scratch
from .tracker import Tracker

_FILE = "ledger.npz"
_COMPLETE = {"fitgraph.complete": "true"}


@dataclass(frozen=True)
class StoredLedger:
    run_id: str
    generation: str  # changes when the test rows are renewed
    ledger: Ledger | None  # None for a damaged one that is about to be renewed


def read_ledger(tracker: Tracker, run_id: str) -> Ledger:
    with scratch() as folder:
        return Ledger.from_bytes(tracker.download_from_run(run_id, _FILE, folder).read_bytes())


def latest_ledger(tracker: Tracker, name: str, renew: bool) -> StoredLedger | None:
    experiment = tracker.experiment(f"{name}/ledger")
    if not (latest := next(tracker.runs([experiment], _COMPLETE, deleted_too=True), None)):
        return None
    try:
        ledger = read_ledger(tracker, latest.info.run_id)
    except DamagedError as error:
        if renew:
            return StoredLedger(latest.info.run_id, latest.data.tags["fitgraph.generation"], None)
        raise InputError(
            f"The ledger of {name} cannot be read ({error}); restore it, or draw new test rows with --renew-test."
        ) from None
    if ledger.task is None:  # format 1 left that to the runs
        tasks = (run.data.params.get("task") for run in tracker.runs([tracker.experiment(name)], {}, deleted_too=True))
        ledger = replace(ledger, task=next(filter(None, tasks), None))
    return StoredLedger(latest.info.run_id, latest.data.tags["fitgraph.generation"], ledger)


def split_by_ledger(
    tracker: Tracker, name: str, problem: Problem, latest: StoredLedger | None, renew: bool
) -> tuple[Plan, StoredLedger]:
    experiment, before = tracker.experiment(f"{name}/ledger"), latest and latest.ledger
    if before and renew:
        split, ledger = renewed(before, problem)
    elif latest and renew:  # the seed alone would draw the damaged ledger's rows again
        split, ledger = empty_ledger(problem).split(problem, draw=1 + zlib.crc32(latest.run_id.encode()))
    else:
        split, ledger = (before or empty_ledger(problem)).split(problem)
    plan, stored = make_plan(problem, split), ledger.to_bytes()
    if before and not renew:
        plan = replace(plan, findings=[*plan.findings, *before.findings(problem)])
    if latest and before and not renew and before.holds_the_same(ledger):
        return plan, latest
    generation = latest.generation if latest and not renew else uuid.uuid4().hex

    def save() -> str:
        for left in tracker.client.search_runs([experiment], "status = 'RUNNING'"):  # by an earlier attempt
            tracker.client.set_terminated(left.info.run_id, "KILLED")
        run = tracker.client.create_run(experiment, run_name=f"{len(ledger.keys)} entries")
        with scratch() as folder:
            (folder / _FILE).write_bytes(stored)
            tracker.client.log_artifacts(run.info.run_id, str(folder))
        tracker.client.set_terminated(run.info.run_id)
        tracker.log(run, tags={"fitgraph.generation": generation, **_COMPLETE})
        return str(run.info.run_id)

    return plan, StoredLedger(tracker.retry(save), generation, ledger)
