"""`compare()`: whether one run's model is better than another's."""

import os
from copy import deepcopy
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.findings import Finding
from ..record.comparison import compare_records
from ..record.record import Record
from ..record.storage import read_record
from ..report.checks import comparison_lines
from ..report.summary import labelled
lazy from .result import Result


class Comparison:
    """What `compare` returns. It prints as its summary.

    Attributes
    ----------
    difference, low, high : float
        b's nested score less a's, with its 95% interval.
    better : "a", "b" or None
        None where the interval holds 0.
    findings : list of Finding
    """

    def __init__(self, summary: dict[str, Any]) -> None:
        self._summary, self.findings = summary, [Finding(**finding) for finding in summary["findings"]]
        self.difference, self.low, self.high, self.better = map(summary.get, ("difference", "low", "high", "better"))

    def to_dict(self) -> dict[str, Any]:
        """Also with each run's score, and the `settings` and `columns` that differ."""
        return deepcopy(self._summary)

    def __repr__(self) -> str:
        return labelled(comparison_lines(self._summary))


def compare(
    a: Result | Record | str | os.PathLike[str], b: Result | Record | str | os.PathLike[str], metric: Any = None
) -> Comparison:
    """Compares two runs on the same table by their nested predictions, row by row. It looks at no test row.

    Parameters
    ----------
    a, b : Result or path
        Each is a result, or the folder that holds one.
    metric : str, scorer or function, default None
        As in `select`; by default, that of `a`.

    Returns
    -------
    Comparison

    Raises
    ------
    InputError
        For runs that cannot be paired, such as those with other folds. The message names the cause.

    Examples
    --------
    >>> import fitgraph
    >>> settings = {"target": "progression", "families": ["ridge"], "score_test": False}
    >>> whole = fitgraph.select("example:diabetes", **settings)
    >>> without = fitgraph.select("example:diabetes", drop=["bmi", "s5"], **settings)
    >>> fitgraph.compare(whole, without).better
    'a'
    """
    own_metric = getattr(getattr(a, "_model", None), "own_metric_", None)
    return Comparison(compare_records(_record(a), _record(b), metric, own_metric))


def _record(run: Any) -> Record:
    if isinstance(run, str | os.PathLike):  # first, as a folder needs none of the slow imports that a Result does
        return read_record(Path(run).expanduser())
    if not isinstance(run, Result | Record):
        raise InputError(f"compare takes results or their folders, not a {type(run).__name__}.")
    return run._record if isinstance(run, Result) else run
