"""Gives a problem the strictest of the found roles that it can take, and says which question it then answers."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import product

from ..core.errors import InputError, listing
from ..core.findings import Finding
from ..model.frames import match_columns
from ..tables.dataset import Source
from ..tables.roles import Found
from .problem import Problem, Terms, hold_out
from .survey import survey

_LEDGER = "The ledger keeps the sides that this name began with; draw new ones with --renew-test"


def with_found_roles(
    source: Source, named: Problem, terms: Terms | None, check: Callable[[Problem], object]
) -> Problem:
    """`named` has only the user's roles. `check` raises an InputError for a problem that cannot be split."""
    surveyed = survey(source, named.data, hold_out(named).train, named.stratifier.units)
    wanted = Found(time=surveyed.time, left_out=surveyed.left_out)
    if subjects := surveyed.subjects:
        wanted = replace(wanted, group=subjects.key, subjects=subjects.columns)
    if terms:
        applied = _from_terms(source, terms, wanted)
        problem, obstacle = _problem(source, named, applied), _LEDGER
    else:
        applied, problem, obstacle = _strictest(source, named, wanted, check)
    if _misses_subjects(wanted, applied):
        problem = replace(problem, divides_subjects=True)
    problem.findings = [
        *named.findings,
        *surveyed.findings,
        *_questions(applied, source),
        *_unmet(wanted, applied, source, obstacle),
    ]
    return problem


def _problem(source: Source, named: Problem, found: Found) -> Problem:
    return named if found == Found() else replace(named, data=source.dataset(found))


def _strictest(
    source: Source, named: Problem, wanted: Found, check: Callable[[Problem], object]
) -> tuple[Found, Problem, str]:
    """The roles that work, the problem with them, and what stood in the way of the others."""
    settings, obstacle, times = source.settings, "", list(dict.fromkeys([wanted.time, None]))
    if wanted.time and (settings.redraws_folds or settings.fold_column):
        obstacle, times = "Your validation settings rule that out; drop them", [None]
    groupings = [wanted, replace(wanted, group=None, subjects=())] if wanted.group or wanted.subjects else [wanted]
    *options, plain = (replace(found, time=time) for found, time in product(groupings, times))
    for found in options:
        try:
            check(problem := _problem(source, named, found))
        except InputError as error:
            obstacle = obstacle or _as_an_obstacle(error)
        else:
            return found, problem, obstacle
    return plain, _problem(source, named, plain), obstacle


def _as_an_obstacle(error: InputError) -> str:
    """Its cause and its first remedy, which another will follow."""
    cause, _, remedies = str(error).rstrip(".").partition("; ")
    return f"{cause}; {remedies.partition(', or ')[0]}" if remedies else f"{cause}. Lower folds or gap"


def _from_terms(source: Source, terms: Terms, wanted: Found) -> Found:
    """The ledger's roles, wherever the user names none. If the table lacks one, the ledger will refuse it."""
    settings = source.settings
    columns = match_columns(filter(None, [terms.group, terms.time, *terms.subjects]), source.table.frame.columns)
    group = columns.get(terms.group or "") if settings.group is None else None
    time = columns.get(terms.time or "") if settings.time is None else None
    subjects: tuple[str, ...] = ()
    if settings.group is None and terms.subjects:
        subjects = wanted.subjects
        with suppress(KeyError):
            subjects = tuple(columns[name] for name in terms.subjects)
    return Found(group, subjects, time, wanted.left_out)


def _sharing(found: Found, source: Source) -> str:
    columns = listing([found.group] if found.group else found.subjects, 4)
    if found.subjects and source.is_identifier(found.subjects[0]):
        return f"Rows whose {columns} starts alike belong to one subject"
    return f"Rows with the same {columns} belong to one subject"


def _questions(found: Found, source: Source) -> list[Finding]:
    findings = []
    if found.group or found.subjects:
        message = (
            f"{_sharing(found, source)} and stay together, so the scores are for new subjects. "
            "For more rows of the same ones, set group: false."
        )
        findings.append(Finding("group_found", message))
    if found.time:
        message = (
            f"The rows change with {found.time!r}, so validation runs forward in time and the scores are for later "
            "dates. For more rows from the same period, set time: false."
        )
        findings.append(Finding("time_found", message))
    return findings


def _misses_subjects(wanted: Found, applied: Found) -> bool:
    return bool(wanted.group or wanted.subjects) and not (applied.group or applied.subjects or applied.time)


def _unmet(wanted: Found, applied: Found, source: Source, obstacle: str) -> list[Finding]:
    findings = []
    if _misses_subjects(wanted, applied):
        message = (
            f"{_sharing(wanted, source)}, and are not kept together, which flatters the scores for new subjects. "
            f"{obstacle}, or set group: false to ask about more rows of the same ones."
        )
        findings.append(Finding("repeated_identifier", message))
    if wanted.time and not applied.time:
        message = (
            f"The rows change with {wanted.time!r}, and validation does not run forward, which flatters the scores "
            f"for later dates. {obstacle}, or set time: false to ask about more rows from the same period."
        )
        findings.append(Finding("time_ignored", message))
    return findings
