"""A connection to MLflow that outlasts an outage. It uses run ids, never MLflow's active run."""

import re
import shlex
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from requests import RequestException
from sqlalchemy import make_url
from sqlalchemy.exc import SQLAlchemyError
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_exponential

from ..core.errors import DamagedError, InputError, ServiceError, is_disk_full
from ..settings.passwords import public_address, scrub
from . import local_store
from .environment import private_home, tracking_uri
from .failures import is_outage, is_untrusted

UI_PORT = 5000
_ANSWER_SECONDS = 8
_PATIENCE_SECONDS = 300
# In seconds. One dropped request costs little, and a server that is restarting is not flooded.
_FIRST_PAUSE, _PAUSE_GROWTH, _LONGEST_PAUSE = 0.2, 1.5, 10
_SHARED_DATABASES = ("postgresql", "mysql", "mssql")
_PARTS = ("trials", "ledger", "looks", "evaluations")  # the experiments NAME/PART that go with NAME
_FORBIDDEN = ("PERMISSION_DENIED", "UNAUTHENTICATED")


class Tracker:
    def __init__(self) -> None:
        self.uri = tracking_uri()
        scheme = re.split("[:+]", self.uri)[0]
        if scheme.startswith("databricks"):
            raise InputError("Databricks' MLflow is not supported; set MLFLOW_TRACKING_URI to an MLflow 3 server.")
        self.is_server = scheme in ("http", "https")
        self.is_local = scheme in ("sqlite", "file") or ":" not in self.uri[2:]  # a path, perhaps with a drive
        self.is_shared_database = scheme in _SHARED_DATABASES
        self.file = Path(make_url(self.uri).database or "") if scheme == "sqlite" else None
        home = private_home()
        if not self.file:
            self.client = self._connect(_ANSWER_SECONDS * (1 if self.is_server else 3))
            return
        with FileLock(home / "mlflow.lock"):  # two processes that create one store break each other's migrations
            local_store.discard_if_unfinished(self.file)
            self.client = self._connect(None)
            if self.file == home / "mlflow.db":
                local_store.follow_the_home(self.file)

    def _connect(self, seconds: float | None) -> MlflowClient:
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
            return connected.result(seconds)
        except Exception as error:
            raise self._failed("cannot be reached", "check it and MLFLOW_TRACKING_URI", error) from None

    def _failed(self, what: str, remedy: str, error: Exception) -> ServiceError:
        cause = "no answer" if is_outage(error) else scrub(str(error), self.uri).split("\n")[0][:200]
        if is_untrusted(error):
            what, cause = "has a certificate that is not trusted", "it could not be verified"
            remedy = "set MLFLOW_TRACKING_SERVER_CERT_PATH to the file of its authority"
        elif "out-of-date database schema" in cause:
            what, cause = "was made by another version of MLflow", "its schema differs"
            remedy = "back it up, and run mlflow db upgrade with its URL"
        return ServiceError(f"MLflow at {public_address(self.uri)} {what} ({cause}); {remedy}.")

    def retry[T](self, work: Callable[[], T]) -> T:
        """Repeats `work` through an outage. It must look for what an earlier attempt left."""
        attempts = Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, Exception) and is_outage(error)),
            wait=wait_exponential(_FIRST_PAUSE, _LONGEST_PAUSE, _PAUSE_GROWTH),
            stop=stop_after_delay(_PATIENCE_SECONDS),
            reraise=True,
        )
        try:
            return attempts(work)
        except Exception as error:
            if is_outage(error):
                raise self._failed("went away", "run the same command again to go on", error) from None
            if isinstance(error, MlflowException | RequestException | SQLAlchemyError) and not is_disk_full(error):
                raise self._failed(
                    "refused a request", "check its log and your login, and run the command again", error
                ) from None
            raise

    def experiment(self, name: str) -> str:
        def find_or_create() -> str:
            if not (found := self.client.get_experiment_by_name(name)):
                try:
                    kind = {"mlflow.experimentKind": "custom_model_development"}
                    return str(self.client.create_experiment(name, self._artifact_location(), kind))
                except MlflowException:
                    if not (found := self.client.get_experiment_by_name(name)):
                        raise
            if found.lifecycle_stage != "active":
                restore = command("restore", name.partition("/")[0])
                raise InputError(f"The MLflow experiment {name!r} is deleted; bring it back with: {restore}")
            return str(found.experiment_id)

        return self.retry(find_or_create)

    def _artifact_location(self) -> str | None:
        if self.is_shared_database:
            raise InputError(
                f"{public_address(self.uri)} has no place for files, so other machines could not read the ledger or "
                "the models; serve it with mlflow server --backend-store-uri, and set MLFLOW_TRACKING_URI to that."
            )
        # Left to itself, a local store would put artifacts under the working folder.
        return local_store.artifact_root() if self.is_local else None

    def restore(self, name: str) -> list[str]:
        """Brings back whichever of a name's experiments are deleted, and lists them."""
        found = (self.client.get_experiment_by_name(one) for one in (name, *(f"{name}/{part}" for part in _PARTS)))
        deleted = [experiment for experiment in found if experiment and experiment.lifecycle_stage != "active"]
        for experiment in deleted:
            self.client.restore_experiment(experiment.experiment_id)
        return [experiment.name for experiment in deleted]

    def refuse_an_old_server(self, experiment: str) -> None:
        def ask() -> None:
            try:
                self.client.search_logged_models([experiment], max_results=1)
            except MlflowException as error:
                if error.get_http_status_code() not in (404, 405):
                    raise
                address = public_address(self.uri)
                raise ServiceError(f"The server at {address} is older than MLflow 3; upgrade it.") from None

        if not self.is_local:
            self.retry(ask)

    def experiments(self) -> list[str]:
        """The ids of all experiments, deleted ones too."""
        pages = _pages(lambda token: self.client.search_experiments(ViewType.ALL, page_token=token))
        return [str(experiment.experiment_id) for experiment in pages]

    def runs(self, experiments: list[str], tags: Mapping[str, str], deleted_too: bool = False) -> Iterator[Any]:
        """Runs with these tags, newest first. The values are ours, never a user's text."""
        assert all(re.fullmatch(r"[\w.-]+", value) for value in tags.values())
        condition = " and ".join(f"tags.`{key}` = '{value}'" for key, value in tags.items())
        view = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY
        return _pages(lambda token: self.client.search_runs(experiments, condition, view, 200, page_token=token))

    def files(self, location: str) -> Any:
        return get_artifact_repository(location, self.uri)

    def download(self, location: str, path: str, folder: Path) -> Path:
        """Puts a stored file or folder, or with an empty `path` all that is at `location`, into `folder`."""
        try:
            found = Path(self.files(location).download_artifacts(path, str(folder)))
        except (MlflowException, OSError) as error:
            is_forbidden = isinstance(error, PermissionError) or getattr(error, "error_code", "") in _FORBIDDEN
            if is_outage(error) or is_disk_full(error) or is_forbidden:
                raise
            raise DamagedError(f"{path or 'its folder'} is gone from {public_address(location)}") from None
        if found.is_dir() and not any(found.iterdir()):
            raise DamagedError(f"{path or 'its folder'} is gone from {public_address(location)}")
        return found

    def find_run(self, run_id: str | None) -> Any:
        """None for one that has been erased."""
        return unless_missing(lambda: self.client.get_run(run_id)) if run_id else None

    def download_from_run(self, run_id: str | None, path: str, folder: Path) -> Path:
        if not (run := self.find_run(run_id)):
            raise DamagedError(f"the run that held {path} is gone")
        return self.download(run.info.artifact_uri, path, folder)

    def log(
        self,
        run: Any,
        metrics: Mapping[str, Any] | None = None,
        params: Mapping[str, Any] | None = None,
        tags: Mapping[str, Any] | None = None,
        **of_metrics: str,
    ) -> None:
        """A metric is a number, or a list of one for each step. Logging it again changes nothing.

        `of_metrics` ties the metrics to a logged model and a dataset.
        """
        series = {key: value if isinstance(value, list) else [value] for key, value in (metrics or {}).items()}
        self.client.log_batch(
            run.info.run_id,
            [
                Metric(key, float(value), run.info.start_time, step, **of_metrics)
                for key, values in series.items()
                for step, value in enumerate(values)
                if value is not None
            ],
            [Param(key, value) for key, value in as_params(params or {}).items()],
            [RunTag(key, str(value)[:8000]) for key, value in (tags or {}).items()],
            synchronous=True,
        )

    def link(self, route: str, query: str = "") -> str:
        """A page of the UI; empty for a store whose pages we do not know."""
        if not (self.is_server or self.is_local or self.is_shared_database):
            return ""
        base = public_address(self.uri).rstrip("/") if self.is_server else f"http://127.0.0.1:{UI_PORT}"
        return f"{base}/#/{route}?workflowType=machine_learning{query}"

    def link_within(self, route: str, query: str = "") -> str:
        """For a link from one page of the UI to another. A local UI may be on any port, so its links name none."""
        link = self.link(route, query)
        return link if self.is_server else link[link.find("#") :]


def command(verb: str, name: str, *more: str) -> str:
    """A fitgraph command that can be pasted into a shell."""
    return shlex.join(["fitgraph", verb, *(["--"] if name.startswith("-") else []), name, *more])


def unless_missing[T](find: Callable[[], T]) -> T | None:
    try:
        return find()
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise
        return None


def _pages(search: Callable[[str | None], Any]) -> Iterator[Any]:
    yield from (page := search(None))
    while page.token:
        yield from (page := search(page.token))


def as_params(params: Mapping[str, Any]) -> dict[str, str]:
    """With the characters and lengths that MLflow takes."""
    return {re.sub(r"[^\w.\- ]|\.\.", "_", name)[:240]: str(value)[:6000] for name, value in params.items()}
