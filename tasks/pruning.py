"""`fitgraph prune`: erases a name's old runs, but spares its ledger, its looks and the versions in use."""

import time
from functools import partial
from typing import Any

from ..core.errors import InputError, counted
from . import local_store
from .environment import lock_of
from .looks import keep_look
from .registry import registered_model
from .tracker import Tracker

_SELECTED = ("promoted", "kept")


def prune(name: str, keep_last: int) -> str:
    if keep_last < 1:
        raise InputError("--keep-last must be 1 or more.")
    tracker = Tracker()
    if "/" in name or not tracker.retry(lambda: tracker.client.get_experiment_by_name(name)):
        raise InputError(f"fitgraph has no runs under the name {name!r}; check it.")
    with lock_of("run", name):
        began = time.time() * 1000
        experiment, trials_experiment = tracker.experiment(name), tracker.experiment(f"{name}/trials")
        every_run = tracker.retry(lambda: list(tracker.runs([experiment], {}, deleted_too=True)))
        runs = [run for run in every_run if "fitgraph.token" in run.data.tags]
        kept = tracker.retry(lambda: _to_keep(tracker, name, runs, keep_last))
        old = [run for run in runs if run.info.run_id not in kept]
        for run in old:
            tracker.retry(partial(_empty, tracker, name, run))

        def is_old(trial: Any) -> bool:
            owner = trial.data.tags.get("fitgraph.run_id")
            return owner is not None and owner not in kept and trial.info.start_time < began

        def old_trials() -> list[str]:
            trials = tracker.runs([trials_experiment], {}, deleted_too=bool(tracker.file))
            return [trial.info.run_id for trial in trials if is_old(trial)]

        trials = tracker.retry(old_trials)
        erased = f"{counted(len(old), 'run')} and {counted(len(trials), 'trial')}"
        done = f"Pruned {erased} of {name}, and kept {counted(len(kept), 'run')}."
        if tracker.file:
            local_store.erase_runs(tracker.file, [*trials, *(run.info.run_id for run in old)])
            return done
        for run_id in [*trials, *(run.info.run_id for run in old if run.info.lifecycle_stage == "active")]:
            tracker.retry(partial(tracker.client.delete_run, run_id))
        return f"{done} Their files are gone; mlflow gc on the server also frees their rows."


def _to_keep(tracker: Tracker, name: str, runs: list[Any], last: int) -> set[str]:
    active = [run for run in runs if run.info.lifecycle_stage == "active"]
    # Counted apart, or a spell of skipped or failed nights would push out every model.
    selections = [run for run in active if run.data.tags.get("fitgraph.outcome") in _SELECTED]
    running = [run for run in active if run.info.status == "RUNNING"]
    model = registered_model(tracker, name)
    aliased = {str(number) for number in model.aliases.values()} if model else set()

    def is_in_use(version: Any) -> bool:
        is_staged = version.current_stage in ("Staging", "Production")
        return version.name != name or str(version.version) in aliased or is_staged

    in_use = [run for run in runs if any(map(is_in_use, _versions(tracker, run)))]
    return {run.info.run_id for run in (*active[:last], *selections[:last], *running, *in_use)}


def _versions(tracker: Tracker, run: Any) -> list[Any]:
    return list(tracker.client.search_model_versions(f"run_id = '{run.info.run_id}'"))


def _empty(tracker: Tracker, name: str, run: Any) -> None:
    """Removes all but the run's own row, in an order that can be interrupted and repeated."""
    client = tracker.client
    keep_look(tracker, name, run)
    for version in _versions(tracker, run):
        client.delete_model_version(name, version.version)
    for model in client.search_logged_models([run.info.experiment_id], f"source_run_id = '{run.info.run_id}'"):
        tracker.files(model.artifact_location).delete_artifacts()
        client.delete_logged_model(model.model_id)
    tracker.files(run.info.artifact_uri).delete_artifacts()
