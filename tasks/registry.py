"""Registered versions, and the alias `champion`."""

from pathlib import Path
from typing import Any

from ..core.errors import DamagedError, InputError
from ..shipping.saved_model import load_model
from .scratch import scratch
from .tracker import Tracker, unless_missing

ALIAS = "champion"
PINNED = "fitgraph.pinned"


def registered_model(tracker: Tracker, name: str) -> Any:
    return unless_missing(lambda: tracker.client.get_registered_model(name))


def find_version(tracker: Tracker, name: str, version: str) -> Any:
    """By number or by alias."""
    if not (model := registered_model(tracker, name)):
        raise InputError(f"No model {name!r} is registered; only runs with name or schedule register one.")
    number = str(model.aliases.get(version, version))
    if not (found := unless_missing(lambda: tracker.client.get_model_version(name, number))):
        raise InputError(f"Model {name!r} has no version or alias {version!r}.")
    return found


def download_version(tracker: Tracker, version: Any, folder: Path) -> Path:
    """From its source, which outlives its run."""
    return tracker.download(tracker.client.get_model_version_download_uri(version.name, version.version), "", folder)


def load_registered(uri: str, with_todays_code: bool = False) -> Any:
    """The model at models:/NAME@ALIAS or models:/NAME/VERSION."""
    name, _, number = uri.removeprefix("models:/").replace("@", "/").rpartition("/")
    tracker = Tracker()
    version = tracker.retry(lambda: find_version(tracker, name, number))
    with scratch() as folder:
        try:
            return load_model(tracker.retry(lambda: download_version(tracker, version, folder)), with_todays_code)
        except DamagedError as error:
            raise InputError(
                f"Version {version.version} of {name} cannot be loaded ({error}); restore it, or use another version."
            ) from None


def crown(tracker: Tracker, version: Any) -> None:
    # Of many models scored on the same rows, the winner's score flatters it.
    tracker.client.set_model_version_tag(version.name, version.version, "fitgraph.test_score", "selected")
    tracker.client.set_registered_model_alias(version.name, ALIAS, version.version)
