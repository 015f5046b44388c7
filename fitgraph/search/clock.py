"""Keeps the time limit, with room for the fits that follow the search."""

import time
from collections.abc import Iterator, Sequence
from math import ceil, inf

from ..families.spaces.space import Candidate
from .budget import StudySearch
from .choice import lags
from .evaluator import Order
from .session import Session
from .trial import Trial, Validator, training_sets

# Shares of the limit that are kept for the diagnosis, or without one for the scores and the record.
_FOR_DIAGNOSIS, _FOR_SCORES = 0.1, 0.03
# A refit's time, in fits of the search: it has the rows of one more fold, or of the test rows as well.
_REFIT, _REFIT_ON_ALL = 1.3, 1.6
# An average is likely to take its members from this many leading trials, within this ratio of the best loss.
_LIKELY_MEMBERS, _LIKELY_RATIO = 4, 1.5
# The share of a candidate's estimated time that must be left for it to start. A path that stops early is
# worth having even when it is cut short, above all a family's first.
_NEEDS_WHOLE, _NEEDS_PATH, _NEEDS_FIRST_PATH = 0.9, 0.4, 0.1
_BRIEF = 0.05  # a candidate that takes less of the limit is not worth holding back
_LONG = 0.1  # of the limit


class Clock:
    """A candidate runs for every study that wants it, or for none."""

    def __init__(self, session: Session, searches: list[StudySearch]) -> None:
        self.session, self.searches = session, searches
        self.began = time.time()
        self.skipped = 0  # candidates for which there was no time
        self._pace: dict[str, float] = {}  # each family's measured seconds over its estimated ones
        self._reserve = 0.0  # seconds for the fits that follow the search
        self._cut_offs: dict[str, float] = {}  # by candidate
        self._running: dict[str, float] = {}  # the estimated seconds of each candidate that has not come back

    @property
    def has_model(self) -> bool:
        return all(any(trial.is_scored for trial in search.trials) for search in self.searches)

    def deadline(self, candidate: Candidate | None = None, has_points: bool = False) -> float:
        if not (self.has_model or has_points):
            return inf  # there must be one model to show
        own = self._cut_offs.get(candidate.key, inf) if candidate else inf
        return min(self._end - self._reserve, own)

    def is_up(self) -> bool:
        return time.time() > self.deadline()

    @property
    def _end(self) -> float:
        settings = self.session.plan.settings
        kept = _FOR_DIAGNOSIS if settings.diagnose else _FOR_SCORES
        return self.session.ends - kept * (settings.time_limit or 0)

    def _seconds_after_the_search(self, members: list[float], others: float = 0) -> float:
        """From the seconds of one fit of each member of the likely choice, and of the other families' best together."""
        session, plan = self.session, self.session.plan
        workers = session.evaluator.runner.workers
        side_by_side = max(*members, sum(members) / workers)
        refits = _REFIT + _REFIT_ON_ALL if plan.refits_all else _REFIT
        seconds = refits * side_by_side
        if session.sample:  # then the outer folds cannot use the search's fits
            seconds += ceil(len(plan.outer) / workers) * (sum(members) + others)
        return seconds * len(plan.development) / session.search_rows

    def _estimate(self, candidate: Candidate) -> float:
        name = candidate.family.name
        space = next(search.families[name].space for search in self.searches if name in search.families)
        return space.seconds(candidate)

    def _seconds_needed(self, candidate: Candidate, seconds: float) -> float:
        if candidate.stops_early:
            return seconds * (_NEEDS_PATH if candidate.family.name in self._pace else _NEEDS_FIRST_PATH)
        # It shares the cores with those that are running. Cut off, it would have taken their time for nothing.
        is_brief = seconds < _BRIEF * (self.session.plan.settings.time_limit or inf)
        return seconds * _NEEDS_WHOLE + (0 if is_brief else sum(self._running.values()))

    def _fits_in_turn(self, validators: Sequence[Validator]) -> float:
        """How many of a candidate's fits each worker gets."""
        return len(training_sets(validators)) / self.session.evaluator.runner.workers

    def _seconds(self, candidate: Candidate, validators: Sequence[Validator]) -> float:
        return self._fits_in_turn(validators) * self._estimate(candidate) * self._pace.get(candidate.family.name, 1.0)

    def bound_seconds(self, candidate: Candidate, validators: Sequence[Validator]) -> float:
        """The estimated time of its fits, if helper processes could share them."""
        is_helped = candidate.python_bound and candidate.family.uses_helpers
        return len(training_sets(validators)) * self._estimate(candidate) if is_helped else 0.0

    def side_by_side(self, orders: list[Order]) -> int:
        """How many of the first orders may overlap."""
        if not (limit := self.session.plan.settings.time_limit):
            return len(orders)
        if not self.has_model:
            return 1  # until there is a model, the limit cannot stop a candidate
        # Two long candidates that each fill the cores would both be cut off halfway.
        long = [
            place
            for place, (candidate, validators) in enumerate(orders)
            if self._fits_in_turn(validators) > 1 and self._seconds(candidate, validators) > _LONG * limit
        ]
        return long[1] if len(long) > 1 else len(orders)

    def in_time(self, orders: list[Order]) -> Iterator[Order]:
        """The orders for which there is still time when their turn comes."""
        for candidate, validators in orders:
            seconds, in_turn = self._seconds(candidate, validators), self._fits_in_turn(validators)
            # It must stop while there is still time for its own refits, should it win. In each second that it
            # runs, one of its fits gets 1 / in_turn seconds.
            now, refitting = time.time(), self._seconds_after_the_search([1 / in_turn])
            self._cut_offs[candidate.key] = now + (self._end - now) / (1 + refitting)
            if now + self._seconds_needed(candidate, seconds) < self.deadline(candidate):
                self._running[candidate.key] = seconds
                yield candidate, validators
            else:
                self.skipped += 1

    def observe(self, candidate: Candidate, trials: list[Trial] | None) -> None:
        """Learns the family's pace, and what the leading models will need after the search. None ran out of time."""
        self._running.pop(candidate.key, None)
        if trials is None:
            self.skipped += 1
            return
        plan, folds, latest = self.session.plan, len(self.session.validators[-1].parts), trials[-1]
        if not plan.settings.time_limit or latest.screening is not None:
            return
        if latest.seconds:
            self._pace[candidate.family.name] = latest.seconds / folds / self._estimate(candidate)
        ranked = sorted([*self.searches[-1].trials, latest], key=lambda trial: trial.loss)
        best, *runners_up = ranked[: _LIKELY_MEMBERS if plan.averages else 1]
        members = [best, *(trial for trial in runners_up if trial.loss <= best.loss * _LIKELY_RATIO)]
        best_by_family = {trial.candidate.family.name: trial for trial in reversed(ranked)}
        sampled = self.session.sample.trained if self.session.sample else 1  # a lagging family keeps to the sample
        others = sum(
            trial.seconds * (sampled if lags(trial.loss, best.loss) else 1)
            for trial in best_by_family.values()
            if all(trial is not one for one in members)
        )
        self._reserve = self._seconds_after_the_search([trial.seconds / folds for trial in members], others / folds)

    def share_done(self) -> float:
        """For the progress bar: by the clock or by the estimated work, whichever is further."""
        final = self.searches[-1]
        families = final.families.values()
        done = sum(final.families[trial.candidate.family.name].space.seconds(trial.candidate) for trial in final.trials)
        planned = sum(family.spent * max(1, family.certain / max(1, family.proposed)) for family in families)
        if any(family.certain < family.budget for family in families):
            planned = max(planned, final.budget.total)
        by_clock = (time.time() - self.began) / max(self.session.ends - self.began, 1e-9)
        return min(1.0, max(by_clock, done / max(planned, 1e-9)))
