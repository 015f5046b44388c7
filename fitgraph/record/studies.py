"""The trials as Optuna studies: one for each family in each of the search's studies."""

from datetime import timedelta
from math import isfinite
from pathlib import Path
from typing import Any

lazy from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
lazy from optuna.trial import TrialState, create_trial

from ..families.spaces.axis import Axis
from ..families.spaces.requests import LINK
from ..search.sampler import new_study
from .record import Record, TrialRecord

JOURNAL = "studies.log"


def studies_of(record: Record, storage: Any = None) -> dict[str, dict[str, Any]]:
    """By study and family, the final study first. Without a `storage` they are held in memory."""
    grouped: dict[str, dict[str, list[TrialRecord]]] = {"final": {}}
    for trial in record.trials:
        if trial.number is not None:  # an average is no trial
            grouped.setdefault(trial.study_name, {}).setdefault(trial.family, []).append(trial)

    def study(name: str, trials: list[TrialRecord]) -> Any:
        made, axes = new_study(name, record.metric.higher_is_better, storage=storage), _axes(trials)
        made.add_trials(_frozen(trial, axes) for trial in trials)
        return made

    return {
        name: {family: study(f"{name}/{family}", trials) for family, trials in families.items()}
        for name, families in grouped.items()
    }


def write_studies(record: Record, folder: Path) -> None:
    path = str(folder / JOURNAL)
    # The default lock is a symbolic link, which Windows may refuse.
    studies_of(record, JournalStorage(JournalFileBackend(path, JournalFileOpenLock(path))))


def _axes(trials: list[TrialRecord]) -> dict[str, Axis]:
    """The sampler's own, and for each other setting one that holds the values that were scored."""
    values: dict[str, list[Any]] = {}
    for trial in trials:
        for name, scored in ({name: [value] for name, value in trial.params.items()} | trial.path).items():
            values.setdefault(name, []).extend(scored)
    axes = {name: Axis.through(scored) for name, scored in values.items()}
    return axes | {name: Axis(**axis) for name, axis in trials[0].axes.items()}


def _frozen(trial: TrialRecord, axes: dict[str, Axis]) -> Any:
    """Its parameters and its value are those of its path's best point."""
    unsaid = {LINK.name: LINK.plain} if LINK.name in trial.axes else {}
    params = {name: axes[name].label(value) for name, value in (unsaid | trial.at(trial.best)).items()}
    enqueued = {name: value for name, value in params.items() if name not in trial.path}
    scores = trial.validation or trial.screening
    state = TrialState.FAIL if trial.error else TrialState.PRUNED if trial.screening else TrialState.COMPLETE
    notes = {"trial": trial.number, "train": trial.train[trial.best] if trial.train else None, "error": trial.error}
    frozen = create_trial(
        state=state,
        value=trial.validation[trial.best] if trial.validation else None,
        params=params,
        distributions={name: axes[name].distribution() for name in params},
        intermediate_values={point: score for point, score in enumerate(scores) if isfinite(score)},
        user_attrs={name: note for name, note in notes.items() if note is not None},
        system_attrs={} if trial.sampled else {"fixed_params": enqueued},  # as enqueue_trial leaves it
    )
    assert frozen.datetime_complete
    frozen.datetime_start = frozen.datetime_complete - timedelta(seconds=trial.seconds)
    return frozen
