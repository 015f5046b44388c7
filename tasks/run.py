"""One flow run's record in MLflow: opened or resumed, and never left marked as running."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from filelock import FileLock
from prefect import get_client, runtime
from prefect.settings import get_current_settings
from prefect.states import Crashed

from ..assessment.champion import Champion
from ..core.errors import describe_failure
from ..core.formats import refuse_newer
from ..planning.plan import Plan
from ..planning.problem import Problem
from ..report.summary import escape_markdown
from ..settings.definition import Settings
from ..settings.naming import run_name
from ..settings.passwords import public_address
from .checkpoints import Checkpoint, work_key
from .environment import home, lock_of
from .ledgers import StoredLedger
from .looks import count_look
from .tracker import Tracker

FORMAT = 2
_SWEEPING = "checkpoints.lock"  # a sweep holds each checkpoint for a moment, which must not look like a live run


class Run:
    mlflow: Any = None
    checkpoint: Checkpoint | None = None
    ledger: StoredLedger | None = None
    looks = 1
    outcome = "kept"

    def __init__(self, settings: Settings) -> None:
        self.settings, self.name, self.tracker = settings, run_name(settings), Tracker()
        self.experiment = self.tracker.experiment(self.name)
        self.token = uuid.uuid4().hex  # finds the MLflow run again, even if its creation went unanswered
        self.key = ""
        self.champions: dict[str, Champion | str] = {}  # by version, or why that one cannot be compared

    @property
    def id(self) -> str:
        return str(self.mlflow.info.run_id)

    @property
    def prefect_link(self) -> str:
        ui = get_current_settings().ui_url
        return f"{public_address(ui)}/runs/flow-run/{runtime.flow_run.id}" if ui else ""

    def skips(self, problem: Problem) -> bool:
        """True for a scheduled run whose data, settings and code are those of the last finished one."""
        if not runtime.deployment.id:
            return False

        def last_key() -> str | None:
            earlier = (run for run in self.tracker.runs([self.experiment], {}) if run.info.status == "FINISHED")
            return next((run.data.tags.get("fitgraph.key") for run in earlier), None)

        self.key = work_key(problem)
        if self.tracker.retry(last_key) != self.key:
            return False
        self.outcome = "skipped"
        self._open({"mlflow.note.content": "**Skipped:** the data, settings and code are unchanged."})
        return True

    def begin(self, plan: Plan) -> None:
        self.key = self.key or work_key(plan.problem)
        split = hashlib.sha256(plan.development.tobytes() + plan.test.tobytes() + self.tracker.uri.encode())
        with FileLock(home() / _SWEEPING):
            self.checkpoint = Checkpoint.open(f"{self.key}-{split.hexdigest()[:8]}")
        earlier = self.checkpoint.get("run")
        self.token = earlier["token"] if earlier else self.token
        self.checkpoint["run"] = {
            "token": self.token,
            "name": self.name,
            "uri": _digest(self.tracker.uri),
            "flow_run": runtime.flow_run.id,
        }
        self._open({"fitgraph.fingerprint": plan.data.fingerprint})

    def _open(self, tags: dict[str, str]) -> None:
        tracker = self.tracker
        tags = tags | {
            "fitgraph.format": str(FORMAT),
            "fitgraph.key": self.key,
            "prefect.flow_run_id": runtime.flow_run.id,
        }
        tags |= {"prefect.flow_run_url": self.prefect_link} if self.prefect_link else {}

        def find_or_create() -> None:
            if found := next(tracker.runs([self.experiment], {"fitgraph.token": self.token}), None):
                refuse_newer(int(found.data.tags.get("fitgraph.format", FORMAT)), FORMAT, "The MLflow run")
                tracker.client.update_run(found.info.run_id, "RUNNING")
            named = {"fitgraph.token": self.token}
            self.mlflow = found or tracker.client.create_run(self.experiment, None, named, runtime.flow_run.name)
            tracker.log(self.mlflow, tags=tags)

        tracker.retry(find_or_create)

    def count_look(self, plan: Plan) -> None:
        if len(plan.test):
            generation = self.ledger.generation if self.ledger else None
            self.looks = self.tracker.retry(lambda: count_look(self.tracker, self.mlflow, plan, generation))

    def finish(self) -> None:
        self.tracker.retry(lambda: self._end("FINISHED", {"fitgraph.outcome": self.outcome}))

    def fail(self, error: BaseException) -> None:
        stopped = not isinstance(error, Exception)
        cause = "Stopped. The same command goes on from here." if stopped else describe_failure(error)
        with suppress(Exception):  # the first error is the one to report
            if not self.mlflow:
                self._open({})
            note = f"**Failed:** {escape_markdown(cause)}"
            tags = {"fitgraph.outcome": "failed", "fitgraph.error": cause, "mlflow.note.content": note}
            self._end("KILLED" if stopped else "FAILED", tags)
            _close_trials(self.tracker, self.name, self.id)
            if self.checkpoint and not stopped and not self.checkpoint.get("publishing"):
                self.checkpoint["run"] = None  # a failure stays on record; the next attempt is a new run

    def _end(self, status: str, tags: dict[str, str]) -> None:
        self.tracker.log(self.mlflow, tags=tags)
        if status == "FINISHED" and "fitgraph.error" in self.mlflow.data.tags:
            self.tracker.client.delete_tag(self.id, "fitgraph.error")
            del self.mlflow.data.tags["fitgraph.error"]
        self.tracker.client.set_terminated(self.id, status)


def _digest(value: str | bytes) -> str:
    return hashlib.sha256(value.encode() if isinstance(value, str) else value).hexdigest()[:24]


def _close_trials(tracker: Tracker, name: str, run_id: str) -> None:
    if trials := tracker.client.get_experiment_by_name(f"{name}/trials"):
        for trial in list(tracker.runs([trials.experiment_id], {"fitgraph.run_id": run_id})):
            if trial.info.status == "RUNNING":
                tracker.client.set_terminated(trial.info.run_id, "KILLED")


def _close_abandoned(tracker: Tracker) -> None:
    """A killed process could not say that it died, so the next run says it."""
    for checkpoint in Checkpoint.abandoned():
        if not (state := checkpoint.get("run")) or state["uri"] != _digest(tracker.uri):
            continue
        experiment = tracker.client.get_experiment_by_name(state["name"])
        for run in (
            list(tracker.runs([experiment.experiment_id], {"fitgraph.token": state["token"]})) if experiment else []
        ):
            if run.info.status == "RUNNING":
                _close_trials(tracker, state["name"], run.info.run_id)
                tracker.log(run, tags={"fitgraph.outcome": "failed", "fitgraph.error": "The process was killed."})
                tracker.client.set_terminated(run.info.run_id, "KILLED")
        with suppress(Exception), get_client(sync_client=True) as prefect:  # it may belong to another server
            if (found := prefect.read_flow_run(state["flow_run"]).state) and not found.is_final():
                prefect.set_flow_run_state(state["flow_run"], Crashed(message="The process was killed."), force=True)


@contextmanager
def tracked(settings: Settings) -> Iterator[Run]:
    run, finished = Run(settings), False
    with ExitStack() as held:
        if settings.is_named:
            # Runs of one name share a ledger and a champion, so they take turns.
            held.enter_context(lock_of("run", run.name))
        try:
            run.tracker.refuse_an_old_server(run.experiment)
            run.tracker.experiment(f"{run.name}/trials")  # if it is deleted, say so now and not after the search
            with FileLock(home() / _SWEEPING):
                run.tracker.retry(lambda: _close_abandoned(run.tracker))
            yield run
            run.finish()
            finished = True
        except BaseException as error:
            run.fail(error)
            raise
        finally:
            if run.checkpoint:
                run.checkpoint.close(finished)
