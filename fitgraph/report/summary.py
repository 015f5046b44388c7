"""The short summary, from what result.json holds: for the terminal, a notebook, MLflow and Prefect."""

import re
from collections.abc import Mapping
from typing import Any

from ..assessment.baseline import LAST_VALUE
from ..core.errors import listing
from ..core.findings import is_grave
from ..core.words import AVERAGE, VERDICTS, duration, interval_text, number, printable, settings_text
from ..model.decision import RULE_PARTS
from ..record.summary import upgraded
from ..scoring.metrics import Scale
from .checks import champion_check_text
from .in_use import closeness_text, lines_on_use

Entry = Mapping[str, Any]  # what result.json holds, or a part of it

_DESCRIPTION_LENGTH = 3000  # MLflow takes 5,000 characters, and a version's standing comes first
_RULE_WORDS = {"threshold": "threshold", "shift": "predictions shifted by", "factor": "predictions multiplied by"}
_LEADING = {"test_worn": "Warning", "leak": "Left out", "group_found": "Question", "time_found": "Question"}


def _label(finding: Entry) -> str:
    return "Warning" if is_grave(finding["code"]) else _LEADING.get(finding["code"], "Note")


def summary_lines(summary: Entry) -> list[tuple[str, str]]:
    """A label and a sentence for each line, in the order in which a reader needs them."""
    summary = upgraded(summary)
    findings = [(_label(finding), f"{finding['message']} [{finding['code']}]") for finding in summary["findings"]]
    lines, diagnosis = [line for line in findings if line[0] != "Note"], summary["diagnosis"]
    if closeness := closeness_text(summary):
        lines.append(("In short", closeness))
    lines += [*_score_lines(summary), *lines_on_use(summary), ("Choice", choice_text(summary["selected"]))]
    if summary["selected"]["family"] == AVERAGE:
        lines.append(("Best single", _best_single_text(summary)))
    if diagnosis:
        lines.append(("Verdict", f"{VERDICTS[diagnosis['verdict']]}. {diagnosis['evidence']} [{diagnosis['verdict']}]"))
    if (kept := summary["columns_kept"]) and summary["selected"]["family"] != AVERAGE:  # whose members differ in them
        agreed = [name for name, folds in kept.items() if folds == len(summary["outer_choices"])]
        lines.append(
            (
                "Columns",
                f"every outer fold kept {listing(agreed, 8)}" if agreed else "no column was kept by every outer fold",
            )
        )
    if diagnosis:
        lines += [("Try next", advice["message"]) for advice in diagnosis["advice"][:3]]
        lines += [("Won't help", advice["message"]) for advice in diagnosis["will_not_help"][:2]]
    if held := _held_text(summary["model_holds"]):
        lines.append(("Model holds", held))
    if check := summary["champion_check"]:
        moved = f" These columns have moved: {listing(check['moved'])}." if check["moved"] else ""
        lines.append(("Warning" if check["as_promised"] is False else "Checked", champion_check_text(check) + moved))
    if summary["champion"]:
        lines.append(("Champion", summary["champion"]["reason"]))
    return lines + [line for line in findings if line[0] == "Note"]


def _best_single_text(summary: Entry) -> str:
    """With what it would cost to use its family alone. The report and result.json have its settings."""
    family, title = summary["best_single"]["family"], summary["metric_scale"]["title"]
    alone = next((standing for standing in summary["leaderboard"] if standing["family"] == family), None)
    if not alone:
        return choice_text(summary["best_single"])
    return f"{family}, whose nested {title} is {number(alone['nested'])}" + (
        ", which is about as good" if alone["tie"] else ""
    )


def _held_text(held: Entry | None) -> str:
    if not held:
        return ""
    parts = [
        held["training_rows"] and f"the values of {held['training_rows']:,} training rows",
        held["levels_of"] and f"the category levels of {listing(held['levels_of'], 4)}",
        held["own_estimator"] and "whatever your own estimator keeps of its training rows",
    ]
    return "; ".join(filter(None, parts))


def choice_name(choice: Entry) -> str:
    families = dict.fromkeys(member["family"] for member in choice.get("members", []))
    return f"average of {', '.join(families)}" if families else str(choice["family"])


def choice_text(choice: Entry) -> str:
    if "members" in choice:
        shares: dict[str, float] = {}
        for member in choice["members"]:
            shares[member["family"]] = shares.get(member["family"], 0) + member["share"]
        parts = ", ".join(f"{share:.0%} {family}" for family, share in sorted(shares.items(), key=lambda one: -one[1]))
        models = f"models ({parts})" if len(shares) > 1 else f"{next(iter(shares))} models"
        text = f"an average of {len(choice['members'])} {models}"
    else:
        text = choice["family"] + (f" ({settings_text(choice['params'])})" if choice["params"] else "")
    return text + "".join(f"; {_RULE_WORDS[name]} {number(choice[name])}" for name in RULE_PARTS if name in choice)


def _score_lines(summary: Entry) -> list[tuple[str, str]]:
    metric, rows = Scale(**summary["metric_scale"]), summary["rows"]
    direction = "higher" if metric.higher_is_better else "lower"
    lines = [
        ("Metric", f"{metric.title}, {direction} is better, {question_text(summary)}; 95% intervals in brackets"),
    ]
    if summary["horizon"]:
        lines.append(("Horizon", horizon_text(summary["horizon"])))
    if summary["nested"]:
        what = standing_of_the_estimate(summary)
        scored = summary["nested_rows"] or rows["development"]
        lines.append(("Nested", f"{interval_text(summary['nested'])}, {what}, from {scored:,} rows"))
    if test := summary["test"]:
        looks = f", used {'twice' if test['looks'] == 2 else f'{test["looks"]} times'} so far" * (test["looks"] > 1)
        refit = "; it belongs to the model before the refit on every row" if summary["refit"] == "all" else ""
        lines.append(("Test", f"{interval_text(test)} on {rows['test']:,} test rows{looks}{refit}"))
    elif rows["test"]:
        lines.append(("Test", f"{rows['test']:,} rows stay reserved, and were not scored"))
    baselines = [("Baseline", "baseline", summary["baseline_is"])]
    if summary["horizon"] and not summary["beats_baseline"]:
        nested, naive = summary["nested"], summary["baseline"]["nested"]
        is_behind = nested and (nested["estimate"] < naive) == metric.higher_is_better
        what = f"{summary['baseline_is']}, which the model does not {'' if is_behind else 'clearly '}beat"
        baselines = [("Baseline", "baseline", what)]
    if summary["baseline_is"] != LAST_VALUE:
        baselines.append(("Last value", "last_value", LAST_VALUE))
    for label, key, what in baselines:
        if scores := [f"{number(value)} {part}" for part, value in summary[key].items() if value is not None]:
            lines.append((label, f"{', '.join(scores)}, for {what}"))
    return [
        *lines,
        ("Inner best", f"{number(summary['inner_best'])}, the optimistic score that a plain search would report"),
    ]


def question_text(summary: Entry) -> str:
    """What the scores are for."""
    if not (horizon := summary["horizon"]):
        return f"on {summary['question']}"
    ahead = f"at least {_length(horizon['lead'], horizon)} ahead" if horizon["lead"] else "later rows"
    unseen = summary["question"].partition(" from unseen ")[2]
    return f"forecasting {ahead}" + (f", for unseen {unseen}" if unseen else "")


def standing_of_the_estimate(summary: Entry) -> str:
    if any(is_grave(finding["code"]) for finding in summary["findings"]):
        return "which may be false (see the warning)"
    nested, test = summary["nested"], summary["test"]
    if test:
        sign = -1 if summary["metric_scale"]["higher_is_better"] else 1
        # The latest rows are what the next ones will be like. Random ones must differ by more than their own interval.
        scores = [test["estimate"]] if summary["time"] else [test["low"], test["high"]]
        if min(sign * score for score in scores) > max(sign * nested["low"], sign * nested["high"]):
            return "which the test rows did not bear out"
    return "the honest estimate"


def _length(value: float, horizon: Entry) -> str:
    return duration(value) if horizon["unit"] == "seconds" else f"{number(value, 3)} in {horizon['unit']!r}"


def horizon_text(horizon: Entry) -> str:
    text = f"Each model was scored for up to {_length(horizon['folds'], horizon)} after its last training row"
    return text + (f", and up to {_length(horizon['test'], horizon)} on the test rows." if horizon["test"] else ".")


def labelled(lines: list[tuple[str, str]]) -> str:
    return "\n".join(f"{label:<12}{printable(text)}" for label, text in lines)


def summary_text(summary: Entry) -> str:
    return labelled(summary_lines(summary))


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#|$~&!]|:(?=//)|(?<=www)\.|@)", r"\\\1", printable(text))


def summary_markdown(summary: Entry) -> str:
    # MLflow folds a description after about three lines. The nested line itself points to any warning.
    first = {"Nested": 0, "Verdict": 1, "Warning": 2}
    return lines_markdown(sorted(summary_lines(summary), key=lambda line: first.get(line[0], len(first))))


def model_markdown(summary: Entry) -> str:
    """What a logged or registered model is, and how good."""
    lines = [line for line in _score_lines(summary) if line[0] in ("Metric", "Nested", "Test")]
    lines.append(("Model", choice_text(summary["selected"])))
    lines += [(f"{one['share']:.0%}", choice_text(one)) for one in summary["selected"].get("members", [])]
    return lines_markdown(lines)[:_DESCRIPTION_LENGTH]


def lines_markdown(lines: list[tuple[str, str]]) -> str:
    return "  \n".join(f"**{label}:** {escape_markdown(text)}" for label, text in lines)
