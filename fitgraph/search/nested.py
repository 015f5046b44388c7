"""Runs all studies in step, so that a candidate that several want is fitted once."""

from dataclasses import dataclass

import numpy as np

from ..core.errors import counted, listing
from ..core.findings import Finding
from ..families.spaces.space import Candidate, Space
from .budget import Budget, StudySearch
from .choice import Choice, choose
from .clock import Clock
from .ensemble import ensemble
from .evaluator import Order
from .screening import Hurdle, screens_for
from .session import Sample, Session
from .trial import Validator


@dataclass(frozen=True)
class Outcome:
    """What one study found."""

    search: StudySearch
    choice: Choice
    best_single: Choice
    by_family: dict[str, Choice]

    @property
    def untried(self) -> list[str]:
        """The families that the time limit never reached."""
        return [name for name, family in self.search.families.items() if not family.trials]

    @property
    def cut_families(self) -> list[str]:
        """Those whose best model was still improving when the time limit stopped it."""
        return [name for name, choice in self.by_family.items() if choice.picks[0].trial.was_cut]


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
    screens = screens_for(session.validators)
    searches = [StudySearch(plan, validator, budget, screens.get(validator)) for validator in session.validators]
    clock = Clock(session, searches)
    by_validator = {search.validator: search for search in searches}

    def hurdle(candidate: Candidate, validator: Validator) -> Hurdle | None:
        return by_validator[validator].hurdles.get(candidate.key)

    waiting = _next_orders(searches)
    session.evaluator.runner.expect(sum(clock.bound_seconds(*order) for order in waiting))
    while orders := waiting or _next_orders(searches):
        count = clock.side_by_side(orders)
        orders, waiting = orders[:count], orders[count:]
        for (candidate, validators), trials in session.evaluator.run(
            clock.in_time(orders), clock.deadline, session.fits_each, hurdle
        ):
            clock.observe(candidate, trials)
            for validator, trial in zip(validators, trials or ()):
                by_validator[validator].record(trial)
            session.progress("nested search", clock.share_done())
        if clock.is_up():
            break
    outcomes = [_outcome(search, plan.settings.rule, plan.averages) for search in searches]
    return Searched(outcomes, [*_sampled(session.sample), *_findings(searches, clock.skipped), *_skipped(outcomes[-1])])


@dataclass(frozen=True)
class _Proposal:
    candidate: Candidate
    number: int  # within its family
    space: Space
    validators: list[Validator]  # of the studies that want it

    @property
    def seconds(self) -> float:
        return self.space.seconds(self.candidate)


def _next_orders(searches: list[StudySearch]) -> list[Order]:
    wanted: dict[str, _Proposal] = {}
    for search in searches:
        for number, candidate in search.propose():
            proposal = _Proposal(candidate, number, search.families[candidate.family.name].space, [])
            wanted.setdefault(candidate.key, proposal).validators.append(search.validator)
    proposals = list(wanted.values())
    if proposals and searches[0].budget.timed:
        proposals = _in_case_time_runs_out(proposals, is_first_round=not any(search.trials for search in searches))
    return [(proposal.candidate, proposal.validators) for proposal in proposals]


def _in_case_time_runs_out(proposals: list[_Proposal], is_first_round: bool) -> list[_Proposal]:
    """Each family's first trial comes before any second one, and those that promise most for their cost come first."""
    ordered = sorted(proposals, key=lambda one: (one.number, one.seconds / one.space.promise))
    if not is_first_round:
        return ordered
    # Neither the first model nor its refits can be stopped, so it is the quickest, whatever it promises.
    quickest = min(ordered, key=lambda one: (one.number, one.seconds))
    return [quickest, *(one for one in ordered if one is not quickest)]


def _outcome(search: StudySearch, rule: str, averages: bool) -> Outcome:
    single = choose(search.validator, search.trials, rule)
    by_family = {
        name: choose(search.validator, family.trials, rule)
        for name, family in search.families.items()
        if family.loss < np.inf
    }
    return Outcome(search, (averages and ensemble(search.validator, search.trials)) or single, single, by_family)


def _sampled(sample: Sample | None) -> list[Finding]:
    if sample is None:
        return []
    message = (
        f"Candidates were trained on {sample.trained:.0%} and compared on {sample.scored:.0%} of each study's rows. "
        "The nested estimate and the shipped model use all of theirs."
    )
    if sample.trained < 1:
        message += " In the leaderboard, a family that was clearly behind in the search is trained on the sample alone."
    return [Finding("search_sampled", message)]


def _skipped(final: Outcome) -> list[Finding]:
    findings = []
    if final.untried:
        findings.append(Finding("skipped", f"The time limit passed before any trial of {listing(final.untried, 12)}."))
    if final.cut_families:
        message = f"The time limit stopped {listing(final.cut_families)} while still improving."
        findings.append(Finding("skipped", message))
    return findings


def _findings(searches: list[StudySearch], skipped: int) -> list[Finding]:
    findings = []
    if failed := [trial for search in searches for trial in search.trials if trial.error]:
        first = f"{failed[0].candidate.family.name}: {failed[0].error}"
        message = f"{counted(len(failed), 'trial', 'failed and was', 'failed and were')} never chosen. {first}"
        findings.append(Finding("failed_trials", message))
    unfinished = any(len(f.trials) < f.budget for search in searches for f in search.families.values())
    if skipped or (unfinished and searches[0].budget.timed):
        counts = sorted({len(search.trials) for search in searches})
        span = f"{counts[0]} to {counts[-1]} trials" if len(counts) > 1 else counted(counts[0], "trial")
        message = f"The time limit set the budget: each study had {span}, and a rerun may differ."
        findings.append(Finding("time_limit", message))
    if left_out := searches[-1].left_out:
        more_time = "raise time_limit" if searches[0].budget.timed else "set time_limit"
        message = f"Too costly for this table's budget: {listing(left_out)}. Name them in families, or {more_time}."
        findings.append(Finding("family_left_out", message))
    return findings
