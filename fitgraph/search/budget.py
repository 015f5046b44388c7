"""How one study shares its budget among the families, going by its own rows and scores alone."""

from bisect import insort
from dataclasses import dataclass
from math import sqrt

import numpy as np

from ..families.spaces.space import Candidate, Space
from ..planning.plan import Plan
from ..planning.shape import measure_shape
from .choice import merit
from .sampler import FamilySearch
from .trial import Trial, Validator

_LISTED_TRIALS = 100  # a grid that the user wrote out is searched in full up to this size
_CONTENDING = 1.12  # a family further than this behind the best loss gets no more trials
_NAMED_TRIALS = 4  # that a family which the user named gets, whatever they cost
_CHEAP = 1 / 20  # of the budget
_AT_ONCE = 2  # so that a fit which can use only one core has company
_POOLED = 2  # trials of each family whose predictions are kept, for averages


@dataclass(frozen=True)
class Budget:
    """In estimated seconds for one fit of each candidate."""

    total: float
    rows: int
    timed: bool

    @classmethod
    def of(cls, plan: Plan, rows: int, fits_each: int, workers: int) -> "Budget":
        limit = plan.settings.time_limit
        seconds = limit * workers if limit else min(36, 3 + rows / 100) + max(0, rows - 20_000) / 400
        return cls(seconds / fits_each, rows, bool(limit))


class StudySearch:
    def __init__(self, plan: Plan, validator: Validator, budget: Budget) -> None:
        self.validator, self.budget, self.trials_each = validator, budget, plan.settings.trials
        self.families: dict[str, FamilySearch] = {}
        self.left_out: list[str] = []
        self.trials: list[Trial] = []
        self._places: dict[str, int] = {}  # of each candidate among this study's proposals
        shape = measure_shape(plan.data, validator.study.rows, budget.rows)
        for request in plan.problem.requests:
            space = Space(request, shape, plan.settings.seed)
            if request.named or self._affords(space):
                self.families[request.family.name] = self._search(space)
            else:
                self.left_out.append(request.family.name)

    def _affords(self, space: Space) -> bool:
        cost = space.seconds(space.first(1)[0])
        return space.family.is_essential or cost <= self.budget.total / 8 * min(3, space.promise)

    def _search(self, space: Space) -> FamilySearch:
        if self.trials_each:
            return FamilySearch(space, self.trials_each, self.trials_each)
        named, usual = space.request.named, space.family.trials
        if named and space.is_listed:
            return FamilySearch(space, _LISTED_TRIALS, _LISTED_TRIALS)
        if space.size <= usual and (named or sum(map(space.seconds, space.in_order())) <= self.budget.total / 16):
            return FamilySearch(space, usual, usual)
        budget = usual * (3 if self.budget.timed else 1)
        if named:
            return FamilySearch(space, budget, _NAMED_TRIALS)
        # On a skewed target the first link says little about the other, however far behind it is.
        tries_both = space.links and space.seconds(space.first(1)[0]) <= self.budget.total * _CHEAP
        return FamilySearch(space, budget, max(space.family.least_trials, len(space.links) if tries_both else 1))

    def propose(self) -> list[tuple[int, Candidate]]:
        """The candidates that need no further score, each with its number within its family."""
        proposals = []

        def take(search: FamilySearch, candidate: Candidate) -> None:
            proposals.append((search.proposed, candidate))
            search.take(candidate)
            self._places[candidate.key] = len(self._places)

        for search in self.families.values():
            while search.proposed < min(search.certain, len(search.starters)):
                take(search, search.starters[search.proposed])
        if proposals:
            return proposals
        for search in self.families.values():
            if search.proposed < search.certain and (candidate := search.peek()):
                take(search, candidate)
        for search in [] if proposals else self._contenders():
            spent = sum(family.spent for family in self.families.values())
            if (candidate := search.peek()) is None:
                continue
            if self.budget.timed or spent + search.space.seconds(candidate) <= self.budget.total:
                take(search, candidate)
            if len(proposals) == _AT_ONCE:
                break
        return proposals

    def _contenders(self) -> list[FamilySearch]:
        """Families that may still win, the most deserving first: good ones that have had little time."""
        best = max(min(search.loss for search in self.families.values()), 1e-300)

        def behind(search: FamilySearch) -> float:
            return float(np.log(max(search.loss, 1e-300) / best) / np.log(_CONTENDING)) if best < np.inf else 0.0

        def deserves(search: FamilySearch) -> bool:
            # One setting says little about a family, so each gets a second unless it is far behind.
            leeway = 1 if search.proposed > 1 else 4 if search.spent < self.budget.total * _CHEAP else 1.5
            return search.proposed < search.budget and behind(search) <= leeway

        def turn(search: FamilySearch) -> float:
            # Coarse steps make studies with like scores choose alike, and so share their fits.
            lag = (1, 3, 6)[int(np.searchsorted([0.15, 0.5], behind(search)))]
            return search.spent * lag / sqrt(search.space.promise)

        return sorted(filter(deserves, self.families.values()), key=turn)

    def record(self, trial: Trial) -> None:
        family = self.families[trial.candidate.family.name]
        # Not in the order of arrival, which depends on what other studies want.
        for trials in (self.trials, family.trials):
            insort(trials, trial, key=lambda one: self._places[one.candidate.key])
        for number, one in enumerate(self.trials):
            one.number = number
        for outclassed in sorted(family.trials, key=merit)[_POOLED:]:
            outclassed.predictions = outclassed.outer = None
