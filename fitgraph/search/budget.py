"""How one study shares its budget among the families, going by its own rows and scores alone."""

from bisect import insort
from dataclasses import dataclass, replace
from math import inf, sqrt

from ..families.spaces.space import Candidate, Space
from ..planning.plan import Plan
from ..planning.shape import measure_shape
from .choice import lags, merit
from .family_search import FamilySearch
from .screening import Hurdle, Screen
from .trial import Trial, Validator

_LISTED_TRIALS = 100  # a grid that the user wrote out is searched in full up to this size
# Without a time limit, the estimated seconds of fitting grow with the rows: quickly up to a plateau, which keeps
# usual tables interactive, and slowly again once a single fit is long.
_BASE_SECONDS, _ROWS_PER_SECOND, _PLATEAU_SECONDS = 3, 100, 36
_LARGE_ROWS, _LARGE_ROWS_PER_SECOND = 20_000, 600
# A family gets another trial while its loss is within this ratio of the best. One trial says little about a family,
# so its second has a looser bar, and a cheap one looser still.
_CONTENDER = 1.12
_SECOND_TRIAL, _CHEAP_SECOND_TRIAL = _CONTENDER**1.5, _CONTENDER**4
# Within each ratio of the best loss, a family's time counts so many times when turns are given. Coarse steps make
# studies with like scores choose alike, and so share their fits.
_HANDICAPS = {_CONTENDER**0.15: 1, _CONTENDER**0.5: 3, inf: 6}
_FIRST_TRIAL = 1 / 8  # the share of the budget that a family's first trial may cost, ...
_MOST_PROMISE = 4  # ... times its promise, up to this
_WHOLE_GRID = 1 / 16  # a small grid that costs at most this share is searched in full
_SEARCH_SHARE = 3 / 4  # of a time limit; the rest goes on reading, refits and the diagnosis
_TIMED_TRIALS = 3  # times a family's usual trials, where the clock ends the search
_NAMED_TRIALS = 4  # that a family which the user named gets, whatever they cost
_CHEAP = 1 / 20  # of the budget
_MOST_COEFFICIENTS = 20_000_000  # in one fit of a default family; each core then needs about half a gigabyte
_AT_ONCE = 2  # so that a fit which can use only one core has company
_POOLED = 2  # trials of each family whose predictions are kept, for averages


@dataclass(frozen=True)
class Budget:
    """In estimated seconds for one fit of each candidate."""

    total: float
    rows: int
    timed: bool

    @classmethod
    def of(cls, plan: Plan, rows: int, fits_each: int, workers: int) -> Budget:
        limit = plan.settings.time_limit
        if limit:
            seconds = limit * workers * _SEARCH_SHARE
        else:
            seconds = min(_PLATEAU_SECONDS, _BASE_SECONDS + rows / _ROWS_PER_SECOND)
            seconds += max(0, rows - _LARGE_ROWS) / _LARGE_ROWS_PER_SECOND
        return cls(seconds / fits_each, rows, bool(limit))


class StudySearch:
    def __init__(self, plan: Plan, validator: Validator, budget: Budget, screen: Screen | None) -> None:
        self.validator, self.budget, self.trials_each = validator, budget, plan.settings.trials
        # The simplest model within a standard error of the best is often one that a screening would prune.
        self._screen = screen if plan.settings.rule == "best" else None
        self.hurdles: dict[str, Hurdle] = {}  # by candidate
        self.families: dict[str, FamilySearch] = {}
        self.left_out: list[str] = []
        self.trials: list[Trial] = []
        self._places: dict[str, int] = {}  # of each candidate among this study's proposals
        shape = measure_shape(plan.data, validator.study.rows, budget.rows)
        if validator.scorer.metric.needs_target and shape.log_spread:  # it counts errors in proportion
            shape = replace(shape, suits_log=True)
        for request in plan.problem.requests:
            space = Space(request, shape, plan.settings.seed)
            if request.named or self._affords(space):
                maximises = validator.scorer.metric.higher_is_better
                self.families[request.family.name] = FamilySearch(space, *self._trials_for(space), maximises)
            else:
                self.left_out.append(request.family.name)

    def _affords(self, space: Space) -> bool:
        first = space.first(1)[0]
        if space.family.coefficient_count(space.shape, first.path) > _MOST_COEFFICIENTS:
            return False
        cost = space.seconds(first)
        return space.family.is_essential(space.shape) or cost <= self.budget.total * _FIRST_TRIAL * min(
            _MOST_PROMISE, space.promise
        )

    def _trials_for(self, space: Space) -> tuple[int, int]:
        """The most that the family may get, and those that it gets whatever its scores."""
        if self.trials_each:
            return self.trials_each, self.trials_each
        named, usual = space.request.named, space.family.trials
        if named and space.is_listed:
            return _LISTED_TRIALS, _LISTED_TRIALS
        if space.size <= usual and (
            named or sum(map(space.seconds, space.in_order())) <= self.budget.total * _WHOLE_GRID
        ):
            return usual, usual
        budget = usual * _TIMED_TRIALS if self.budget.timed else usual
        if named:
            return budget, _NAMED_TRIALS
        # On a skewed target the first link says little about the other, however far behind it is.
        tries_both = space.links and space.seconds(space.first(1)[0]) <= self.budget.total * _CHEAP
        return budget, max(space.family.least_trials, len(space.links) if tries_both else 1)

    def propose(self) -> list[tuple[int, Candidate]]:
        """The candidates that need no further score, each with its number within its family."""
        proposals = []

        def take(search: FamilySearch, candidate: Candidate) -> None:
            proposals.append((search.proposed, candidate))
            search.take(candidate)
            self._places[candidate.key] = len(self._places)
            if hurdle := self._hurdle(search, candidate):
                self.hurdles[candidate.key] = hurdle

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

    def _hurdle(self, search: FamilySearch, candidate: Candidate) -> Hurdle | None:
        """Only a family's best few trials can be chosen or averaged, so a newcomer must look like one of them."""
        pooled = [trial for trial in search.trials if trial.predictions is not None]
        if self._screen is None or search.is_exhaustive or not pooled:
            return None
        # A second trial adds to an average even if it is the worse of the two, unless its family lags.
        is_behind = lags(search.loss, min(family.loss for family in self.families.values()))
        is_costly = search.space.seconds(candidate) > self.budget.total * _CHEAP
        return self._screen.hurdle(pooled) if len(pooled) >= _POOLED or (is_behind and is_costly) else None

    def _contenders(self) -> list[FamilySearch]:
        """Families that may still win, the most deserving first: good ones that have had little time."""
        best = max(min(search.loss for search in self.families.values()), 1e-300)

        def ratio(search: FamilySearch) -> float:
            return search.loss / best if best < inf else 1.0

        def deserves(search: FamilySearch) -> bool:
            if search.proposed > 1:
                margin = _CONTENDER
            elif search.spent < self.budget.total * _CHEAP:
                margin = _CHEAP_SECOND_TRIAL
            else:
                margin = _SECOND_TRIAL
            return search.proposed < search.budget and ratio(search) <= margin

        def turn(search: FamilySearch) -> float:
            handicap = next(times for within, times in _HANDICAPS.items() if ratio(search) <= within)
            return search.spent * handicap / sqrt(search.space.promise)

        return sorted(filter(deserves, self.families.values()), key=turn)

    def record(self, trial: Trial) -> None:
        family = self.families[trial.candidate.family.name]
        if trial.screening is not None:
            family.spent -= family.space.seconds(trial.candidate) * (1 - 1 / len(self.validator.parts))
        # Not in the order of arrival, which depends on what other studies want.
        for trials in (self.trials, family.trials):
            insort(trials, trial, key=lambda one: self._places[one.candidate.key])
        for number, one in enumerate(self.trials):
            one.number = number
        for outclassed in sorted(family.trials, key=merit)[_POOLED:]:
            outclassed.predictions = outclassed.outer = None
