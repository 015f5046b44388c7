"""One family within one study: fixed starting candidates, then Optuna's proposals."""

from functools import cached_property
from typing import Any

import numpy as np

from ..families.spaces.space import Candidate, Space
from .trial import Trial

_ATTEMPTS = 8


class FamilySearch:
    def __init__(self, space: Space, budget: int, certain: int) -> None:
        self.space, self.budget, self.certain = space, min(budget, space.size), min(certain, space.size)
        self.trials: list[Trial] = []
        self.spent = 0.0  # estimated seconds for one fit of each candidate so far
        self._proposed: set[str] = set()
        # Shared starters cost 15 fits where a study's own proposals cost up to 25.
        count = self.budget if space.size <= budget else -(-2 * self.budget // 3)
        self.starters = space.first(count * max(1, len(space.links)))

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
        return self._sample() or next(untried, None)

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

    def _sample(self) -> Candidate | None:
        import optuna

        study, grid = self._study, self.space.grid
        for trial in self.trials[len(study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])) :]:
            params = self.space.complete({}) | dict(trial.candidate.params)
            places = {n: next(i for i, v in enumerate(grid[n]) if v is params[n] or v == params[n]) for n in self._axes}
            study.add_trial(optuna.trial.create_trial(params=places, distributions=self._axes, value=trial.loss))
        for attempt in range(_ATTEMPTS):
            # Seeded by the trial's number, so that a resumed study proposes what an unbroken one does.
            seed = (self.space.seed + self.proposed * _ATTEMPTS + attempt) % 2**32
            study.sampler = optuna.samplers.TPESampler(
                seed=seed, n_startup_trials=1, n_ei_candidates=24 >> attempt or 1
            )
            asked = study.ask(self._axes)
            study.tell(asked, state=optuna.trial.TrialState.FAIL)
            candidate = self.space.candidate({name: grid[name][asked.params.get(name, 0)] for name in grid})
            if candidate.key not in self._proposed:
                return candidate
        return None

    @cached_property
    def _study(self) -> Any:
        import optuna

        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        try:
            return optuna.create_study(direction="minimize")
        finally:
            optuna.logging.set_verbosity(verbosity)

    @cached_property
    def _axes(self) -> dict[str, Any]:
        """Each parameter as a position in its list: in order for numbers, unordered for the rest."""
        from optuna.distributions import CategoricalDistribution, IntDistribution

        return {
            name: IntDistribution(0, len(values) - 1)
            if all(isinstance(value, int | float) for value in values)
            else CategoricalDistribution(range(len(values)))
            for name, values in self.space.grid.items()
            if len(values) > 1
        }
