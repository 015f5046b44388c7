"""The short summary, from a result's record: for the terminal, a notebook, MLflow and Prefect."""

import re
from collections.abc import Mapping
from typing import Any

from ..assessment.baseline import LAST_VALUE
from ..core.errors import listing
from ..core.findings import is_grave
from ..core.words import VERDICTS, duration, number, printable, settings_text
from ..record.summary import upgraded
from ..scoring.metrics import METRICS

Record = Mapping[str, Any]

_LEADING = {"test_worn": "Warning", "leak": "Left out", "group_found": "Question", "time_found": "Question"}


def _label(finding: Record) -> str:
    return "Warning" if is_grave(finding["code"]) else _LEADING.get(finding["code"], "Note")


def summary_lines(record: Record) -> list[tuple[str, str]]:
    """A label and a sentence for each line, in the order in which a reader needs them."""
    record = upgraded(record)
    findings = [(_label(finding), f"{finding['message']} [{finding['code']}]") for finding in record["findings"]]
    lines, diagnosis = [line for line in findings if line[0] != "Note"], record["diagnosis"]
    if diagnosis:
        lines.append(("Verdict", f"{VERDICTS[diagnosis['verdict']]} [{diagnosis['verdict']}]. {diagnosis['evidence']}"))
    lines.append(("Choice", choice_text(record["selected"])))
    if record["selected"]["family"] == "average":
        lines.append(("Best single", choice_text(record["best_single"])))
    lines += _score_lines(record)
    if kept := record["columns_kept"]:
        agreed = [name for name, folds in kept.items() if folds == len(record["outer_choices"])]
        lines.append(
            (
                "Columns",
                f"every outer fold kept {listing(agreed, 8)}" if agreed else "no column was kept by every outer fold",
            )
        )
    if diagnosis:
        lines += [("Try next", advice["message"]) for advice in diagnosis["advice"][:3]]
        lines += [("Won't help", advice["message"]) for advice in diagnosis["will_not_help"][:2]]
    if held := _held_text(record["model_holds"]):
        lines.append(("Model holds", held))
    if record["champion"]:
        lines.append(("Champion", record["champion"]["reason"]))
    return lines + [line for line in findings if line[0] == "Note"]


def _held_text(held: Record | None) -> str:
    if not held:
        return ""
    parts = [
        held["training_rows"] and f"the values of {held['training_rows']:,} training rows",
        held["levels_of"] and f"the category levels of {listing(held['levels_of'], 4)}",
        held["own_estimator"] and "whatever your own estimator keeps of its training rows",
    ]
    return "; ".join(filter(None, parts))


def choice_text(choice: Record) -> str:
    if "members" in choice:
        shares: dict[str, float] = {}
        for member in choice["members"]:
            shares[member["family"]] = shares.get(member["family"], 0) + member["share"]
        parts = ", ".join(f"{share:.0%} {family}" for family, share in shares.items())
        text = f"an average of {len(choice['members'])} models ({parts})"
    else:
        text = choice["family"] + (f" ({settings_text(choice['params'])})" if choice["params"] else "")
    return text + "".join(f"; {name} {number(choice[name])}" for name in ("threshold", "shift") if name in choice)


def interval_text(score: Record | None) -> str:
    return f"{number(score['estimate'])} ({number(score['low'])} to {number(score['high'])})" if score else "n/a"


def _score_lines(record: Record) -> list[tuple[str, str]]:
    metric, rows = METRICS[record["metric"]], record["rows"]
    direction = "higher" if metric.higher_is_better else "lower"
    lines = [
        ("Metric", f"{metric.title}, {direction} is better, on {record['question']}; 95% intervals"),
        ("Inner best", f"{number(record['inner_best'])}, the optimistic score that a plain search would report"),
    ]
    if record["horizon"]:
        lines.insert(1, ("Horizon", _horizon_text(record["horizon"])))
    if record["nested"]:
        what = _standing_of_the_estimate(record)
        lines.append(("Nested", f"{interval_text(record['nested'])}, {what}, from {rows['development']:,} rows"))
    if test := record["test"]:
        looks = f", look {test['looks']} at them" if test["looks"] > 1 else ""
        refit = "; it belongs to the model before the refit on every row" if record["refit"] == "all" else ""
        lines.append(("Test", f"{interval_text(test)} on {rows['test']:,} held-out rows{looks}{refit}"))
    baselines = [("Baseline", "baseline", record["baseline_is"])]
    if record["horizon"] and not record["beats_baseline"]:
        nested, naive = record["nested"], record["baseline"]["nested"]
        is_behind = nested and (nested["estimate"] < naive) == metric.higher_is_better
        what = f"{record['baseline_is']}, which the model does not {'' if is_behind else 'clearly '}beat"
        baselines = [("Baseline", "baseline", what)]
    if record["baseline_is"] != LAST_VALUE:
        baselines.append(("Last value", "last_value", LAST_VALUE))
    for label, key, what in baselines:
        if scores := [f"{number(value)} {part}" for part, value in record[key].items() if value is not None]:
            lines.append((label, f"{', '.join(scores)}, for {what}"))
    return lines


def _standing_of_the_estimate(record: Record) -> str:
    if any(is_grave(finding["code"]) for finding in record["findings"]):
        return "which may be false (see the warning)"
    nested, test = record["nested"], record["test"]
    if test:
        sign = -1 if METRICS[record["metric"]].higher_is_better else 1
        # The latest rows are what the next ones will be like. Random ones must differ by more than their own interval.
        scores = [test["estimate"]] if record["time"] else [test["low"], test["high"]]
        if min(sign * score for score in scores) > max(sign * nested["low"], sign * nested["high"]):
            return "which the test rows did not bear out"
    return "the honest estimate"


def _horizon_text(horizon: Record) -> str:
    def length(value: float) -> str:
        return duration(value) if horizon["unit"] == "seconds" else f"{number(value, 3)} in {horizon['unit']!r}"

    text = f"up to {length(horizon['folds'])} after the last training row"
    text += f", and up to {length(horizon['test'])} for the test rows" if horizon["test"] else ""
    return f"{length(horizon['lead'])} ahead, by models used for {text}" if horizon["lead"] else text


def labelled(lines: list[tuple[str, str]]) -> str:
    return "\n".join(f"{label:<12}{printable(text)}" for label, text in lines)


def summary_text(record: Record) -> str:
    return labelled(summary_lines(record))


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#|$~&!]|:(?=//)|(?<=www)\.|@)", r"\\\1", printable(text))


def summary_markdown(record: Record) -> str:
    # MLflow folds a description after about three lines, so the verdict comes before even a warning.
    lines = sorted(summary_lines(record), key=lambda line: line[0] != "Verdict")
    return "  \n".join(f"**{label}:** {escape_markdown(text)}" for label, text in lines)
