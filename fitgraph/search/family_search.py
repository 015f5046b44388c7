"""One family within one study: fixed starting candidates, then the sampler's proposals."""

from functools import cached_property
from math import ceil

import numpy as np

from ..families.spaces.space import Candidate, Space
from .choice import merit
from .sampler import Sampler
from .trial import Trial

# Shares of a family's trials that may be starters. These cost 15 fits, where a study's own proposals cost up to 25.
_LEAST_STARTERS, _MOST_STARTERS = 1 / 3, 2 / 3
_BLIND_STARTERS = 10  # the most in a space with no best bets, as in Optuna's own start


class FamilySearch:
    def __init__(self, space: Space, budget: int, certain: int, maximises: bool) -> None:
        self.space, self.budget, self.certain = space, min(budget, space.size), min(certain, space.size)
        self.maximises = maximises
        self.trials: list[Trial] = []
        self.spent = 0.0  # estimated seconds for one fit of each candidate so far
        self.sampled: set[str] = set()  # the candidates that the sampler chose
        self._proposed: set[str] = set()
        self._next: Candidate | None = None
        self.starters = space.first(self._starter_count() * max(1, len(space.links)))

    @property
    def is_exhaustive(self) -> bool:
        return self.space.size <= self.budget

    def _starter_count(self) -> int:
        if self.is_exhaustive:
            return self.budget
        has_best_bets = len(self.space.starters) > 1 and not self.space.request.customised
        wanted = len(self.space.starters) if has_best_bets else ceil(_LEAST_STARTERS * self.budget)
        return min(max(wanted, 2), _BLIND_STARTERS, ceil(_MOST_STARTERS * self.budget))

    @property
    def loss(self) -> float:
        return min((trial.loss for trial in self.trials), default=np.inf)

    @property
    def proposed(self) -> int:
        return len(self._proposed)

    def peek(self) -> Candidate | None:
        """The next candidate. Past the starters, it depends on this study's scores alone."""
        if self.proposed >= self.budget:
            return None
        if starter := next(filter(self._is_due, self.starters), None):
            return starter
        untried = (candidate for candidate in self.space.in_order() if candidate.key not in self._proposed)
        self._next = self._next or self._sample() or next(untried, None)
        return self._next

    def _is_due(self, starter: Candidate) -> bool:
        """Once each link has had a trial, the starters go on with the one that did better."""
        if starter.key in self._proposed:
            return False
        if not self.space.links or self.proposed < len(self.space.links) or not self.trials:
            return True
        return starter.log_link == min(self.trials, key=lambda trial: trial.loss).candidate.log_link

    def take(self, candidate: Candidate) -> None:
        self._proposed.add(candidate.key)
        self.spent += self.space.seconds(candidate)
        self._next = None

    def _sample(self) -> Candidate | None:
        self._sampler.tell(self.trials)
        if candidate := self._sampler.ask(self._proposed, self._line()):
            self.sampled.add(candidate.key)
        return candidate

    def _line(self) -> tuple[Candidate, str] | None:
        """In a default space, every other proposal is a new point on a fitting graph of the best trial so far."""
        request = self.space.request
        if request.customised or request.sampler or len(self.sampled) % 2 or self.loss == np.inf:
            return None
        best = min(self.trials, key=merit).candidate
        gaps = {
            parameter.name: sum(point.key not in self._proposed for point in self.space.line(best, parameter.name))
            for parameter in self.space.graphed
        }
        return (best, max(gaps, key=gaps.__getitem__)) if any(gaps.values()) else None

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.space, self.maximises)
