"""A run for each trial in the experiment NAME/trials, with its path as stepped metrics."""

import hashlib
from typing import Any

import numpy as np

from ..api.result import Result
from ..search.trial import Trial
from ..settings.definition import as_json
from .run import Run
from .step import progress


def log_trials(run: Run, result: Result) -> str:
    """Logs those that an earlier attempt has not, and returns the experiment's id."""
    tracker, experiment = run.tracker, run.tracker.experiment(f"{run.name}/trials")
    trials = [
        (str(o.search.validator.study.name), trial) for o in result.searched.outcomes for trial in o.search.trials
    ]

    def log_missing() -> None:
        logged = {
            old.data.tags["fitgraph.trial"]: old for old in tracker.runs([experiment], {"fitgraph.run_id": run.id})
        }
        for done, (study, trial) in enumerate(trials):
            progress.get()("publish", done / len(trials))
            key, family = (
                hashlib.sha256(f"{study} {trial.candidate.key}".encode()).hexdigest()[:16],
                trial.candidate.family.name,
            )
            if key in logged and logged[key].info.status in ("FINISHED", "FAILED"):
                continue
            tags = {
                "fitgraph.run_id": run.id,
                "fitgraph.trial": key,
                "fitgraph.study": study,
                "fitgraph.family": family,
            }
            tags |= {"fitgraph.error": trial.error} if trial.error else {}
            entry = logged.get(key) or tracker.client.create_run(
                experiment, None, tags, f"{family} {study}/{trial.number}"
            )
            params = trial.candidate.params if trial.error else trial.candidate.at(trial.best)
            described = as_json(params) | {"study": study, "family": family}
            tracker.log(entry, _metrics(trial), {k: v for k, v in described.items() if k not in entry.data.params})
            tracker.client.set_terminated(entry.info.run_id, "FAILED" if trial.error else "FINISHED")

    tracker.retry(log_missing)
    return experiment


def _metrics(trial: Trial) -> dict[str, Any]:
    if trial.error:
        return {}
    points = trial.candidate.points[: len(trial.validation)]
    path = {name: [point[name] for point in points] for name in trial.candidate.path}
    # A run's table shows the last step, so the best point has metrics of its own.
    best = {"best_validation": trial.score, "best_train": trial.train[trial.best], "seconds": trial.seconds}
    scores = {"validation": trial.validation, "train": trial.train}
    return (
        best | path | {name: np.where(np.isfinite(values), values, np.nan).tolist() for name, values in scores.items()}
    )
