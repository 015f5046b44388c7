"""Sentences on the model in use: how close it comes, and its decisions, ranges, weak spots and drivers."""

from collections.abc import Iterator, Mapping
from itertools import groupby, takewhile
from operator import itemgetter
from typing import Any

from ..assessment.baseline import BEST_CONSTANT
from ..core.errors import counted
from ..core.words import interval_text, number, percent, share_text
from ..scoring.metrics import METRICS
lazy from ..assessment.slices import MOST_SLICES_IN_ORDER

Entry = Mapping[str, Any]

_WEAK_SPOTS_LISTED, _DRIVERS_LISTED = 3, 4
_POOR_RECALL = 0.5
_WORSE_OF_LATE = 1.3
_LEADING_DRIVER = 0.1  # of the first one's importance


def closeness_text(summary: Entry) -> str:
    """How good the model is, for a reader who knows no metric."""
    if not (typical := summary["typical"]):
        return ""
    target = summary["target"]
    doubt = "" if summary["beats_baseline"] else " The model is not clearly better than that."
    if not summary["classes"]:
        blind = "one value for every row" if summary["baseline_is"] == BEST_CONSTANT else summary["baseline_is"]
        ours, theirs = (number(typical[side], 3) for side in ("model", "baseline"))
        if summary["metric"] == "mape":
            part = "nested" if summary["nested"] else "test"
            ours += f", or {percent(summary[part]['estimate'])},"
            theirs += f", or {percent(summary['baseline'][part])}"
        return (
            f"Predictions of {target} are off by {ours} on average. "
            f"Guessing {blind} would be off by {theirs}.{doubt}{_of_late(summary)}"
        )
    at = summary["decisions"] and (summary["decisions"]["nested"] or summary["decisions"]["test"])
    if at and at["flagged"]["estimate"] and at["lift"] and at["lift"]["estimate"]:
        precision, recall = at["precision"]["estimate"], at["recall"]["estimate"]
        return (
            f"The model flags {percent(at['flagged']['estimate'])} of the rows. "
            f"Of those, {percent(precision)} have {target} = {_positive(summary)}, against "
            f"{percent(precision / at['lift']['estimate'])} of all rows.{doubt} "
            f"It finds {percent(recall)} of all that do."
        )
    return (
        f"The model names the right {target} for {percent(typical['model'])} of the rows. "
        f"Always guessing the commonest would be right for {percent(typical['baseline'])}.{doubt}"
    )


def _of_late(summary: Entry) -> str:
    """The latest rows are what the next ones will be like."""
    errors = summary["metrics"]["mae"]
    if not (summary["time"] and errors["nested"] and errors["test"]):
        return ""
    if (latest := errors["test"]["estimate"]) <= _WORSE_OF_LATE * errors["nested"]["estimate"]:
        return ""
    return f" On the latest rows, though, the model was off by {number(latest, 3)}."


def _positive(summary: Entry) -> str:
    return repr(label) if isinstance(label := summary["positive"], str) else number(label, 15)


def lines_on_use(summary: Entry) -> list[tuple[str, str]]:
    lines = [("Decisions", decisions_text(summary)), ("Ranges", ranges_text(summary))]
    lines += [("Weakest", text) for text in weak_spots(summary)[: 1 if _has_named_slices(summary) else None]]
    lines += [("Slice", text) for text in _named_slices(summary)]
    return [line for line in (*lines, ("Drivers", drivers_text(summary))) if line[1]]


def _has_named_slices(summary: Entry) -> bool:
    return bool(summary["slices"] and summary["slices"]["named"])


def decisions_text(summary: Entry) -> str:
    decisions = summary["decisions"]
    if not (at := decisions and (decisions["nested"] or decisions["test"])):
        return ""
    text = (
        f"Above a probability of {number(decisions['threshold'], 3)}, it flags {percent(at['flagged']['estimate'])} "
        f"of the rows as {_positive(summary)}"
    )
    text += at_the_cut_off(at)
    is_unchosen = "threshold" not in summary["selected"] and at["recall"]["estimate"] < _POOR_RECALL
    return text + (". To find more of them, set top or threshold." if is_unchosen else ".")


def at_the_cut_off(at: Entry) -> str:
    if not at["flagged"]["estimate"]:
        return ""
    lift = f" and lift {interval_text(at['lift'], 3)}" if at["lift"] else ""
    return f", with precision {share_text(at['precision'])}, recall {share_text(at['recall'])}{lift}"


def ranges_text(summary: Entry) -> str:
    if not (ranges := summary["ranges"]):
        return ""
    text = f"A {ranges['level']:.0%} range is typically {number(ranges['width'], 3)} wide."
    if not (held := ranges["test"]):
        return text
    text += f" These ranges held {share_text(held)} of the test rows"
    if held["high"] >= ranges["level"]:
        return f"{text}."
    text += ", which is too few."
    if summary["refit"] == "all":
        text += " Those that ship have learned from these rows too, but may still be too narrow."
    return text


def weak_spots(summary: Entry, pause: str = ", ") -> list[str]:
    """The slices that stand out, the weakest first. `pause` stands between each one and its trouble."""
    if not (found := summary["slices"]):
        return []
    metric = METRICS[found["metric"]]
    weak = [one for one in found["slices"] if one["stands_out"]]
    weak.sort(key=lambda one: (one["stands_out"] != "error", -metric.loss(one["error"]["estimate"])))

    def sentence(one: Entry) -> str:
        where = f"Where {one['column']} is {one['label']} ({one['rows']:,} rows){pause}"
        if one["stands_out"] == "error":
            overall = number(found["overall"], 3)
            return f"{where}{metric.title} is {interval_text(one['error'], 3)}, against {overall} overall."
        bias, what = one["bias"]["estimate"], "probabilities" if summary["classes"] else "predictions"
        return f"{where}the {what} are too {'high' if bias > 0 else 'low'} by {number(abs(bias), 3)} on average."

    return list(map(sentence, weak[:_WEAK_SPOTS_LISTED]))


def _named_slices(summary: Entry) -> Iterator[str]:
    """Of a column with many, only the first few, which are its weakest."""
    found = summary["slices"]
    for column, group in groupby(found["slices"] if _has_named_slices(summary) else [], itemgetter("column")):
        slices = list(group)
        if len(slices) > MOST_SLICES_IN_ORDER:
            luck = "" if any(one["stands_out"] for one in slices) else ", though none stands out beyond chance"
            yield f"{column} has {len(slices)} slices, all in the report. These are its weakest{luck}:"
            slices = slices[:_WEAK_SPOTS_LISTED]
        for one in slices:
            text = f"{column} {one['label']} ({counted(one['rows'], 'row')}): "
            text += f"{METRICS[found['metric']].title} {interval_text(one['error'], 3)}"
            if one["flagged"]:
                yield f"{text}; {percent(one['flagged']['estimate'])} flagged, {percent(one['actual'])} positive"
            else:
                yield text + (f"; bias {interval_text(one['bias'], 3)}" if one["bias"] else "")


def drivers_text(summary: Entry) -> str:
    diagnosis = summary["diagnosis"] or {}
    margins = diagnosis.get("importance_margin") or {}
    importance = diagnosis.get("importance") or {}
    least = _LEADING_DRIVER * max(importance.values(), default=0)
    # Not past a doubtful column, or those named would not be the leading ones.
    clear = list(takewhile(lambda name: importance[name] > max(margins[name] / 2, least), margins))
    if not clear or not summary["beats_baseline"]:
        return ""
    *others, last = clear[:_DRIVERS_LISTED]
    return f"The predictions rest most on {', '.join(others)}{' and ' * bool(others)}{last}."
