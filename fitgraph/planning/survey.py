"""Looks a table over for what the user did not name: leaks, subjects and an order in time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import listing
from ..core.findings import Finding
from ..splits.units import join_units
from ..tables.dataset import Dataset, Source
from . import clocks as in_time
from .clocks import Clock, possible_clocks
from .leaks import find_leaks
from .likeness import Subjects
from .oversampling import refuse_oversampling
from .reference_numbers import find_reference_numbers
from .subjects import possible_subjects, share_their_errors

# Stores or the like that each have this many dates, and fill half of one calendar, are there to be forecast.
_SERIES_DATES = 20


@dataclass(frozen=True)
class Survey:
    left_out: dict[str, str]  # column to its kind: leak or identifier
    subjects: Subjects | None
    time: str | None
    findings: list[Finding]  # about the columns left out


def survey(source: Source, data: Dataset, development: Array, units: Array) -> Survey:
    """`data` has only the roles that the user named, and `units` holds each row's group or set of copies."""
    settings, roles = source.settings, source.roles
    if settings.duplicates != "independent":
        refuse_oversampling(data, development)
    clocks = possible_clocks(source, data)
    candidates = [] if settings.group else possible_subjects(source, data, development)
    candidates = [one for one in candidates if one.key or not any(_goes_by_date(one, clock) for clock in clocks)]

    spared = {*roles.kinds, *roles.known, *(clock.name for clock in clocks)}
    references = find_reference_numbers(data, development, spared)
    references = references if len(references) < len(data.schema.columns) else []
    # What stays the same within a subject tells its target only to those who have seen the subject.
    units = join_units(len(data), units, candidates[0].labels) if candidates else units
    leaks = find_leaks(data, development, units, clocks, references, roles.known)
    left_out, findings = _leave_out(data, leaks, references)

    subjects = None
    if settings.group is None and not settings.time:
        candidates = [one for one in candidates if left_out.keys().isdisjoint(one.columns)]
        subjects = next((one for one in candidates if share_their_errors(data, one, development, left_out)), None)
    if settings.time is not None or not (clocks := [clock for clock in clocks if clock.name not in left_out]):
        return Survey(left_out, subjects, None, findings)
    if subjects and (calendar := next((clock for clock in clocks if _is_panel(data, subjects, clock)), None)):
        return Survey(left_out, None, calendar.name, findings)
    groups, unused = (subjects.labels, {*left_out, subjects.key or ""}) if subjects else (data.groups, set(left_out))
    # Days since each subject's first visit are no calendar.
    clocks = [clock for clock in clocks if groups is None or not clock.restarts]
    shares = {clock.name: in_time.shared_error(data, clock, development, groups, unused) for clock in clocks}
    time = max(filter(shares.get, shares), key=shares.__getitem__, default=None)
    return Survey(left_out, subjects, time, findings)


def _leave_out(data: Dataset, leaks: list[list[str]], references: list[str]) -> tuple[dict[str, str], list[Finding]]:
    left_out, findings = dict.fromkeys(references, "identifier"), []
    if references:
        reason = "being reference numbers that only name a row, or tell when it was entered"
        message = f"Not used, {reason}: {listing(references)}."
        findings.append(Finding("columns_unused", message))
    leaking = [name for names in leaks for name in names]
    if len(leaking) + len(references) == len(data.schema.columns):
        # With nothing else to predict from, a quantity's relation to these columns is what the user is after.
        if data.classes:
            message = (
                f"The only input, {listing(leaking)}, gives the target away. "
                "If it is known when predicting, add it to known; if not, these scores are false."
            )
            findings.append(Finding("leak_kept", message))
        return left_out, findings
    if leaks:
        findings.append(Finding("leak", _leak_message(leaks)))
    return left_out | dict.fromkeys(leaking, "leak"), findings


def _leak_message(leaks: list[list[str]]) -> str:
    alone = [names[0] for names in leaks if len(names) == 1]
    clauses = [f"{listing(alone, 12)} {'each give' if len(alone) > 1 else 'gives'} the target away"] if alone else []
    clauses += [f"{listing(names, 8)} together give the target away" for names in leaks if len(names) > 1]
    it_is, it = ("it is", "it") if sum(map(len, leaks)) == 1 else ("they are", "them")
    return f"{', and '.join(clauses)}, so {it_is} left out. If {it_is} known when predicting, add {it} to known."


def _goes_by_date(subjects: Subjects, clock: Clock) -> bool:
    """Whether inputs repeat together because they describe the day, as the weather does."""
    dates = len(pd.unique(clock.times))
    pairs = len(pd.DataFrame({"time": clock.times, "subject": subjects.labels}).drop_duplicates())
    return pairs <= 1.05 * dates and dates <= len(clock.times) / 2


def _is_panel(data: Dataset, subjects: Subjects, clock: Clock) -> bool:
    dates = len(pd.unique(clock.times))
    is_long = len(data) >= _SERIES_DATES * subjects.count and _SERIES_DATES <= dates <= 2 * len(data) / subjects.count
    if subjects.are_people or not is_long:
        return False
    values = pd.Series(data.y).groupby(subjects.labels).nunique()
    return bool(np.mean(values > 1) >= 0.5)
