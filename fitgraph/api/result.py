"""What a selection returns, and how it is loaded again."""

import os
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from ..core.errors import InputError
from ..core.findings import Finding
from ..model.estimator import Model
from ..record.destination import check_destination, install
from ..record.frames import slices_frame, trials_frame, worst_rows_frame
from ..record.record import Record
from ..record.storage import read_record, write_summary
from ..record.studies import studies_of
from ..report.summary import summary_text
from ..scoring.intervals import Interval
from ..shipping.saved_model import ModelFiles, load_model, save_pickled_model
lazy from ..report.figures import Figures
lazy from ..report.files import write_files
lazy from ..report.page import notebook_html

_LEADERBOARD = ["family", "nested", "behind", "margin", "tie", "trials", "chosen"]


class Result:
    """The chosen model, with its scores, trials and figures. `select` and `load` return one.

    It holds no copy of the table, and prints as its summary.

    Attributes
    ----------
    model : estimator
        Takes raw rows, and returns your own labels.
    nested, test : Interval or None
        Each has an `estimate`, and the `low` and `high` end of its 95% interval. Report the nested one.
    findings : list of Finding
        What the run dropped, guessed or doubts, each with a `code` and a `message`.
    leaderboard, trials, predictions : DataFrame
        A row for each family; for each scored point of each study; and for each row of the table.
    slices, worst_rows : DataFrame
        Where the model is wrong: by band or level of a column, and row by row.
    importance, coefficients : DataFrame
        What drives it, with 95% intervals.
    studies : dict
        "final", "fold0" and so on, to family, to Optuna study.
    figures : mapping
        Matplotlib figures by name.

    Examples
    --------
    >>> import fitgraph
    >>> result = fitgraph.select("example:diabetes", "progression", families=["ridge"])
    >>> result.nested.low < result.nested.estimate < result.nested.high
    True
    >>> figure = result.figures["ridge_lambda"]
    """

    def __init__(self, record: Record, model: Model | ModelFiles) -> None:
        self._record, self._model = record, model

    @cached_property
    def model(self) -> Model:
        """A scikit-learn estimator that takes raw rows and returns your own labels."""
        if not isinstance(self._model, ModelFiles):
            return self._model
        if not self._model.files:
            raise InputError("The folder that this result was loaded from had no model.")
        with TemporaryDirectory(prefix="fitgraph-") as temporary:
            write_summary(self._record, Path(temporary))  # it says which Python made a model of format 1
            self._save_model(Path(temporary, "model"))
            model: Model = load_model(Path(temporary, "model"), with_todays_code=True)
        return model

    def _save_model(self, folder: Path) -> None:
        if isinstance(self._model, ModelFiles):
            self._model.write(folder)
        else:
            save_pickled_model(self._model, folder)

    @property
    def nested(self) -> Interval | None:
        """The error of the whole procedure on new rows, which is the number to report; None if switched off."""
        return self._interval("nested")

    @property
    def test(self) -> Interval | None:
        """The score on the held-out rows; None if there are none."""
        return self._interval("test")

    def _interval(self, part: str) -> Interval | None:
        score = self._record.summary[part]
        return Interval(score["estimate"], score["low"], score["high"]) if score else None

    @property
    def findings(self) -> list[Finding]:
        """What the run dropped, guessed or doubts, the gravest first."""
        return self._record.findings

    @property
    def leaderboard(self) -> pd.DataFrame:
        """A row for each family, the best first: its nested score, and how far it is behind the whole procedure."""
        return pd.DataFrame(self._record.summary["leaderboard"], columns=_LEADERBOARD)

    @property
    def slices(self) -> pd.DataFrame:
        """The error and the bias in each slice of the columns in `slices`, or else of those where they differ most."""
        return slices_frame(self._record.summary)

    @property
    def worst_rows(self) -> pd.DataFrame:
        """The development rows with the largest errors, the worst first."""
        return worst_rows_frame(self._record)

    @property
    def importance(self) -> pd.DataFrame:
        """How much loss is added when each leading column is shuffled, with a 95% interval."""
        diagnosis = self._record.summary["diagnosis"] or {}
        added, margin = (pd.Series(diagnosis.get(key), dtype=float) for key in ("importance", "importance_margin"))
        table = pd.DataFrame({"added_loss": added, "low": added - margin, "high": added + margin}, index=added.index)
        return table.reset_index(names="column")

    @property
    def coefficients(self) -> pd.DataFrame:
        """In your own units, with 95% intervals. It is empty unless the best single model is a straight line."""
        listed = (self._record.summary["diagnosis"] or {}).get("coefficients")
        return pd.DataFrame(listed) if listed else pd.DataFrame(columns=["term", "coefficient", "low", "high"])

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each scored point of each study."""
        return trials_frame(self._record.trials)

    @cached_property
    def studies(self) -> dict[str, dict[str, Any]]:
        """Optuna's studies, by name (final, fold0 and so on) and then by family."""
        return studies_of(self._record)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each row used and repeat, predicted by a model that never saw it."""
        return self._record.predictions.copy(deep=False)

    @cached_property
    def figures(self) -> Figures:
        """Matplotlib figures by name, each drawn when first asked for."""
        return Figures(self._record)

    def to_dict(self) -> dict[str, Any]:
        """What result.json holds."""
        return deepcopy(self._record.summary)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Writes the report, tables, figures and model into `folder`, which `load` opens. Returns the folder.

        It replaces only files that fitgraph wrote and nobody changed.
        """
        folder, data = Path(folder).expanduser(), self._record.settings.get("data")
        check_destination(folder, data)
        with TemporaryDirectory(prefix="fitgraph-") as temporary:
            write_files(self._record, self.figures, self._save_model, Path(temporary))
            install(Path(temporary), folder, data)
        return folder

    def __reduce__(self) -> tuple[Any, ...]:
        return Result, (self._record, self._model)

    def __repr__(self) -> str:
        return summary_text(self._record.summary)

    def _repr_html_(self) -> str:
        return notebook_html(self._record)


def load(folder: str | os.PathLike[str]) -> Result:
    """Opens a finished run again.

    Parameters
    ----------
    folder : str or path
        What `fitgraph run --out` or `Result.save` wrote, in this release or an earlier one.

    Returns
    -------
    Result
        With the same summary, tables and figures. Its `model` is unpickled when you first use it, which can
        run code, so use only one that you trust.

    Examples
    --------
    >>> import fitgraph
    >>> folder = fitgraph.select("example:diabetes", "progression", families=["ridge"]).save("diabetes")
    >>> fitgraph.load(folder).leaderboard["family"].tolist()
    ['ridge']
    """
    folder = Path(folder).expanduser()
    return Result(read_record(folder), ModelFiles.read(folder / "model"))
