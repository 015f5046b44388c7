"""Registered versions, and the alias `champion`."""

import json
from pathlib import Path
from typing import Any

from ..core.errors import DamagedError, InputError
from ..report.summary import escape_markdown
from ..shipping.saved_model import load_model
from .scratch import scratch
from .tracker import Tracker, unless_missing

ALIAS = "champion"
PINNED = "fitgraph.pinned"
STANDING = "fitgraph.standing"
_STANDING_LENGTH = 1500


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


def mark_as_registered(tracker: Tracker, version: Any, model_id: str) -> None:
    """The logged model's page reads this tag, which only a server sets by itself."""
    versions = json.dumps([{"name": version.name, "version": int(version.version)}])
    tracker.client.set_logged_model_tags(model_id, {"mlflow.modelVersions": versions})


def crown(tracker: Tracker, version: Any, why: str) -> None:
    client, name, number = tracker.client, version.name, str(version.version)
    # Of many models scored on the same rows, the winner's score flatters it.
    client.set_model_version_tag(name, number, "fitgraph.test_score", "selected")
    if (former := str(client.get_registered_model(name).aliases.get(ALIAS, number))) != number:
        replaced = f"This is no longer the champion. Version {number} replaced it."
        set_standing(tracker, client.get_model_version(name, former), replaced)
    client.set_registered_model_alias(name, ALIAS, number)
    set_standing(tracker, client.get_model_version(name, number), f"This is the champion: {why}.")


def set_standing(tracker: Tracker, version: Any, standing: str) -> None:
    """Replaces the sentence that opens the version's description, and keeps whatever else was written there."""
    standing, rest = escape_markdown(standing)[:_STANDING_LENGTH], version.description or ""
    for written in (version.tags.get(STANDING, ""), standing):  # the second, by an attempt that was cut off
        rest = rest.replace(written, "", 1).lstrip()
    tracker.client.update_model_version(version.name, version.version, f"{standing}\n\n{rest}".strip())
    tracker.client.set_model_version_tag(version.name, version.version, STANDING, standing)
