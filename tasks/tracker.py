"""A connection to MLflow that outlasts an outage. It uses run ids, never MLflow's active run."""

import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import nullcontext
from typing import Any, TypeVar

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.exceptions import MlflowException
from requests import RequestException
from sqlalchemy.exc import OperationalError

from ..errors import InputError, ServiceError
from ..passwords import scrub, without_password
from .environment import home, tracking_uri

T = TypeVar("T")
UI_PORT = 5000
_ANSWER_SECONDS = 8
_PATIENCE_SECONDS = 300


class Tracker:
    def __init__(self) -> None:
        self.uri = tracking_uri()
        self.is_server = self.uri.startswith(("http", "databricks"))
        home().mkdir(parents=True, exist_ok=True)
        # Two processes that create one SQLite store at once break each other's migrations.
        with FileLock(home() / "mlflow.lock") if self.uri.startswith("sqlite") else nullcontext():
            self.client = self._connect()

    def _connect(self) -> MlflowClient:
        connected: Future[MlflowClient] = Future()

        def attempt() -> None:
            try:
                client = MlflowClient(self.uri)
                client.get_experiment_by_name("Default")
                connected.set_result(client)
            except Exception as error:
                connected.set_exception(error)

        # In a thread, since the client itself would wait for minutes.
        threading.Thread(target=attempt, daemon=True).start()
        try:
            return connected.result(
                None if self.uri.startswith("sqlite") else _ANSWER_SECONDS * (1 if self.is_server else 3)
            )
        except Exception as error:
            raise self._unreachable("cannot be reached", error) from None

    def _unreachable(self, what: str, error: Exception) -> ServiceError:
        cause = "no answer" if _is_outage(error) else scrub(str(error), self.uri).split("\n")[0][:200]
        return ServiceError(f"MLflow at {without_password(self.uri)} {what} ({cause}).")

    def persist(self, work: Callable[[], T]) -> T:
        """Repeats `work` through an outage. It must look for what an earlier attempt left."""
        give_up, pause = time.monotonic() + _PATIENCE_SECONDS, 0.5
        while True:
            try:
                return work()
            except Exception as error:
                if not _is_outage(error):
                    raise
                if time.monotonic() > give_up:
                    raise self._unreachable("went away; run the same command again to go on", error) from None
            time.sleep(pause := min(2 * pause, 10))

    def experiment(self, name: str) -> str:
        def find_or_create() -> str:
            if not (found := self.client.get_experiment_by_name(name)):
                # Left to itself, an embedded store would put artifacts under the working folder.
                location = None if self.is_server else (home() / "artifacts").as_uri()
                try:
                    kind = {"mlflow.experimentKind": "custom_model_development"}
                    return str(self.client.create_experiment(name, location, kind))
                except MlflowException:
                    if not (found := self.client.get_experiment_by_name(name)):
                        raise
            if found.lifecycle_stage != "active":
                raise InputError(f"The MLflow experiment {name!r} is deleted; restore it, or set another name.")
            return str(found.experiment_id)

        return self.persist(find_or_create)

    def runs(self, experiments: list[str], tags: Mapping[str, str], deleted_too: bool = False) -> Iterator[Any]:
        """Runs with these tags, newest first. The values are ours, never a user's text."""
        assert all(re.fullmatch(r"[\w.-]+", value) for value in tags.values())
        condition, page = " and ".join(f"tags.`{key}` = '{value}'" for key, value in tags.items()), None
        view = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY
        while page is None or page.token:
            page = self.client.search_runs(
                experiments, condition, view, 200, page_token=None if page is None else page.token
            )
            yield from page

    def log(
        self,
        run: Any,
        metrics: Mapping[str, Any] | None = None,
        params: Mapping[str, Any] | None = None,
        tags: Mapping[str, Any] | None = None,
    ) -> None:
        """A metric is a number, or a list of one for each step. Logging it again changes nothing."""
        series = {key: value if isinstance(value, list) else [value] for key, value in (metrics or {}).items()}
        self.client.log_batch(
            run.info.run_id,
            [
                Metric(key, float(value), run.info.start_time, step)
                for key, values in series.items()
                for step, value in enumerate(values)
                if value is not None
            ],
            [Param(_key(key), str(value)[:6000]) for key, value in (params or {}).items()],
            [RunTag(key, str(value)[:8000]) for key, value in (tags or {}).items()],
            synchronous=True,
        )

    def link(self, route: str, query: str = "") -> str:
        """A page of the UI; empty for a server that we know no pages of."""
        if self.uri.startswith("databricks"):
            return ""
        base = re.sub(r"//.*@", "//", self.uri).rstrip("/") if self.is_server else f"http://127.0.0.1:{UI_PORT}"
        return f"{base}/#/{route}?workflowType=machine_learning{query}"


def _key(text: str) -> str:
    return re.sub(r"[^\w.\- ]|\.\.", "_", text)[:240]


def _is_outage(error: BaseException | None) -> bool:
    while error:
        if "disk is full" in str(error) or "No space left" in str(error):
            return False
        if isinstance(error, RequestException):
            return error.response is None or error.response.status_code >= 500
        if isinstance(error, ConnectionError | TimeoutError):
            return True
        if isinstance(error, OperationalError):
            return "sqlite" not in type(error.orig).__module__ or "locked" in str(error)
        if isinstance(error, MlflowException) and error.get_http_status_code() in (429, 502, 503, 504):
            return "sqlite3" not in str(error) or "locked" in str(error)
        error = error.__cause__ or error.__context__
    return False
