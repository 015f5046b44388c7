"""Keeps each name's ledger in MLflow, a run for each revision, so that all workers share it."""

import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ..ledger import Ledger, empty_ledger, renewed
from ..plan import Plan, make_plan
from ..planning.problem import Problem
from .tracker import Tracker

_FILE = "ledger.npz"
_COMPLETE = {"fitgraph.complete": "true"}


@dataclass(frozen=True)
class StoredLedger:
    run_id: str
    generation: str  # changes when the test rows are renewed
    ledger: Ledger


def read_ledger(tracker: Tracker, run_id: str) -> Ledger:
    with TemporaryDirectory() as folder:
        return Ledger.from_bytes(Path(tracker.client.download_artifacts(run_id, _FILE, folder)).read_bytes())


def latest_ledger(tracker: Tracker, name: str) -> StoredLedger | None:
    experiment = tracker.experiment(f"{name}/ledger")
    if not (latest := next(tracker.runs([experiment], _COMPLETE, deleted_too=True), None)):
        return None
    ledger = read_ledger(tracker, latest.info.run_id)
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
    else:
        split, ledger = (before or empty_ledger(problem)).split(problem)
    plan, stored = make_plan(problem, split), ledger.to_bytes()
    plan.findings.extend(before.findings(problem) if before and not renew else [])
    if latest and before and not renew and before.holds_the_same(ledger):
        return plan, latest
    generation = latest.generation if latest and not renew else uuid.uuid4().hex

    def save() -> str:
        for left in tracker.client.search_runs([experiment], "status = 'RUNNING'"):  # by an earlier attempt
            tracker.client.set_terminated(left.info.run_id, "KILLED")
        run = tracker.client.create_run(experiment, run_name=f"{len(ledger.keys)} entries")
        with TemporaryDirectory() as folder:
            Path(folder, _FILE).write_bytes(stored)
            tracker.client.log_artifacts(run.info.run_id, folder)
        tracker.client.set_terminated(run.info.run_id)
        tracker.log(run, tags={"fitgraph.generation": generation, **_COMPLETE})
        return str(run.info.run_id)

    return plan, StoredLedger(tracker.persist(save), generation, ledger)
