"""Whether a run's model should replace the champion."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..api.result import Result
from ..core.arrays import Array
from ..core.errors import InputError, describe_failure, listing
from ..core.findings import is_grave
from ..core.words import number
from ..fitting.augment import as_positions
from ..planning.ledger import Ledger
from ..planning.plan import FEW
from ..planning.problem import truth_of
from ..scoring.intervals import Gain
from ..splits.schemes import Split
from .predictions import Predictions, predictions_of

_SIGNIFICANT = 0.05
# A refresh may score this much worse, as a share of the champion's loss, as long as ...
_REFRESH_LOSS = 0.03
# ... this many standard errors above its score still lie short of this share, which would be real harm.
_REFRESH_ERRORS, _HARM = 2.0, 0.1
_ROWS_KEPT = 0.9  # a table with a smaller share of the champion's rows may be a broken export
_SAME_SCORE = 0.05  # the champion's loss on its own test rows moves less, unless they were rewritten
_OTHER_SCALE = 2.0  # a column's spread changes by less than this factor, and its median by fewer spreads
# These say where the rows come from, or how the work is run, and nothing about the model.
_IDLE_SETTINGS = (
    "data",
    "query",
    "sheet",
    "header",
    "encoding",
    "decimal",
    "date_order",
    "jobs",
    "dask",
    "schedule",
    "diagnose",
)


@dataclass(frozen=True)
class Champion:
    model: Any  # as trained on its development rows
    ledger: Ledger  # as it stood after its run
    record: Mapping[str, Any]  # its result.json
    settings: Mapping[str, Any]  # as stored


def disqualified(result: Result) -> str | None:
    if grave := [finding.code for finding in result.plan.findings if is_grave(finding.code)]:
        return f"its scores may be false ({', '.join(dict.fromkeys(grave))})"
    if not result.estimate.has_signal:
        return f"this model shows no signal beyond {result.estimate.validated.baseline.title}"
    return None


def challenge(result: Result, champion: Champion) -> tuple[bool, str]:
    """Whether to promote, and why."""
    problem, test = result.plan.problem, result.plan.test
    try:
        if champion.ledger.settings["target"] != problem.settings.target.strip().casefold():
            raise InputError("the champion predicts another target")
        ledger = champion.ledger.knowing(problem)
        fair = test[~ledger.trained_on(problem)[test]]
        if len(fair) < FEW:
            raise InputError(f"only {len(fair)} test row(s) are new to both models")
        ours, theirs = _ours(result, fair), _scored(result, champion, fair)
        _refuse_a_damaged_table(result, champion, ledger, fair)
    except ValueError as error:
        return False, f"there is no fair comparison ({str(error).rstrip('.')}); fitgraph promote overrides that"

    scorer, gain = problem.scorer, ours.compare(theirs, problem.scorer)
    our_score, their_score = (side.score(scorer) for side in (ours, theirs))
    evidence = (
        f"{scorer.metric.title} {number(our_score)} against {number(their_score)} "
        f"on {len(fair):,} rows that neither trained on, p = {gain.p_value:.2g}"
    )
    is_worn = any(finding.code == "test_worn" for finding in result.history)
    if gain.p_value < _SIGNIFICANT and not is_worn:
        return True, f"this model is significantly better ({evidence})"
    if _is_refresh(result, champion):
        if _is_as_good(gain, scorer.loss(their_score) * scorer.power):
            return True, f"the same settings on newer rows do about as well or better ({evidence})"
        return False, f"these rows do not show that the same settings on newer rows do about as well ({evidence})"
    if gain.p_value < _SIGNIFICANT:
        return False, f"a win on worn test rows may be luck ({evidence})"
    leaks = [name for name in champion.model.schema_.names if problem.data.kinds.get(name) == "leak"]
    hint = f"; but the champion uses the leak {listing(leaks)}, so consider fitgraph promote" if leaks else ""
    return False, f"this model is not significantly better ({evidence}){hint}"


def _is_refresh(result: Result, champion: Champion) -> bool:
    """The same settings and inputs, on rows that have grown or moved on in time.

    More rows seldom win a test outright, although they nearly always help.
    """
    plan, times = result.plan, result.plan.data.times
    ours, theirs = (
        {name: value for name, value in settings.items() if name not in _IDLE_SETTINGS}
        for settings in (plan.settings.stored(), champion.settings)
    )
    if ours != theirs or set(champion.model.schema_.names) - set(plan.data.schema.names):
        return False
    if times is not None and (until := champion.ledger.trained_until) is not None:
        return bool(times[plan.development].max() > until)
    return bool(len(plan.development) > champion.record["rows"]["development"])


def _is_as_good(gain: Gain, loss: float) -> bool:
    # "Not significantly worse" would not do: one wild prediction inflates its own standard error.
    return -gain.size <= _REFRESH_LOSS * loss and -gain.size + _REFRESH_ERRORS * gain.error <= _HARM * loss


def _refuse_a_damaged_table(result: Result, champion: Champion, ledger: Ledger, fair: Array) -> None:
    """A broken export spoils the test rows too, and there a model that learned the damage beats a sound one."""
    plan, record = result.plan, champion.record
    rows, rows_before = len(plan.development) + len(plan.test), sum(record["rows"].values())
    if rows < _ROWS_KEPT * rows_before:
        raise InputError(f"the table has shrunk from {rows_before:,} rows to {rows:,}")
    own_rows = np.flatnonzero(ledger.tested_on(plan.problem))
    if record["test"] and _ROWS_KEPT <= len(own_rows) / record["rows"]["test"] <= 1 / _ROWS_KEPT:
        _refuse_rewritten_rows(result, champion, own_rows)
        _refuse_spoiled_new_rows(result, champion, own_rows, fair)
    elif ledger.starts_with_its_last_rows(plan.problem) and len(own_rows) < record["rows"]["test"]:
        raise InputError("the inputs of the champion's rows have been rewritten")
    else:
        _refuse_other_rows(result, champion)


# The checks below use the task's usual metric: it moves with every prediction, and the champion's record has it.


def _refuse_rewritten_rows(result: Result, champion: Champion, own_rows: Array) -> None:
    scorer = result.plan.problem.scorer.usual
    then = champion.record["metrics"][scorer.name]["test"]["estimate"]
    now = _scored(result, champion, own_rows).score(scorer)
    if now > (1 + _SAME_SCORE) * then:
        change = f"{scorer.metric.title} on its own test rows went from {number(then)} to {number(now)}"
        raise InputError(f"the champion's rows have been rewritten, as its {change}")


def _refuse_spoiled_new_rows(result: Result, champion: Champion, own_rows: Array, fair: Array) -> None:
    plan, scorer = result.plan, result.plan.problem.scorer.usual
    promised = champion.record["metrics"][scorer.name]["test"]
    if not len(new := np.setdiff1d(fair, own_rows)):
        return
    if (theirs := _scored(result, champion, new).score(scorer)) <= (1 + _HARM) * promised["estimate"]:
        return
    # The new rows are unlike the old. Following them is progress only if it does no harm, or makes them as easy.
    if len(old := np.intersect1d(fair, own_rows)) >= FEW and not plan.problem.timeline:
        gain = _ours(result, old).compare(_scored(result, champion, old), scorer)
        is_sound = _is_as_good(gain, promised["estimate"])
    else:
        is_sound = _ours(result, fair).measure(scorer).value <= promised["high"]
    if not is_sound:
        change = f"{scorer.metric.title} is {number(theirs)} on them and {number(promised['estimate'])} on its own"
        raise InputError(f"the new rows are unlike the old, as the champion's {change}")


def _refuse_other_rows(result: Result, champion: Champion) -> None:
    """For a table in which the champion's test rows are not found."""
    scorer, record = result.plan.problem.scorer.usual, champion.record
    if moved := _moved_columns(record["inputs"] or {}, result.plan.input_scales):
        raise InputError(f"the champion's test rows are gone, and {listing(moved)} changed scale")
    promised = record["metrics"][scorer.name]["nested"] or record["metrics"][scorer.name]["test"]
    ours = result.estimate.validated.intervals[scorer.name].estimate
    if promised and ours > (1 + _SAME_SCORE) * promised["estimate"]:
        change = f"{scorer.metric.title} {number(ours)} for {number(promised['estimate'])}"
        raise InputError(f"the champion's test rows are gone, and these rows give {change}")


def _moved_columns(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    def has_moved(old: Mapping[str, float], new: Mapping[str, float]) -> bool:
        narrow, wide = sorted([old["spread"], new["spread"]])
        return narrow > 0 and max(wide, abs(new["median"] - old["median"])) > _OTHER_SCALE * narrow

    return [name for name in before if name in now and has_moved(before[name], now[name])]


def _ours(result: Result, rows: Array) -> Predictions:
    return predictions_of(result.plan.problem, result.models.tested, Split(result.plan.development, rows))


def _scored(result: Result, champion: Champion, rows: Array) -> Predictions:
    split, truth = Split(result.plan.development, rows), truth_of(result.plan.problem, [rows])
    return Predictions([split], *_predictions(result, champion.model, rows), truth)


def _predictions(result: Result, model: Any, rows: Array) -> tuple[Array, Array]:
    """Another run's predictions and answers, in this run's order of classes."""
    data, frame = result.plan.data, result.plan.problem.frame
    assert frame is not None
    try:
        table, labels = model.predict_table(frame.iloc[data.positions[rows]]), data.target.labels
    except ValueError:
        raise
    except Exception as error:  # the user's own estimator may not work under today's libraries
        raise InputError(f"the champion cannot predict here: {describe_failure(error)}") from None
    if (labels is None) == hasattr(model, "classes_"):
        raise InputError("the champion was fitted for another task")
    answers = as_positions(table.pop("prediction").to_numpy(), labels)
    if labels is None:
        return answers, answers
    shares = np.zeros((len(rows), len(labels)))
    shares[:, as_positions(model.classes_, labels)] = table.to_numpy()
    return shares if len(labels) > 2 else shares[:, 1], answers
