"""Notices a broken export, on which no comparison with the champion would be fair."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError, listing
from ..core.words import number
from ..planning.ledger import Ledger
from ..planning.plan import FEW
from .rivals import HARM, Challenger, Champion, is_as_good

_ROWS_KEPT = 0.9  # a table with a smaller share of the champion's rows may be a broken export
_SAME_SCORE = 0.05  # the champion's loss on its own test rows moves less, unless they were rewritten
_OTHER_SCALE = 2.0  # a column's spread changes by less than this factor, and its median by fewer spreads


def refuse_a_damaged_table(
    challenger: Challenger, champion: Champion, ledger: Ledger, own_rows: Array, fair: Array
) -> None:
    """A broken export spoils the test rows too, and there a model that learned the damage beats a sound one.

    `own_rows` are the champion's test rows, and `fair` the test rows that neither model trained on.
    """
    plan, summary = challenger.plan, champion.summary
    rows, rows_before = len(plan.development) + len(plan.test), sum(summary["rows"].values())
    if rows < _ROWS_KEPT * rows_before:
        raise InputError(f"the table has shrunk from {rows_before:,} rows to {rows:,}")
    if summary["test"] and _ROWS_KEPT <= len(own_rows) / summary["rows"]["test"] <= 1 / _ROWS_KEPT:
        _refuse_rewritten_rows(challenger, champion, own_rows)
        _refuse_spoiled_new_rows(challenger, champion, own_rows, fair)
    elif ledger.starts_with_its_last_rows(plan.problem) and len(own_rows) < summary["rows"]["test"]:
        raise InputError("the inputs of the champion's rows have been rewritten")
    else:
        _refuse_other_rows(challenger, champion)


# The checks below use the task's usual metric: it moves with every prediction, and the champion's summary has it.


def _refuse_rewritten_rows(challenger: Challenger, champion: Champion, own_rows: Array) -> None:
    scorer = challenger.plan.problem.scorer.usual
    then = champion.summary["metrics"][scorer.name]["test"]["estimate"]
    now = champion.predictions(challenger.plan, own_rows).score(scorer)
    if now > (1 + _SAME_SCORE) * then:
        change = f"{scorer.metric.title} on its own test rows went from {number(then)} to {number(now)}"
        raise InputError(f"the champion's rows have been rewritten, as its {change}")


def _refuse_spoiled_new_rows(challenger: Challenger, champion: Champion, own_rows: Array, fair: Array) -> None:
    plan, scorer = challenger.plan, challenger.plan.problem.scorer.usual
    promised = champion.summary["metrics"][scorer.name]["test"]
    if not len(new := np.setdiff1d(fair, own_rows)):
        return
    if (theirs := champion.predictions(challenger.plan, new).score(scorer)) <= (1 + HARM) * promised["estimate"]:
        return
    # The new rows are unlike the old. Following them is progress only if it does no harm, or makes them as easy.
    if len(old := np.intersect1d(fair, own_rows)) >= FEW and not plan.problem.timeline:
        gain = challenger.predictions(old).compare(champion.predictions(challenger.plan, old), scorer)
        is_sound = is_as_good(gain, promised["estimate"])
    else:
        is_sound = challenger.predictions(fair).measure(scorer).value <= promised["high"]
    if not is_sound:
        change = f"{scorer.metric.title} is {number(theirs)} on them and {number(promised['estimate'])} on its own"
        raise InputError(f"the new rows are unlike the old, as the champion's {change}")


def _refuse_other_rows(challenger: Challenger, champion: Champion) -> None:
    """For a table in which the champion's test rows are not found."""
    scorer, summary = challenger.plan.problem.scorer.usual, champion.summary
    if moved := _moved_columns(summary["inputs"] or {}, challenger.plan.input_scales):
        raise InputError(f"the champion's test rows are gone, and {listing(moved)} changed scale")
    promised = summary["metrics"][scorer.name]["nested"] or summary["metrics"][scorer.name]["test"]
    ours = challenger.estimate.validated.intervals[scorer.name].estimate
    if promised and ours > (1 + _SAME_SCORE) * promised["estimate"]:
        change = f"{scorer.metric.title} {number(ours)} for {number(promised['estimate'])}"
        raise InputError(f"the champion's test rows are gone, and these rows give {change}")


def _moved_columns(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    def has_moved(old: Mapping[str, float], new: Mapping[str, float]) -> bool:
        narrow, wide = sorted([old["spread"], new["spread"]])
        return narrow > 0 and max(wide, abs(new["median"] - old["median"])) > _OTHER_SCALE * narrow

    return [name for name in before if name in now and has_moved(before[name], now[name])]
