"""One selection's run in MLflow: opened or resumed, and never left marked as running."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from ..assessment.rivals import Champion
from ..core.errors import describe_failure
from ..core.formats import refuse_newer
from ..record.record import HeldOut
from ..report.summary import escape_markdown
from ..settings.definition import Settings
from ..settings.naming import run_name, table_name
from .environment import lock_of
from .ledgers import StoredLedger
from .looks import count_look
from .tracker import Tracker

FORMAT = 2


class Run:
    mlflow: Any = None
    ledger: StoredLedger | None = None
    looks = 1
    outcome = "kept"
    prefect_link = ""

    def __init__(self, settings: Settings, token: str) -> None:
        """The `token` finds the MLflow run again, even if its creation went unanswered."""
        self.settings, self.token = settings, token
        self.name, self.tracker = run_name(settings), Tracker()
        self.experiment = self.tracker.experiment(self.name)
        self.tags = {"fitgraph.format": str(FORMAT)}
        self.champions: dict[str, Champion | str] = {}  # by version, or why that one cannot be compared

    @property
    def id(self) -> str:
        return str(self.mlflow.info.run_id)

    def title(self, what: str) -> str:
        """The MLflow run's name, where `what` is its choice or its state."""
        return self.settings.label or f"{table_name(self.settings)[:100]}: {what[:100]}"

    def open(self, tags: dict[str, str]) -> None:
        tracker, token = self.tracker, {"fitgraph.token": self.token}

        def find_or_create() -> None:
            if found := next(tracker.runs([self.experiment], token), None):
                refuse_newer(int(found.data.tags.get("fitgraph.format", FORMAT)), FORMAT, "The MLflow run")
                tracker.client.update_run(found.info.run_id, "RUNNING")
            self.mlflow = found or tracker.client.create_run(self.experiment, None, token, self.title("no choice"))
            tracker.log(self.mlflow, tags=self.tags | tags)

        tracker.retry(find_or_create)

    def count_look(self, held_out: HeldOut | None) -> None:
        if held_out:
            generation = self.ledger.generation if self.ledger else None
            self.looks = self.tracker.retry(lambda: count_look(self.tracker, self.mlflow, held_out, generation))

    @contextmanager
    def tracked(self) -> Iterator[None]:
        """Ends the MLflow run in the way that the work ended."""
        with ExitStack() as held:
            if self.settings.is_named:
                # Runs of one name share a ledger and a champion, so they take turns.
                held.enter_context(lock_of("run", self.name))
            try:
                self.tracker.refuse_an_old_server(self.experiment)
                self.tracker.experiment(f"{self.name}/trials")  # if it is deleted, say so now and not after the search
                yield
                self.finish()
            except BaseException as error:
                with suppress(Exception):  # the first error is the one to report
                    self.fail(error)
                raise

    def finish(self) -> None:
        self.tracker.retry(lambda: self._end("FINISHED", {"fitgraph.outcome": self.outcome}))

    def fail(self, error: BaseException) -> None:
        stopped = not isinstance(error, Exception)
        cause = "Stopped. The same command goes on from here." if stopped else describe_failure(error)
        if not self.mlflow:
            self.open({})
        note = f"**Failed:** {escape_markdown(cause)}"
        tags = {"fitgraph.outcome": "failed", "fitgraph.error": cause, "mlflow.note.content": note}
        self._end("KILLED" if stopped else "FAILED", tags)
        close_trials(self.tracker, self.name, self.id)

    def _end(self, status: str, tags: dict[str, str]) -> None:
        self.tracker.log(self.mlflow, tags=tags)
        if status == "FINISHED" and "fitgraph.error" in self.mlflow.data.tags:
            self.tracker.client.delete_tag(self.id, "fitgraph.error")
            del self.mlflow.data.tags["fitgraph.error"]
        self.tracker.client.set_terminated(self.id, status)


def close_trials(tracker: Tracker, name: str, run_id: str) -> None:
    if trials := tracker.client.get_experiment_by_name(f"{name}/trials"):
        for trial in list(tracker.runs([trials.experiment_id], {"fitgraph.run_id": run_id})):
            if trial.info.status == "RUNNING":
                tracker.client.set_terminated(trial.info.run_id, "KILLED")
