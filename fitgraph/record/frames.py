"""The trials and the predictions, as tables."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..assessment.predictions import Predictions
from ..search.nested import Searched
from ..settings.definition import as_json

if TYPE_CHECKING:
    from ..api.result import Result

_OWN_COLUMNS = ("study", "family", "trial", "train", "validation", "error")


def trials_frame(searched: Searched) -> pd.DataFrame:
    rows: list[dict[str, Any]] = []
    for outcome in searched.outcomes:
        study, trials = outcome.search.validator.study.name, outcome.search.trials
        for trial in trials:
            candidate = trial.candidate
            head = {"study": study, "family": candidate.family.name, "trial": trial.number}
            head |= {
                f"param_{name}" if name in _OWN_COLUMNS else name: _cell(v) for name, v in candidate.params.items()
            }
            rows += [head | {"error": trial.error}] if trial.error else []
            scores = zip(candidate.points, trial.train.tolist(), trial.validation.tolist())
            rows += [head | point | {"train": train, "validation": value} for point, train, value in scores]
        if outcome.choice.family == "average":
            rows.append({"study": study, "family": "average", "validation": outcome.choice.score})
    frame = pd.DataFrame(rows).astype({"study": object, "trial": "Int64"})
    params = [name for name in frame.columns if name not in _OWN_COLUMNS]
    return frame.reindex(columns=[*_OWN_COLUMNS[:3], *params, *_OWN_COLUMNS[3:]])


def _cell(value: Any) -> Any:
    return value if isinstance(value, str | int | float) else str(as_json(value))


def predictions_frame(result: "Result") -> pd.DataFrame:
    plan, model = result.plan, result.models.tested

    def predicted(scored: Predictions, part: str) -> pd.DataFrame:
        sizes, labels = np.diff(scored.truth.edges), plan.data.target.labels
        columns = {
            "index": np.concatenate([split.scored for split in scored.splits]),
            "part": part,
            "fold": np.repeat([split.fold if part != "test" else None for split in scored.splits], sizes),
            "repeat": np.repeat([split.repeat for split in scored.splits], sizes),
            "prediction": scored.answers if labels is None else labels[scored.answers.astype(int)],
        }
        return pd.DataFrame(columns | model.probability_columns(scored.predictions))

    validated = predicted(result.estimate.validated.scored, "development")
    every = pd.MultiIndex.from_product([validated["repeat"].unique(), plan.development], names=["repeat", "index"])
    if len(every) > len(validated) and validated["prediction"].dtype.kind in "biu":
        validated["prediction"] = validated["prediction"].convert_dtypes()  # so that a blank leaves 1 as 1
    parts = [validated.set_index(["repeat", "index"]).reindex(every).reset_index().assign(part="development")]
    parts += [predicted(result.test.scored, "test")] if result.test else []
    frame = pd.concat(parts, ignore_index=True).astype({"fold": "Int64"})
    data, index = plan.data, frame["index"].to_numpy()
    frame = frame.assign(
        row=data.positions[index],
        id=None if data.ids is None else data.ids.array.take(index),
        actual=data.y[index] if data.target.labels is None else data.target.labels[data.y[index]],
    )
    first = ["row", "id", "part", "fold", "repeat", "actual", "prediction"]
    frame = frame[[*first, *(name for name in frame.columns if name.startswith("probability_"))]]
    return frame.sort_values(["repeat", "row"], ignore_index=True)
