"""The trials and the predictions, as tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..assessment.predictions import Predictions
from ..core.words import AVERAGE
from .record import Record, TrialRecord
lazy from ..families.spaces.axis import label_of
lazy from ..search.family_search import FamilySearch
lazy from ..search.nested import Searched
lazy from ..search.trial import Trial
lazy from .selection import Selection

TRIAL_COLUMNS = ("study", "family", "trial", "train", "validation", "error")  # the rest are parameters
_SCREENING = "screening"  # a last column, where any trial was pruned


def trial_records(searched: Searched) -> list[TrialRecord]:
    records = []
    for outcome in searched.outcomes:
        study = outcome.search.validator.study.name
        families = outcome.search.families
        records += [_trial_record(study, one, families[one.candidate.family.name]) for one in outcome.search.trials]
        if outcome.choice.family == AVERAGE:
            records.append(TrialRecord(study, AVERAGE, None, validation=[outcome.choice.score]))
    return records


def _trial_record(study: int | str, trial: Trial, search: FamilySearch) -> TrialRecord:
    candidate = trial.candidate
    screening = [] if trial.screening is None else trial.screening.tolist()
    points = candidate.points[: len(screening) or len(trial.validation)]
    return TrialRecord(
        study=study,
        family=candidate.family.name,
        number=trial.number,
        params={name: label_of(value) for name, value in candidate.params.items()},
        path={name: [point[name] for point in points] for name in candidate.path if points},
        train=trial.train.tolist(),
        validation=trial.validation.tolist(),
        best=trial.best,
        seconds=trial.seconds,
        error=trial.error,
        screening=screening,
        sampled=candidate.key in search.sampled,
        axes={name: vars(axis) for name, axis in search.space.axes.items()},
    )


def trials_frame(trials: list[TrialRecord]) -> pd.DataFrame:
    """A row for each point of each trial, and one for a trial that failed or was pruned."""
    rows: list[dict[str, Any]] = []
    reserved = [*TRIAL_COLUMNS, _SCREENING] if any(trial.screening for trial in trials) else TRIAL_COLUMNS
    for trial in trials:
        head = {"study": trial.study, "family": trial.family, "trial": trial.number}
        head |= {f"param_{name}" if name in reserved else name: value for name, value in trial.params.items()}
        if trial.screening:
            along = {name: values[trial.best] for name, values in trial.path.items()}
            rows.append(head | along | {_SCREENING: trial.screening[trial.best]})
        if trial.error:
            rows.append(head | {"error": trial.error})
        for point, validation in enumerate(trial.validation):
            along = {name: values[point] for name, values in trial.path.items()}
            rows.append(head | along | {"train": trial.train[point] if trial.train else None, "validation": validation})
    frame = pd.DataFrame(rows).astype({"study": object, "trial": "Int64"})
    params = [name for name in frame.columns if name not in reserved]
    return frame.reindex(columns=[*reserved[:3], *params, *reserved[3:]])


def predictions_frame(selection: Selection) -> pd.DataFrame:
    plan, model = selection.plan, selection.models.tested

    def predicted(scored: Predictions, part: str) -> pd.DataFrame:
        sizes, labels = np.diff(scored.truth.edges), plan.data.target.labels
        columns = {
            "index": scored.rows,
            "part": part,
            "fold": np.repeat([split.fold if part != "test" else None for split in scored.splits], sizes),
            "repeat": np.repeat([split.repeat for split in scored.splits], sizes),
            "prediction": scored.answers if labels is None else labels[scored.answers.astype(int)],
        }
        return pd.DataFrame(columns | model.probability_columns(scored.predictions))

    validated = predicted(selection.estimate.validated.scored, "development")
    every = pd.MultiIndex.from_product([validated["repeat"].unique(), plan.development], names=["repeat", "index"])
    if len(every) > len(validated) and validated["prediction"].dtype.kind in "biu":
        validated["prediction"] = validated["prediction"].convert_dtypes()  # so that a blank leaves 1 as 1
    parts = [validated.set_index(["repeat", "index"]).reindex(every).reset_index().assign(part="development")]
    parts += [predicted(selection.test.scored, "test")] if selection.test else []
    frame = pd.concat(parts, ignore_index=True)
    data, index = plan.data, frame["index"].to_numpy()
    frame = frame.assign(
        fold=frame["fold"].astype("Int64"),
        row=data.positions[index],
        id=None if data.ids is None else data.ids.array.take(index),
        actual=data.y[index] if data.target.labels is None else data.target.labels[data.y[index]],
    )
    first = ["row", "id", "part", "fold", "repeat", "actual", "prediction"]
    frame = frame[[*first, *(name for name in frame.columns if name.startswith("probability_"))]]
    return frame.sort_values(["repeat", "row"], ignore_index=True)


def sampling_frame(selection: Selection) -> pd.DataFrame:
    """What a later comparison must know of the development rows, besides their predictions."""
    scored = selection.estimate.validated.scored
    columns = {
        "row": selection.plan.data.positions[scored.rows],
        "weight": scored.truth.weights,
        "unit": scored.truth.units,
    }
    return pd.DataFrame({name: values for name, values in columns.items() if values is not None}).drop_duplicates(
        "row", ignore_index=True
    )


def slices_frame(summary: Mapping[str, Any]) -> pd.DataFrame:
    """A row for each slice. An interval is three columns, such as `error`, `error_low` and `error_high`."""
    table = pd.json_normalize((summary["slices"] or {}).get("slices", []), sep="_")
    table = table.dropna(axis=1, how="all").rename(columns=lambda name: name.removesuffix("_estimate"))
    scores = [f"{score}{end}" for score in ("error", "bias", "flagged") for end in ("", "_low", "_high")]
    optional = [name for name in (*scores[3:], "actual") if name in table]
    return table.reindex(columns=["column", "label", "rows", *scores[:3], *optional, "stands_out"])


def worst_rows_frame(record: Record) -> pd.DataFrame:
    """With the prediction of the first repeat that scored each."""
    worst = pd.DataFrame({"row": record.summary["worst_rows"] or []}, dtype=int)
    scored = record.predictions[record.predictions["row"].isin(worst["row"])].dropna(subset="prediction")
    return worst.merge(scored.drop_duplicates("row")).drop(columns=["part", "fold", "repeat"]).dropna(axis=1, how="all")
