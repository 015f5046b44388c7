"""A run within a Prefect flow, which can be skipped, and goes on from its checkpoint after a kill."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock
from prefect import get_client, runtime
from prefect.settings import get_current_settings
from prefect.states import Crashed

from ..planning.plan import Plan
from ..planning.problem import Problem
from ..settings.definition import Settings
from ..settings.passwords import public_address
from .checkpoints import Checkpoint, work_key
from .environment import home
from .ledgers import StoredLedger
from .run import Run, close_trials
from .tracker import Tracker

_SWEEPING = "checkpoints.lock"  # a sweep holds each checkpoint for a moment, which must not look like a live run
_KILLED = "The process was killed."


class FlowRun(Run):
    checkpoint: Checkpoint | None = None
    earlier_ledger: StoredLedger | None = None

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, uuid.uuid4().hex)
        self.tags["prefect.flow_run_id"] = runtime.flow_run.id
        if ui := get_current_settings().ui_url:
            self.prefect_link = f"{public_address(ui)}/runs/flow-run/{runtime.flow_run.id}"
            self.tags["prefect.flow_run_url"] = self.prefect_link

    def _key(self, problem: Problem) -> str:
        if "fitgraph.key" not in self.tags:
            self.tags["fitgraph.key"] = work_key(problem)
        return self.tags["fitgraph.key"]

    def skips(self, problem: Problem) -> bool:
        """True for a scheduled run whose data, settings and code are those of the last finished one."""

        def last_key() -> str | None:
            earlier = (run for run in self.tracker.runs([self.experiment], {}) if run.info.status == "FINISHED")
            return next(filter(None, (run.data.tags.get("fitgraph.key") for run in earlier)), None)

        if not runtime.deployment.id or self.tracker.retry(last_key) != self._key(problem):
            return False
        self.outcome = "skipped"
        note = "**Skipped:** the data, settings and code are unchanged."
        self.open({"mlflow.note.content": note, "mlflow.runName": self.title("skipped")})
        return True

    def begin(self, plan: Plan) -> None:
        split = hashlib.sha256(plan.development.tobytes() + plan.test.tobytes() + self.tracker.uri.encode())
        name = f"{self._key(plan.problem)}-{split.hexdigest()[:8]}"
        with FileLock(home() / _SWEEPING):
            self.checkpoint = Checkpoint.open(name)
        if earlier := self.checkpoint.get("run"):
            self.token = earlier["token"]
        self.checkpoint["run"] = {
            "token": self.token,
            "name": self.name,
            "uri": _digest(self.tracker.uri),
            "flow_run": runtime.flow_run.id,
        }
        self.open({"fitgraph.fingerprint": plan.data.fingerprint})

    def fail(self, error: BaseException) -> None:
        super().fail(error)
        if self.checkpoint and isinstance(error, Exception) and not self.checkpoint.get("publishing"):
            self.checkpoint["run"] = None  # a failure stays on record; the next attempt is a new run

    def finish(self) -> None:
        super().finish()
        if self.checkpoint:
            self.checkpoint.close(finished=True)


@contextmanager
def tracked(settings: Settings) -> Iterator[FlowRun]:
    run = FlowRun(settings)
    try:
        with run.tracked():
            with FileLock(home() / _SWEEPING):
                run.tracker.retry(lambda: _close_abandoned(run.tracker))
            yield run
    finally:
        if run.checkpoint:
            run.checkpoint.close(finished=False)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _close_abandoned(tracker: Tracker) -> None:
    """A killed process could not say that it died, so the next run says it."""
    for checkpoint in Checkpoint.abandoned():
        state = checkpoint.get("run")
        if state and state["uri"] == _digest(tracker.uri):
            _close_in_mlflow(tracker, state["name"], state["token"])
            _close_in_prefect(state["flow_run"])


def _close_in_mlflow(tracker: Tracker, name: str, token: str) -> None:
    if not (experiment := tracker.client.get_experiment_by_name(name)):
        return
    for run in list(tracker.runs([experiment.experiment_id], {"fitgraph.token": token})):
        if run.info.status == "RUNNING":
            close_trials(tracker, name, run.info.run_id)
            tracker.log(run, tags={"fitgraph.outcome": "failed", "fitgraph.error": _KILLED})
            tracker.client.set_terminated(run.info.run_id, "KILLED")


def _close_in_prefect(flow_run: uuid.UUID) -> None:
    with suppress(Exception), get_client(sync_client=True) as prefect:  # it may belong to another server
        if (state := prefect.read_flow_run(flow_run).state) and not state.is_final():
            prefect.set_flow_run_state(flow_run, Crashed(message=_KILLED), force=True)
