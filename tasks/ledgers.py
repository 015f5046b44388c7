"""Keeps each name's ledger in MLflow, a run for each revision, so that all workers share it."""

import uuid
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ..ledger import Ledger, empty_ledger, renewed
from ..plan import Plan, Problem, make_plan
from .tracker import Tracker

_FILE = "ledger.npz"


@dataclass(frozen=True)
class StoredLedger:
    run_id: str
    generation: str  # changes when the test rows are renewed


def read_ledger(tracker: Tracker, run_id: str) -> Ledger:
    with TemporaryDirectory() as folder:
        return Ledger.from_bytes(Path(tracker.client.download_artifacts(run_id, _FILE, folder)).read_bytes())


def split_by_ledger(tracker: Tracker, name: str, problem: Problem, renew: bool) -> tuple[Plan, StoredLedger]:
    experiment = tracker.experiment(f"{name}/ledger")
    complete = {"fitgraph.complete": "true"}
    latest = tracker.persist(lambda: next(tracker.runs([experiment], complete, deleted_too=True), None))
    before = tracker.persist(lambda: read_ledger(tracker, latest.info.run_id)) if latest else None
    if before and renew:
        split, ledger = renewed(before, problem)
    else:
        split, ledger = (before or empty_ledger(problem)).split(problem)
    plan, stored = make_plan(problem, split), ledger.to_bytes()
    plan.findings.extend(before.findings(problem) if before and not renew else [])
    if latest and before and not renew and before.holds_the_same(ledger):
        return plan, StoredLedger(latest.info.run_id, latest.data.tags["fitgraph.generation"])
    generation = latest.data.tags["fitgraph.generation"] if latest and not renew else uuid.uuid4().hex

    def save() -> str:
        for left in tracker.client.search_runs([experiment], "status = 'RUNNING'"):  # by an earlier attempt
            tracker.client.set_terminated(left.info.run_id, "KILLED")
        run = tracker.client.create_run(experiment, run_name=f"{len(ledger.keys)} entries")
        with TemporaryDirectory() as folder:
            Path(folder, _FILE).write_bytes(stored)
            tracker.client.log_artifacts(run.info.run_id, folder)
        tracker.client.set_terminated(run.info.run_id)
        tracker.log(run, tags={"fitgraph.generation": generation, **complete})
        return str(run.info.run_id)

    return plan, StoredLedger(tracker.persist(save), generation)
