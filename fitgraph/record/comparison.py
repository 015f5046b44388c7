"""Whether one run's model is better than another's, from their nested predictions for the same rows."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..assessment.predictions import Predictions
from ..core.arrays import Array
from ..core.errors import InputError
from ..scoring.measured import Truth
from ..scoring.scorer import Scorer, make_scorer, stored_scorer
from ..settings.definition import OF_THE_WORK, as_json, make_settings
from ..splits.units import join_units
from ..tables.target import Target
from .record import Record

_LEAST_SHARED = 0.6  # of each run's rows; folds that were drawn anew share at most half
# The rows' own spread leaves out the luck of the fits, which matters most between models that are much alike. So the
# standard error is widened, and has a floor as a share of the loss. Both were chosen in simulation
# (benchmarks/after.py).
_WIDENED, _LUCK_OF_THE_FITS = 1.15, 1.5
_INPUT_KINDS = ("number", "category", "boolean", "date", "text")
_KEYS = ["repeat", "fold", "row"]


def compare_records(a: Record, b: Record, metric: Any = None, own_metric: Any = None) -> dict[str, Any]:
    """By `metric`, or else by a's. `own_metric` is that one's function, where the run was made in this process."""
    _refuse_other_questions(a, b)
    rows = _shared_rows(a, b)
    classes = _classes(a)
    labels = list(classes) or None
    truth = _truth(rows, labels)
    first, second = (_predictions(rows, side, labels, truth) for side in "ab")

    target = Target(a.summary["target"], truth.y, pd.Series(classes).to_numpy() if classes else None, [])
    if metric is None:
        settings = a.settings | ({"metric": own_metric} if own_metric else {})
        scorer, findings = stored_scorer(settings, target, truth.weights is not None)
    else:
        costs = a.settings.get("costs") if metric == "cost" else None
        given = make_settings({"target": "", "metric": metric, "costs": costs})
        scorer, findings = make_scorer(given, target, truth.weights is not None)
    if not np.isfinite([first.score(scorer), second.score(scorer)]).all():
        _refuse(f"{scorer.metric.title} is undefined for the predictions of one; name another metric")
    same_top = a.settings.get("top") and a.settings["top"] == b.settings.get("top") and scorer.name != "precision"
    comparison = {
        **_paired(scorer, first, second),
        "rows": rows["row"].nunique(),
        "at_the_top": _paired(replace(scorer, name="precision"), first, second) if same_top else None,
        "settings": _differences(*(_telling_settings(record) for record in (a, b))),
        "columns": _differences(*(_inputs(record) for record in (a, b))),
        "findings": [asdict(finding) for finding in findings],
    }
    return dict(as_json(comparison))


def _paired(scorer: Scorer, first: Predictions, second: Predictions) -> dict[str, Any]:
    a, b, gain = first.score(scorer), second.score(scorer), second.compare(first, scorer)
    floor = _LUCK_OF_THE_FITS * scorer.loss(a) * scorer.power / first.truth.unit_count
    margin = replace(gain, error=float(np.hypot(_WIDENED * gain.error, floor if gain.error else 0))).margin
    return {
        "metric": scorer.name,
        "title": scorer.metric.title,
        "a": a,
        "b": b,
        "difference": b - a,
        "low": b - a - margin,
        "high": b - a + margin,
        "better": None if abs(gain.size) <= margin else "b" if gain.size > 0 else "a",
    }


def _refuse(cause: str) -> NoReturn:
    raise InputError(f"These runs cannot be compared: {cause}.")


def _refuse_other_questions(a: Record, b: Record) -> None:
    for name, record in (("A", a), ("B", b)):
        if not record.summary["nested"]:
            _refuse(f"{name} has no nested predictions, as it had no outer loop; add nested: true to its settings")
        if record.sampling is None and any(record.settings.get(role) for role in ("group", "time", "weight")):
            _refuse(f"{name} is from a release that did not keep its groups, periods and weights; run it again")
    for key, what in (("target", "predict"), ("task", "have the tasks"), ("classes", "have the classes")):
        if (ours := a.summary[key]) != (theirs := b.summary[key]):
            _refuse(f"they {what} {ours!r} and {theirs!r}")
    if (ours := len(a.summary["outer_choices"])) != (theirs := len(b.summary["outer_choices"])):
        _refuse(f"they have {ours} and {theirs} outer folds; give them the same folds and repeats")


def _shared_rows(a: Record, b: Record) -> pd.DataFrame:
    """The rows that both scored in the same fold, fold after fold. Dropping a column can move a few copies."""

    def scored(record: Record, side: str) -> pd.DataFrame:
        rows = record.predictions.query("part == 'development'").dropna(subset="prediction")
        rows = rows if record.sampling is None else rows.merge(record.sampling, on="row")
        return rows.rename(columns=lambda name: name if name in _KEYS else f"{side} {name}")

    ours, theirs = scored(a, "a"), scored(b, "b")
    rows = ours.merge(theirs, on=_KEYS).sort_values(_KEYS, ignore_index=True)
    have_ids = rows["a id"].notna().any() and rows["b id"].notna().any()
    if not _are_equal(rows, "actual") or (have_ids and not _are_equal(rows, "id")):
        _refuse("their tables have other rows, or the same rows in another order")
    if len(rows) < _LEAST_SHARED * (most := max(len(ours), len(theirs))):
        _refuse(f"only {len(rows):,} of {most:,} rows lie in the same fold in both, {_why_apart(a, b)}")
    if a.summary["question"] != b.summary["question"] and (a.summary["time"] or b.summary["time"]):
        _refuse(f"one asks about {a.summary['question']}, and the other about {b.summary['question']}")
    if ("a weight" in rows) != ("b weight" in rows) or ("a weight" in rows and not _are_equal(rows, "weight")):
        _refuse("they weight the rows differently")
    return rows


def _are_equal(rows: pd.DataFrame, name: str) -> bool:
    ours, theirs = rows[f"a {name}"], rows[f"b {name}"]
    if ours.dtype.kind == theirs.dtype.kind == "f":
        return bool(np.allclose(ours, theirs, rtol=1e-6, atol=0, equal_nan=True))
    return bool(ours.equals(theirs) or ours.astype("str").equals(theirs.astype("str")))


def _why_apart(a: Record, b: Record) -> str:
    if (sizes := [sum(record.summary["rows"].values()) for record in (a, b)])[0] != sizes[1]:
        return f"as they used {sizes[0]:,} and {sizes[1]:,} rows; run both on one table"
    if a.summary["question"] != b.summary["question"]:
        return f"as one asks about {a.summary['question']}, and the other about {b.summary['question']}"
    of_the_split = ("seed", "test_size", "split_column", "fold_column", "cv", "duplicates", "gap", "name", "positive")
    if differing := [name for name in of_the_split if a.settings.get(name) != b.settings.get(name)]:
        return f"as they differ in {' and '.join(differing)}"
    return "as other rows are copies in each; fix the folds with fold_column"


def _classes(record: Record) -> dict[str, Any]:
    """By the name that the predictions' columns give them. Of two, the positive one is last."""
    spelled = [name.removeprefix("probability_") for name in record.predictions if name.startswith("probability_")]
    classes = zip(spelled, record.summary["classes"] or ())
    return dict(sorted(classes, key=lambda named: named[1] == record.summary["positive"]))


def _values(cells: pd.Series, labels: list[str] | None) -> Array:
    if labels is None:
        return np.asarray(cells, dtype=float)
    codes, found = pd.factorize(cells.to_numpy())
    return np.asarray(np.take([labels.index(str(label)) for label in found], codes))


def _truth(rows: pd.DataFrame, labels: list[str] | None) -> Truth:
    """Rows that either run kept together are one unit."""
    own_units = [rows.get(f"{side} unit", rows["row"]).to_numpy() for side in "ab"]
    units = join_units(len(rows), *own_units)
    weights = rows["a weight"].to_numpy() if "a weight" in rows else None
    edges = np.append(0, rows.groupby(_KEYS[:2]).size().cumsum())
    are_independent = units.max() + 1 == len(rows)
    return Truth(
        _values(rows["a actual"], labels), len(labels or ()), weights, edges, None if are_independent else units
    )


def _predictions(rows: pd.DataFrame, side: str, labels: list[str] | None, truth: Truth) -> Predictions:
    answers = _values(rows[f"{side} prediction"], labels)
    if labels is None:
        return Predictions([], answers, answers, truth)
    shares = rows[[f"{side} probability_{label}" for label in labels]].to_numpy(dtype=float)
    return Predictions([], shares if len(labels) > 2 else shares[:, 1], answers, truth)


def _telling_settings(record: Record) -> dict[str, Any]:
    settings = make_settings(record.settings).stored()  # with the defaults that an earlier release did not store
    return {name: value for name, value in settings.items() if name not in OF_THE_WORK}


def _inputs(record: Record) -> dict[str, str]:
    return {name: kind for name, kind in record.summary["columns"].items() if kind in _INPUT_KINDS}


def _differences(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    names = dict.fromkeys([*ours, *theirs])
    return {name: {"a": ours.get(name), "b": theirs.get(name)} for name in names if ours.get(name) != theirs.get(name)}
