"""What a version keeps so that a later run can be compared with it, and how that is read back."""

import json
import shutil
from pathlib import Path
from typing import Any

from ..assessment.rivals import Challenger, Champion
from ..core.errors import InputError
from ..record.summary import upgraded
from ..settings.definition import make_settings
from ..settings.file import read_settings_file
from ..shipping.saved_model import load_model, save_pickled_model
from .ledgers import read_ledger
from .registry import download_version
from .scratch import scratch
from .tracker import Tracker

_SELECTION = "selection"  # a folder inside the logged model, since its run may be erased
_RECORDS = ("result.json", "settings.yaml")
_DEVELOPMENT_MODEL = "development_model"


def add_selection(challenger: Challenger, files: Path, model: Path) -> None:
    """Puts what is needed, from the result's `files`, into the `model` folder that will be logged."""
    (selection := model / _SELECTION).mkdir()
    for name in _RECORDS:
        shutil.copyfile(files / name, selection / name)
    if challenger.plan.refits_all:
        save_pickled_model(challenger.model, selection / _DEVELOPMENT_MODEL)


def version_tags(challenger: Challenger, ledger_run: str) -> dict[str, str]:
    tested = _DEVELOPMENT_MODEL if challenger.plan.refits_all else "model"
    return {"fitgraph.ledger": ledger_run, "fitgraph.tested_model": tested}


def load_champion(tracker: Tracker, version: Any) -> Champion | str:
    """The champion, or else why it cannot be compared."""
    if "fitgraph.ledger" not in version.tags:
        return "the champion's training rows are unknown"
    try:
        with scratch() as folder:
            return _load(tracker, version, folder)
    except InputError as error:
        cause = str(error).rstrip(".")
    except ValueError, LookupError, TypeError, FileNotFoundError:
        cause = "its record is damaged"
    return f"the champion, version {version.version}, cannot be compared: {cause[0].lower()}{cause[1:]}"


def _load(tracker: Tracker, version: Any, folder: Path) -> Champion:
    model = download_version(tracker, version, folder)
    selection, was_refitted = model / _SELECTION, version.tags["fitgraph.tested_model"] == _DEVELOPMENT_MODEL
    if not selection.exists():  # a run of format 1 kept these itself
        selection.mkdir()
        for name in [*_RECORDS, *([_DEVELOPMENT_MODEL] if was_refitted else [])]:
            tracker.download_from_run(version.run_id, name, selection)
    return Champion(
        model=load_model(selection / _DEVELOPMENT_MODEL if was_refitted else model),
        ledger=read_ledger(tracker, version.tags["fitgraph.ledger"]),
        summary=upgraded(json.loads((selection / "result.json").read_bytes())),
        settings=make_settings(read_settings_file(selection / "settings.yaml")).stored(),
        refitted=load_model(model) if was_refitted else None,
    )
