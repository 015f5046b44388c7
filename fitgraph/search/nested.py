"""Runs all studies in step, so that a candidate that several want is fitted once."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..errors import listing
from ..findings import Finding
from .budget import Budget, StudySearch
from .choice import Choice, average, choose
from .evaluator import Order
from .session import Session
from .space import Candidate
from .trial import Trial


@dataclass(frozen=True)
class Outcome:
    """What one study found."""

    search: StudySearch
    choice: Choice
    best_single: Choice
    by_family: dict[str, Choice]


@dataclass(frozen=True)
class Searched:
    outcomes: list[Outcome]  # the final study last
    findings: list[Finding]

    @property
    def final(self) -> Outcome:
        return self.outcomes[-1]

    @property
    def outer(self) -> list[Outcome]:
        return self.outcomes[:-1]


def nested_search(session: Session) -> Searched:
    plan = session.plan
    budget = Budget.of(plan, session.search_rows, session.fits_each, session.evaluator.runner.workers)
    searches = [StudySearch(plan, judge, budget) for judge in session.judges]
    clock = _Clock(session, searches)
    by_judge = {search.judge: search for search in searches}
    while orders := _next_orders(searches):
        for (candidate, judges), trials in session.evaluator.run(clock.in_time(orders), session.fits_each):
            if trials is None:
                clock.skipped += 1
                continue
            clock.observe(candidate, trials)
            for judge, trial in zip(judges, trials):
                by_judge[judge].record(trial)
            session.progress("nested search", clock.share_done())
        if clock.is_up():
            break
    outcomes = [_outcome(search, plan.settings.rule, _averages(session)) for search in searches]
    return Searched(outcomes, [*session.findings, *_findings(searches, clock.skipped)])


def _next_orders(searches: list[StudySearch]) -> list[Order]:
    """Each family's first trial comes before any second one, and cheap ones first, in case time runs out."""
    wanted: dict[str, list[StudySearch]] = {}
    ranked: dict[str, tuple[int, float, Candidate]] = {}
    for search in searches:
        for number, candidate in search.propose():
            wanted.setdefault(candidate.key, []).append(search)
            space = search.families[candidate.family.name].space
            cost = space.seconds(candidate) / space.promise
            ranked.setdefault(candidate.key, (number, cost, candidate))
    keys = sorted(ranked, key=lambda key: ranked[key][:2]) if searches[0].budget.timed else list(ranked)
    return [(ranked[key][2], [search.judge for search in wanted[key]]) for key in keys]


class _Clock:
    """Keeps the time limit. A candidate runs for every study that wants it, or for none."""

    def __init__(self, session: Session, searches: list[StudySearch]) -> None:
        self.session, self.searches, self.skipped = session, searches, 0
        self.began, self.pace = time.time(), dict[str, float]()  # measured over estimated seconds
        self.reserve = 0.0
        session.evaluator.deadline = self.deadline

    def deadline(self) -> float:
        if not all(any(not trial.error for trial in search.trials) for search in self.searches):
            return np.inf  # there must be one model to show
        limit = self.session.plan.settings.time_limit or 0
        return self.session.ends - self.reserve - limit * (0.1 if self.session.plan.settings.diagnose else 0.03)

    def is_up(self) -> bool:
        return time.time() > self.deadline()

    def _estimate(self, candidate: Candidate) -> float:
        spaces = (s.families[name].space for s in self.searches if (name := candidate.family.name) in s.families)
        return next(spaces).seconds(candidate)

    def in_time(self, orders: list[Order]) -> Iterator[Order]:
        for candidate, judges in orders:
            fits = len({part.training_set.key for judge in judges for part in judge.parts})
            seconds = fits * self._estimate(candidate) * self.pace.get(candidate.family.name, 1.0)
            # A path that stops early is still worth having when it is cut short.
            if self.session.evaluator.has_time(seconds * (0.4 if candidate.stops_early else 0.9)):
                yield candidate, judges
            else:
                self.skipped += 1

    def observe(self, candidate: Candidate, trials: list[Trial]) -> None:
        session, plan = self.session, self.session.plan
        if not plan.settings.time_limit:
            return
        if seconds := trials[-1].seconds / len(session.judges[-1].parts):
            self.pace[candidate.family.name] = seconds / self._estimate(candidate)
        # Time for the fits that follow the search: the likely members of the choice, on more rows.
        leaders = sorted([*self.searches[-1].trials, trials[-1]], key=lambda trial: trial.loss)
        each = [trial.seconds / len(session.judges[-1].parts) for trial in leaders[: 3 if _averages(session) else 1]]
        refits = 1.3 + 1.6 * plan.refits_all + (len(plan.outer) if session.findings else 0)
        growth = len(plan.development) / session.search_rows
        self.reserve = refits * growth * max(max(each), sum(each) / session.evaluator.runner.workers)

    def share_done(self) -> float:
        final = self.searches[-1]
        done = sum(final.families[t.candidate.family.name].space.seconds(t.candidate) for t in final.trials)
        families = final.families.values()
        planned = sum(f.spent * max(1, f.certain / max(1, f.proposed)) for f in families)
        open_ended = any(f.certain < f.budget for f in families)
        by_clock = (time.time() - self.began) / max(self.session.ends - self.began, 1e-9)
        return float(min(1, max(by_clock, done / max(planned, final.budget.total * open_ended, 1e-9))))


def _averages(session: Session) -> bool:
    settings = session.plan.settings
    return settings.families is None and settings.rule == "best" if settings.average is None else settings.average


def _outcome(search: StudySearch, rule: str, averages: bool) -> Outcome:
    single = choose(search.judge, search.trials, rule)
    by_family = {
        name: choose(search.judge, family.trials, rule)
        for name, family in search.families.items()
        if family.loss < np.inf
    }
    return Outcome(search, (averages and average(search.judge, search.trials)) or single, single, by_family)


def _findings(searches: list[StudySearch], skipped: int) -> list[Finding]:
    findings = []
    if failed := [trial for search in searches for trial in search.trials if trial.error]:
        message = (
            f"{len(failed)} trial(s) failed and were never chosen. {failed[0].candidate.family.name}: {failed[0].error}"
        )
        findings.append(Finding("failed_trials", message))
    unfinished = any(len(f.trials) < f.budget for search in searches for f in search.families.values())
    if skipped or (unfinished and searches[0].budget.timed):
        counts = sorted({len(search.trials) for search in searches})
        span = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
        message = f"The time limit set the budget: each study had {span} trial(s), and a rerun may differ."
        findings.append(Finding("time_limit", message))
    if left_out := searches[-1].left_out:
        message = f"Too slow for this table's budget: {listing(left_out)}. Name them in families, or set time_limit."
        findings.append(Finding("family_left_out", message))
    return findings
