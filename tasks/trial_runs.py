"""A run for each trial in the experiment NAME/trials, with its path as stepped metrics."""

import hashlib
import time
from math import isfinite, nan
from typing import Any

from ..record.record import TrialRecord
from .observers import progress
from .run import Run


def log_trials(run: Run, trials: list[TrialRecord]) -> str:
    """Logs those that an earlier attempt has not, and returns the experiment's id."""
    tracker, experiment = run.tracker, run.tracker.experiment(f"{run.name}/trials")
    fitted = [trial for trial in trials if trial.number is not None]

    def log_missing() -> None:
        logged = {
            old.data.tags["fitgraph.trial"]: old for old in tracker.runs([experiment], {"fitgraph.run_id": run.id})
        }
        for done, trial in enumerate(fitted):
            progress.get()("publish", done / len(fitted))
            entry = logged.get(_key(trial))
            if not entry or entry.info.status not in ("FINISHED", "FAILED"):
                _complete(run, entry or _create(run, experiment, trial), trial)

    tracker.retry(log_missing)
    return experiment


def _key(trial: TrialRecord) -> str:
    """Not by number, which may differ when a run with a time limit is resumed."""
    return hashlib.sha256(repr((trial.study, trial.family, trial.params, trial.path)).encode()).hexdigest()[:16]


def _create(run: Run, experiment: str, trial: TrialRecord) -> Any:
    parent = run.tracker.link_within(f"experiments/{run.experiment}/runs/{run.id}")
    tags = {
        "fitgraph.run_id": run.id,
        "fitgraph.trial": _key(trial),
        "fitgraph.study": trial.study_name,
        "fitgraph.family": trial.family,
        "mlflow.note.content": f"A trial of [this run]({parent}). Its duration is the time that its fits took.",
    }
    if trial.error:
        tags["fitgraph.error"] = trial.error
    if trial.screening:
        tags["fitgraph.pruned"] = "true"
    began = round(1000 * (time.time() - trial.seconds))
    return run.tracker.client.create_run(experiment, began, tags, f"{trial.family} {trial.study_name}/{trial.number}")


def _complete(run: Run, entry: Any, trial: TrialRecord) -> None:
    # The study is given as text, since parallel coordinates would drop "final" from among numbers.
    params = trial.at(trial.best) | {"study": trial.study_name, "family": trial.family}
    new = {name: value for name, value in params.items() if name not in entry.data.params}
    run.tracker.log(entry, {} if trial.error else _metrics(trial), new)
    ended = entry.info.start_time + round(1000 * trial.seconds)
    run.tracker.client.set_terminated(entry.info.run_id, "FAILED" if trial.error else "FINISHED", ended)


def _metrics(trial: TrialRecord) -> dict[str, Any]:
    if trial.screening:
        return {"screening": trial.screening[trial.best], "seconds": trial.seconds}
    # A run's table shows the last step, so the best point has metrics of its own.
    metrics: dict[str, Any] = {
        "best_validation": trial.validation[trial.best],
        "best_train": trial.train[trial.best],
        "seconds": trial.seconds,
    }
    varied = [name for name, values in trial.path.items() if len(set(values)) > 1]
    for place, setting in enumerate(varied or [""]):
        points, suffix = _line(trial, setting), f"_along_{setting}" if place else ""
        if setting:
            metrics[setting] = [trial.path[setting][point] for point in points]
        for name, scores in (("validation", trial.validation), ("train", trial.train)):
            metrics[name + suffix] = [scores[point] if isfinite(scores[point]) else nan for point in points]
    return metrics


def _line(trial: TrialRecord, setting: str) -> list[int]:
    """The points along one setting through the best one. All points in a row would be drawn as a sawtooth."""
    others = [values for name, values in trial.path.items() if name != setting]
    points = range(len(trial.validation))
    return [point for point in points if all(values[point] == values[trial.best] for values in others)]
