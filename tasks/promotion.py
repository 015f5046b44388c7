"""Registers a named run's model, and moves the champion if it has earned that."""

import json
from typing import Any

from ..champion import Champion, challenge, disqualified
from ..report.record import upgraded
from ..result import Result
from ..saved_model import load_model
from ..settings import make_settings
from ..settings_file import read_settings_file
from .ledgers import read_ledger
from .registry import ALIAS, PINNED, crown, downloaded, registered_model
from .run import Run

DEVELOPMENT_MODEL = "development_model"


def register(run: Run, result: Result, model_id: str) -> dict[str, Any]:
    """The record's `champion` entry. A second attempt finds the version, and the decision, of the first."""
    client = run.tracker.client
    assert run.ledger
    model = registered_model(run.tracker, run.name) or client.create_registered_model(run.name)
    ours = [version for version in client.search_model_versions(f"run_id = '{run.id}'") if version.name == run.name]
    if ours:
        version = client.get_model_version(run.name, ours[0].version)
    else:
        promoted, why = _decide(run, result, model)
        tags = {
            "fitgraph.family": result.searched.final.best_single.family,
            "fitgraph.fingerprint": result.plan.data.fingerprint,
            "fitgraph.ledger": run.ledger.run_id,
            "fitgraph.tested_model": DEVELOPMENT_MODEL if result.plan.refits_all else "model",
            "fitgraph.outcome": "promoted" if promoted else "kept",
            "fitgraph.reason": why,
        }
        # Not models:/ID, which an embedded store would look up in whatever store is the global one.
        source = client.get_logged_model(model_id).artifact_location
        version = client.create_model_version(run.name, source, run.id, tags, model_id=model_id)
    run.outcome, why = version.tags["fitgraph.outcome"], version.tags["fitgraph.reason"]
    if run.outcome == "promoted":
        crown(run.tracker, version)
        reason = f"Version {version.version} is the champion: {why}. Its test score is now a selected one."
    else:
        reason = f"Version {version.version} is not promoted: {why}."
    return {"outcome": run.outcome, "version": int(version.version), "reason": reason}


def _decide(run: Run, result: Result, model: Any) -> tuple[bool, str]:
    if why := disqualified(result):
        return False, why
    if ALIAS not in (model.aliases or {}):
        return True, "there was none before"
    reigning = run.tracker.client.get_model_version(run.name, model.aliases[ALIAS])
    if model.tags.get(PINNED) == "true":
        return False, f"version {reigning.version} is pinned"
    tags = reigning.tags
    if "fitgraph.ledger" not in tags:
        return False, "there is no fair comparison (the champion's training rows are unknown)"
    with downloaded(run.tracker, str(reigning.run_id), tags["fitgraph.tested_model"]) as folder:
        tested = load_model(folder)
    ledger = read_ledger(run.tracker, tags["fitgraph.ledger"])
    with downloaded(run.tracker, str(reigning.run_id), "result.json") as file:
        record = upgraded(json.loads(file.read_bytes()))
    with downloaded(run.tracker, str(reigning.run_id), "settings.yaml") as file:
        settings = make_settings(read_settings_file(file)).stored()
    return challenge(result, Champion(tested, ledger, record, settings))
