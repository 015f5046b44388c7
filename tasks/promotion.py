"""Registers a named run's model, and moves the champion if it has earned that, or by hand."""

from typing import Any

from ..assessment.champion import challenge, disqualified
from ..assessment.rivals import Challenger, Champion
from ..core.errors import InputError
from ..report.summary import model_markdown
from .champions import load_champion, version_tags
from .looks import BY_HAND
from .registry import ALIAS, PINNED, STANDING, crown, find_version, mark_as_registered, registered_model, set_standing
from .run import Run
from .tracker import Tracker, command

_THE_FIRST = "there was none before"


def check_registry(run: Run, had_ledger: bool) -> list[str]:
    """Warnings. Before the search, so that a refused name or a lost champion is no late surprise."""
    model, warnings = _registered(run), []
    if not had_ledger and any("fitgraph.ledger" in version.tags for version in model.latest_versions or []):
        warnings.append(
            f"The ledger of {run.name} is gone, so this run starts a new one, and earlier looks may go uncounted."
        )
    if ALIAS in model.aliases and isinstance(why := _champion(run, model), str):
        warnings.append(f"This run's model will be registered but not promoted, as {why}.")
    return warnings


def current_champion(run: Run) -> Champion | None:
    model = _registered(run)
    champion = _champion(run, model) if ALIAS in model.aliases else None
    return champion if isinstance(champion, Champion) else None


def _registered(run: Run) -> Any:
    return registered_model(run.tracker, run.name) or run.tracker.client.create_registered_model(run.name)


def _champion(run: Run, model: Any) -> Champion | str:
    if (number := str(model.aliases[ALIAS])) not in run.champions:  # it may be moved by hand during the search
        run.champions[number] = load_champion(run.tracker, run.tracker.client.get_model_version(run.name, number))
    return run.champions[number]


def register(run: Run, summary: dict[str, Any], challenger: Challenger | None, model_id: str) -> dict[str, Any]:
    """The summary's `champion` entry. A second attempt finds the version, and the decision, of the first."""
    tracker, client = run.tracker, run.tracker.client
    ours = [version for version in client.search_model_versions(f"run_id = '{run.id}'") if version.name == run.name]
    if ours:
        version = client.get_model_version(run.name, ours[0].version)
    else:
        version = _create_version(run, summary, challenger, model_id)
    mark_as_registered(tracker, version, model_id)
    run.outcome, why = version.tags["fitgraph.outcome"], version.tags["fitgraph.reason"]
    why = why.replace("fitgraph promote", command("promote", run.name, str(version.version)))
    if run.outcome == "promoted":
        crown(tracker, version, why)
        reason = f"Version {version.version} is the champion: {why}."
        if why != _THE_FIRST:
            reason += " It was picked on the test rows, so its test score is a little optimistic."
    else:
        if STANDING not in version.tags:  # it may have been promoted by hand since
            set_standing(tracker, version, f"This is not the champion. Its run did not promote it: {why}.")
        reason = f"Version {version.version} is not promoted: {why}."
    return {"outcome": run.outcome, "version": int(version.version), "reason": reason}


def _create_version(run: Run, summary: dict[str, Any], challenger: Challenger | None, model_id: str) -> Any:
    client, model, choice = run.tracker.client, _registered(run), summary["selected"]
    if run.ledger and challenger:
        promoted, why = _decide(run, challenger, model)
        tags = version_tags(challenger, run.ledger.run_id)
    else:
        promoted, tags = False, {}
        why = "it came without the name's ledger, so there is no fair comparison; fitgraph promote overrides that"
    tags |= {
        "fitgraph.family": choice["family"],
        "fitgraph.fingerprint": summary["fingerprint"],
        "fitgraph.outcome": "promoted" if promoted else "kept",
        "fitgraph.reason": why,
    }
    if "members" in choice:
        tags["fitgraph.members"] = ", ".join(member["family"] for member in choice["members"])
    # Not models:/ID, which an embedded store would look up in whatever store is the global one.
    source = client.get_logged_model(model_id).artifact_location
    description = model_markdown(summary)
    return client.create_model_version(run.name, source, run.id, tags, description=description, model_id=model_id)


def _decide(run: Run, challenger: Challenger, model: Any) -> tuple[bool, str]:
    if why := disqualified(challenger):
        return False, why
    if ALIAS not in (model.aliases or {}):
        return True, _THE_FIRST
    if model.tags.get(PINNED) == "true":
        return False, f"version {model.aliases[ALIAS]} is pinned"
    if isinstance(champion := _champion(run, model), str):
        return False, f"there is no fair comparison ({champion}); fitgraph promote overrides that"
    return challenge(challenger, champion)


def promote_by_hand(name: str, number: str, pin: bool) -> str:
    tracker = Tracker()
    version = tracker.retry(lambda: find_version(tracker, name, number))
    source = tracker.retry(lambda: tracker.client.get_model_version_download_uri(name, version.version))
    if not tracker.retry(lambda: tracker.files(source).list_artifacts("")):
        raise InputError(f"The files of version {version.version} of {name} are gone; promote another version.")
    run = tracker.retry(lambda: tracker.find_run(version.run_id))

    def promote() -> None:
        tracker.client.set_registered_model_tag(name, PINNED, str(pin).lower())
        crown(tracker, version, "it was promoted by hand" + (", and pinned" if pin else ""))
        if run and run.info.lifecycle_stage == "active":
            tracker.log(run, tags={BY_HAND: int(run.data.tags.get(BY_HAND, 0)) + 1})

    tracker.retry(promote)
    held = "It is pinned: runs will not move it." if pin else "A later run may replace it."
    if not pin and isinstance(why := tracker.retry(lambda: load_champion(tracker, version)), str):
        held = f"Runs will not replace it, as {why}."
    return f"Version {version.version} is now the champion of {name}. {held}"
