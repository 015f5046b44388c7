"""Everything that a run dropped, guessed or doubts. docs/findings.md explains each code."""

from dataclasses import dataclass
from typing import Literal, get_args

Grave = Literal["leak_kept", "repeated_identifier", "time_ignored", "late_labels", "copies_across_split"]
# These change what the scores are about, so they also come before them.
Leading = Literal["test_worn", "leak", "group_found", "time_found"]
Caution = Literal[
    "promise_broken",
    "columns_moved",
    "rows_not_new",
    "metric_replaced",
    "drift",
    "rows_unknown",
    "few_units",
    "rare_class",
    "failed_trials",
    "time_limit",
    "skipped",
    "test_rows_lost",
    "rows_left_out",
    "unreadable_cells",
    "unseen_levels",
    "infinite_cells",
]
Note = Literal[
    "task_inferred",
    "positive_inferred",
    "metric_inferred",
    "columns_unused",
    "copies",
    "spellings_merged",
    "file_layout",
    "formulas_guarded",
    "rows_between",
    "search_sampled",
    "family_left_out",
]
Code = Grave | Leading | Caution | Note
CODES: tuple[str, ...] = (*get_args(Grave), *get_args(Leading), *get_args(Caution), *get_args(Note))


@dataclass(frozen=True)
class Finding:
    code: Code
    message: str


def is_grave(code: str) -> bool:
    """Whether the finding means that the scores may be false."""
    return code in get_args(Grave)


def gravest_first(findings: list[Finding]) -> list[Finding]:
    return sorted(dict.fromkeys(findings), key=lambda finding: CODES.index(finding.code))
