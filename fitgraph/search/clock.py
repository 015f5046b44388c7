"""Keeps the time limit, with room for the fits that follow the search."""

import time
from collections.abc import Iterator
from math import ceil

import numpy as np

from ..families.spaces.space import Candidate
from .budget import StudySearch
from .evaluator import Order
from .session import Session
from .trial import Trial

_LIKELY_MEMBER = 1.5


class Clock:
    """A candidate runs for every study that wants it, or for none."""

    def __init__(self, session: Session, searches: list[StudySearch]) -> None:
        self.session, self.searches, self.skipped = session, searches, 0
        self.began, self.pace = time.time(), dict[str, float]()  # measured over estimated seconds
        self.reserve, self.cut_offs = 0.0, dict[str, float]()
        session.evaluator.deadline = self.deadline

    @property
    def has_model(self) -> bool:
        return all(any(not trial.error for trial in search.trials) for search in self.searches)

    def deadline(self, candidate: Candidate | None = None, has_points: bool = False) -> float:
        if not (self.has_model or has_points):
            return np.inf  # there must be one model to show
        return min(self._end - self.reserve, self.cut_offs.get(candidate.key, np.inf) if candidate else np.inf)

    @property
    def _end(self) -> float:
        settings = self.session.plan.settings
        return self.session.ends - (settings.time_limit or 0) * (0.1 if settings.diagnose else 0.03)

    def _afterwards(self, members: list[float], others: float = 0) -> float:
        """Time for the fits that follow the search, from the seconds that one fit of each took in it."""
        session, plan, workers = self.session, self.session.plan, self.session.evaluator.runner.workers
        final = (1.3 + 1.6 * plan.refits_all) * max(max(members), sum(members) / workers)
        # After a search on a sample, every outer fold is fitted anew.
        outer = ceil(len(plan.outer) / workers) * (sum(members) + others) if session.findings else 0
        return (final + outer) * len(plan.development) / session.search_rows

    def is_up(self) -> bool:
        return time.time() > self.deadline()

    def _estimate(self, candidate: Candidate) -> float:
        spaces = (s.families[name].space for s in self.searches if (name := candidate.family.name) in s.families)
        return next(spaces).seconds(candidate)

    def in_time(self, orders: list[Order]) -> Iterator[Order]:
        for candidate, validators in orders:
            fits = len({part.training_set.key for validator in validators for part in validator.parts})
            seconds = fits * self._estimate(candidate) * self.pace.get(candidate.family.name, 1.0)
            # A path that stops early is still worth having when it is cut short, above all a family's first.
            least_share = (0.4 if candidate.family.name in self.pace else 0.15) if candidate.stops_early else 0.9
            needed, workers = seconds * least_share, self.session.evaluator.runner.workers
            # It must stop while there is still time for its own refits, should it win.
            now, refitting = time.time(), self._afterwards([workers / fits])
            self.cut_offs[candidate.key] = now + (self._end - now) / (1 + refitting)
            if now + needed / workers < self.deadline(candidate):
                yield candidate, validators
            else:
                self.skipped += 1

    def observe(self, candidate: Candidate, trials: list[Trial]) -> None:
        session, plan = self.session, self.session.plan
        if not plan.settings.time_limit:
            return
        if seconds := trials[-1].seconds / len(session.validators[-1].parts):
            self.pace[candidate.family.name] = seconds / self._estimate(candidate)
        ranked = sorted([*self.searches[-1].trials, trials[-1]], key=lambda trial: trial.loss)
        # A model far behind the best is no likely member of an average.
        members = [t for t in ranked[: 3 if session.plan.averages else 1] if t.loss <= ranked[0].loss * _LIKELY_MEMBER]
        best_by_family = {trial.candidate.family.name: trial for trial in reversed(ranked)}
        others = sum(trial.seconds for trial in best_by_family.values() if all(trial is not t for t in members))
        folds = len(session.validators[-1].parts)
        self.reserve = self._afterwards([trial.seconds / folds for trial in members or ranked[:1]], others / folds)

    def share_done(self) -> float:
        final = self.searches[-1]
        done = sum(final.families[t.candidate.family.name].space.seconds(t.candidate) for t in final.trials)
        families = final.families.values()
        planned = sum(f.spent * max(1, f.certain / max(1, f.proposed)) for f in families)
        open_ended = any(f.certain < f.budget for f in families)
        by_clock = (time.time() - self.began) / max(self.session.ends - self.began, 1e-9)
        return float(min(1, max(by_clock, done / max(planned, final.budget.total * open_ended, 1e-9))))
