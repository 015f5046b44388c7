"""Asks Optuna for a family's next candidate, from one study's own scores."""

import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

lazy import optuna
lazy from optuna.samplers import TPESampler
lazy from optuna.trial import TrialState, create_trial

from ..core.errors import InputError, describe_failure
from ..families.spaces.space import Candidate, Space
from .trial import Trial

_NEAR_STEPS = 50  # how far an untried value is looked for on each side, in a range with many steps


def new_study(name: str | None, maximises: bool, **options: Any) -> Any:
    """Without the line that Optuna would log."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        return optuna.create_study(study_name=name, direction="maximize" if maximises else "minimize", **options)
    finally:
        optuna.logging.set_verbosity(verbosity)


def _copy_of(sampler: Any) -> Any:
    """Samplers have state, which studies must not share. The genetic ones also hold a lock, which cannot be copied."""
    locks = (part for part in getattr(sampler, "__dict__", {}).values() if isinstance(part, threading.Lock))
    try:
        return deepcopy(sampler, {id(lock): threading.Lock() for lock in locks})
    except TypeError as error:
        raise InputError(f"The sampler cannot be copied for each study ({error}).") from None


class Sampler:
    def __init__(self, space: Space, maximises: bool) -> None:
        # The starters stand in for TPE's random first trials. With one seed, studies with like scores ask alike.
        sampler = _copy_of(space.request.sampler) or TPESampler(seed=space.seed, n_startup_trials=1)
        self.space, self.study = space, new_study(None, maximises, sampler=sampler)
        self._distributions = {name: axis.distribution() for name, axis in space.axes.items()}
        self._running: dict[str, Any] = {}  # Optuna's trials, by candidate
        self._told: set[str] = set()

    def tell(self, trials: Sequence[Trial]) -> None:
        """Of those that it has not heard of yet."""
        for trial in (trial for trial in trials if trial.candidate.key not in self._told):
            self._told.add(trial.candidate.key)
            state = TrialState.COMPLETE if trial.is_scored else TrialState.FAIL if trial.error else TrialState.PRUNED
            value = trial.score if trial.is_scored else None
            if asked := self._running.pop(trial.candidate.key, None):
                self._finish(asked, state, value)
            else:
                params = self._params(trial.candidate)
                finished = create_trial(state=state, value=value, params=params, distributions=self._distributions)
                self.study.add_trial(finished)

    def ask(self, tried: Collection[str], line: tuple[Candidate, str] | None = None) -> Candidate | None:
        """The untried candidate nearest to the sampler's proposal.

        With a `line`, the sampler chooses only the named parameter, and the rest are that candidate's.
        """
        names = [line[1]] if line else list(self.space.axes)
        if line:
            self.study.enqueue_trial({name: v for name, v in self._params(line[0]).items() if name not in names})
        try:
            asked = self.study.ask(self._distributions)
        except Exception as error:
            raise InputError(f"The sampler cannot search {self.space.family.name}: {describe_failure(error)}") from None
        candidate = next((one for one in self._near(asked.params, names) if one.key not in tried), None)
        if candidate and self._params(candidate) == asked.params:
            self._running[candidate.key] = asked
        else:  # the study hears of the values that were really fitted
            self._finish(asked, TrialState.FAIL, None)
        return candidate

    def _finish(self, asked: Any, state: Any, value: float | None) -> None:
        with suppress(RuntimeError):  # a sampler that has run out of points tries to stop a loop that is not Optuna's
            self.study.tell(asked, value, state)

    def _params(self, candidate: Candidate) -> dict[str, Any]:
        values = self.space.spelled_out(candidate)
        return {name: axis.label(values[name]) for name, axis in self.space.axes.items()}

    def _near(self, proposal: dict[str, Any], names: list[str]) -> Iterator[Candidate]:
        """The space's nearest point, and then those that differ from it in one of `names`, the nearest first."""
        space = self.space

        def distance(name: str, value: Any) -> float:
            return space.axes[name].distance(value, proposal[name])

        options = {name: self._values(name, wanted) for name, wanted in proposal.items()}
        nearest = {name: min(values, key=lambda value: distance(name, value)) for name, values in options.items()}
        params = space.plain | nearest
        yield space.candidate(params)
        changes = [(name, value) for name in names for value in options[name]]
        for name, value in sorted(changes, key=lambda change: distance(*change)):
            yield space.candidate(params | {name: value})

    def _values(self, name: str, near: Any) -> list[Any]:
        if (axis := self.space.free.get(name)) is None:
            return self.space.grid[name]
        around = {axis.stepped(near + steps * axis.step) for steps in range(-_NEAR_STEPS, _NEAR_STEPS + 1)}
        return sorted(value for value in around if axis.low <= value <= axis.high)
