"""Registered versions, and the alias `champion`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from ..errors import InputError
from ..saved_model import load_model
from .tracker import Tracker

ALIAS = "champion"
PINNED = "fitgraph.pinned"


def _unless_missing(error: MlflowException) -> None:
    if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
        raise error


def registered_model(tracker: Tracker, name: str) -> Any:
    try:
        return tracker.client.get_registered_model(name)
    except MlflowException as error:
        _unless_missing(error)
        return None


def find_version(tracker: Tracker, name: str, version: str) -> Any:
    """By number or by alias."""
    if not (model := registered_model(tracker, name)):
        raise InputError(f"No model {name!r} is registered; only runs with name or schedule register one.")
    try:
        return tracker.client.get_model_version(name, str(model.aliases.get(version, version)))
    except MlflowException as error:
        _unless_missing(error)
    raise InputError(f"Model {name!r} has no version or alias {version!r}.")


@contextmanager
def downloaded(tracker: Tracker, run_id: str, path: str) -> Iterator[Path]:
    location = tracker.client.get_run(run_id).info.artifact_uri
    with TemporaryDirectory() as folder:
        yield Path(get_artifact_repository(location, tracker.uri).download_artifacts(path, folder))


def load_registered(uri: str) -> Any:
    """The model at models:/NAME@ALIAS or models:/NAME/VERSION."""
    name, _, version = uri.removeprefix("models:/").replace("@", "/").rpartition("/")
    tracker = Tracker()
    with downloaded(tracker, find_version(tracker, name, version).run_id, "model") as folder:
        return load_model(folder)


def crown(tracker: Tracker, version: Any) -> None:
    # Of many models scored on the same rows, the winner's score flatters it.
    tracker.client.set_model_version_tag(version.name, version.version, "fitgraph.test_score", "selected")
    tracker.client.set_registered_model_alias(version.name, ALIAS, version.version)


def promote_by_hand(name: str, number: str, pin: bool) -> str:
    tracker = Tracker()
    version = find_version(tracker, name, number)
    tracker.client.set_registered_model_tag(name, PINNED, str(pin).lower())
    crown(tracker, version)
    run = tracker.client.get_run(version.run_id)
    if run.info.lifecycle_stage == "active":
        count = "fitgraph.promotions_by_hand"
        tracker.log(run, tags={count: int(run.data.tags.get(count, 0)) + 1})
    held = "It is pinned: runs will not move it." if pin else "A later run may replace it."
    return f"Version {version.version} is now the champion of {name}. {held}"
