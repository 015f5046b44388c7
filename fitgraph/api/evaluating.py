"""`evaluate()`: a shipped model on new labelled rows."""

import json
import os
from copy import deepcopy
from pathlib import Path
from typing import Any

import pandas as pd

from ..assessment.evaluation import Evaluated, evaluate_table
from ..assessment.promise import Promise
from ..core.errors import InputError, suggestion
from ..core.findings import Finding
from ..record.storage import read_record
from ..report.checks import evaluation_lines
from ..report.summary import labelled
from ..scoring.intervals import Interval
from ..settings.definition import OF_THE_SOURCE, make_settings
from ..shipping.predicting import check_output, open_table, write_predictions
from ..shipping.saved_model import load_model
from .result import Result

_SUMMARY, _PREDICTIONS = "evaluation.json", "evaluation.csv"


class Evaluation:
    """What `evaluate` returns. It prints as its summary.

    Attributes
    ----------
    estimate, low, high : float
        The score on the new rows, with its 95% interval.
    promised : Interval or None
        The run's nested estimate, or without one its test score.
    as_promised : bool or None
        False where the new score is clearly worse.
    findings : list of Finding
        Among them, the columns that have moved.
    predictions : DataFrame
        A row for each row that was scored.
    """

    def __init__(self, evaluated: Evaluated, data: str | None) -> None:
        summary = self._summary = evaluated.summary
        self._data = data
        self.estimate, self.low, self.high, self.as_promised = map(
            summary.get, ("estimate", "low", "high", "as_promised")
        )
        self.promised = summary["promised"] and Interval(**summary["promised"])
        self.findings = [Finding(**finding) for finding in summary["findings"]]
        self.predictions: pd.DataFrame = evaluated.predictions

    def to_dict(self) -> dict[str, Any]:
        """What evaluation.json holds."""
        return deepcopy(self._summary)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Writes evaluation.json and evaluation.csv into `folder`, and returns it."""
        check_folder(folder := Path(folder).expanduser(), self._data)
        write_predictions(self.predictions, folder / _PREDICTIONS)
        (folder / _SUMMARY).write_text(json.dumps(self._summary, indent=2), encoding="utf-8")
        return folder

    def __repr__(self) -> str:
        return labelled(evaluation_lines(self._summary))


def check_folder(folder: Path, data: str | None) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"Cannot write to {folder}: a file is in the way.")
    if (folder / _PREDICTIONS).exists() and not (folder / _SUMMARY).exists():
        raise InputError(f"{folder} holds {_PREDICTIONS}, which fitgraph did not write; choose another folder.")
    check_output(folder / _PREDICTIONS, data)


def evaluate(model: Any, rows: Any, **reading: Any) -> Evaluation:
    """Scores a shipped model on new labelled rows, beside what its run promised.

    Rows that the model was trained on are left out, so `rows` may be the whole table as it has grown.

    Parameters
    ----------
    model : estimator, Result or path
        `result.model`, the result itself, or its folder.
    rows : DataFrame, str or path
        With the target, and with the weights if the run had any.
    **reading
        For a file or a database, the settings query, sheet, header, encoding, decimal and date_order.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import fitgraph
    >>> from sklearn.datasets import load_diabetes
    >>> frame = load_diabetes(as_frame=True).frame
    >>> result = fitgraph.select(frame[:300], "target", families=["ridge"])
    >>> fitgraph.evaluate(result.model, frame[300:]).as_promised
    True
    """
    if unknown := [name for name in reading if name not in OF_THE_SOURCE]:
        raise InputError(f"evaluate has no setting {unknown[0]!r}. {suggestion(unknown[0], OF_THE_SOURCE)}")
    model, promise = _with_promise(model)
    is_path = isinstance(rows, str | os.PathLike)
    settings = make_settings({"target": "", "data": rows if is_path else None, **reading})
    table = open_table(model, settings, None if is_path else rows, promise.group)
    return Evaluation(evaluate_table(model, promise, table, settings), settings.data)


def _with_promise(given: Any) -> tuple[Any, Promise]:
    """A model of the first release carries none, but its run's folder says the same."""
    folder = Path(given).expanduser() if isinstance(given, str | os.PathLike) else None
    model = (
        load_model(folder) if folder else given.model if isinstance(given, Result) else getattr(given, "model_", given)
    )
    if not hasattr(model, "schema_"):
        raise InputError(f"evaluate takes a fitgraph model, a result or its folder, not a {type(given).__name__}.")
    if promise := getattr(model, "promise_", None):
        return model, Promise(**promise)
    if isinstance(given, Result):
        return model, Promise.of(given._record.summary, given._record.settings)
    for run in (folder, folder.resolve().parent) if folder else ():
        if (run / "result.json").is_file():
            record = read_record(run)
            return model, Promise.of(record.summary, record.settings)
    raise InputError(
        "This model does not say what its run promised, as it is from an earlier release or was fitted again; "
        "name the folder of its run."
    )
