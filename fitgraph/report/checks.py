"""Sentences on what follows a run: its model's score on new rows, and its comparison with another."""

from typing import Any

from ..core.errors import counted, listing
from ..core.words import interval_text, number, percent, share_text
from .in_use import Entry, at_the_cut_off


def champion_check_text(check: Entry) -> str:
    return (
        f"On {check['rows']:,} new rows, the champion's {check['title']} was {interval_text(check)}. {_standing(check)}"
    )


def _standing(evaluation: Entry) -> str:
    if not evaluation["promised"]:
        return "Its run made no estimate to compare that with."
    promised, limit = number(evaluation["promised"]["estimate"]), number(evaluation["limit"])
    outcome = "so the promise is kept" if evaluation["as_promised"] else "and this is worse"
    return f"Its run promised {promised}. Chance could explain a score as poor as {limit}, {outcome}."


def evaluation_lines(evaluation: Entry) -> list[tuple[str, str]]:
    label = {True: "As promised", False: "Broken", None: "Promise"}[evaluation["as_promised"]]
    rows = counted(evaluation["rows"], "row")
    score = f"{evaluation['title']} {interval_text(evaluation)} on {rows}; 95% intervals in brackets"
    lines = [("New rows", score), (label, _standing(evaluation))]
    if held := evaluation["coverage"]:
        lines.append(("Ranges", f"The {held['level']:.0%} ranges held {share_text(held)} of these rows."))
    if at := evaluation["decisions"]:
        lines.append(("Decisions", f"It flags {percent(at['flagged']['estimate'])} of these rows{at_the_cut_off(at)}."))
    return lines + _notes(evaluation, but="promise_broken")


def _notes(entry: Entry, but: str = "") -> list[tuple[str, str]]:
    return [
        ("Moved" if finding["code"] == "columns_moved" else "Note", f"{finding['message']} [{finding['code']}]")
        for finding in entry["findings"]
        if finding["code"] != but
    ]


def _answer(paired: Entry) -> str:
    if paired["better"]:
        return f"{paired['better'].upper()} is better."
    return "They score exactly alike." if paired["low"] == paired["high"] else "These rows cannot tell which is better."


def _both_scores(paired: Entry) -> str:
    return f"{paired['title']} is {number(paired['a'])} for A and {number(paired['b'])} for B"


def comparison_lines(comparison: Entry) -> list[tuple[str, str]]:
    lines = [
        ("Answer", _answer(comparison)),
        ("Nested", f"{_both_scores(comparison)}, on the same {comparison['rows']:,} rows."),
        ("B minus A", f"{interval_text({**comparison, 'estimate': comparison['difference']}, 3)}, a 95% interval"),
    ]
    if top := comparison["at_the_top"]:
        lines.append(("Decisions", f"Among the rows that are flagged, {_both_scores(top)}. {_answer(top)}"))

    def shown(value: Any) -> str:
        return "not set" if value in (None, []) else listing(value, 12) if isinstance(value, list) else str(value)[:200]

    lines += [
        ("Setting", f"{name} is {shown(both['a'])} in A and {shown(both['b'])} in B")
        for name, both in comparison["settings"].items()
    ]
    columns = comparison["columns"]
    for side, other in ("ab", "ba"):
        if only := [name for name, both in columns.items() if both[other] is None]:
            lines.append(("Columns", f"Only {side.upper()} uses {listing(only, 12)}."))
    lines += [
        ("Columns", f"{name!r} is read as {both['a']} in A and as {both['b']} in B.")
        for name, both in columns.items()
        if all(both.values())
    ]
    return lines + _notes(comparison)
