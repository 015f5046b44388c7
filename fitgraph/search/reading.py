"""One candidate's fits, each read along its path as far as some study wants."""

from collections import Counter
from collections.abc import Callable, Sequence

from ..core.arrays import Array
from ..core.errors import describe_failure
from ..families.spaces.space import Candidate
from ..fitting.schedule import TrainingSet
from ..fitting.workspace import NOT_ITS_FAULT, Job, OutOfTime, Predicted
from .trial import Trial, Validator

_CAUSE_LENGTH = 320

# When a candidate's fits must stop, given whether part of its path has been read.
Deadline = Callable[[Candidate, bool], float]
# Starts one fit up to a number of points, and returns what waits for it.
Start = Callable[[Job, int], Callable[[], Predicted]]


class Reading:
    def __init__(self, candidate: Candidate, start: Start, deadline: Deadline) -> None:
        self.candidate, self._start, self._deadline = candidate, start, deadline
        # These three go by training set.
        self._fitted: dict[str, Array] = {}
        self._errors: dict[str, str] = {}
        self._seconds: dict[str, float] = {}

    def trials(self, validators: Sequence[Validator]) -> list[Trial]:
        """Each study reads to its own stopping point, however far the fits have gone for others."""
        read = dict.fromkeys(validators, 0)
        reading = list(validators)  # what is left of it afterwards was stopped by the time limit
        while reading:
            working = [validator for validator in reading if not self._failure(validator)]
            wanted = {one: one.points_wanted(self.candidate, self._fitted, read[one]) for one in working}
            reading = [validator for validator in working if wanted[validator] > read[validator]]
            further = {validator: wanted[validator] for validator in reading}
            try:
                self._fit(further, self._deadline(self.candidate, all(read.values())))
            except OutOfTime:
                if not all(read.values()):
                    raise
                break  # every study keeps the part of the path that it has read
            read |= further
        return [self._trial(validator, read[validator], validator in reading) for validator in validators]

    def _failure(self, validator: Validator) -> str | None:
        keys = (part.training_set.key for part in validator.parts)
        return next((self._errors[key] for key in keys if key in self._errors), None)

    def _fit(self, wanted: dict[Validator, int], ends: float) -> None:
        needed: Counter[TrainingSet] = Counter()
        for validator, points in wanted.items():
            for rows in (part.training_set for part in validator.parts):
                if points > len(self._fitted.get(rows.key, ())):
                    needed[rows] = max(points, needed[rows])
        keep = self.candidate.stops_early
        waits = {rows.key: self._start(Job(self.candidate, rows, ends, keep), n) for rows, n in needed.items()}
        for key, wait in waits.items():
            try:
                predicted = wait()
            except NOT_ITS_FAULT:
                raise
            except Exception as error:
                self._errors[key] = describe_failure(error)[:_CAUSE_LENGTH]
            else:
                self._fitted[key] = predicted.predictions
                self._seconds[key] = self._seconds.get(key, 0) + predicted.seconds

    def _trial(self, validator: Validator, points: int, was_stopped: bool) -> Trial:
        if cause := self._failure(validator):
            trial = Trial(self.candidate, error=cause)
        else:
            trial = validator.trial(self.candidate, self._fitted, points)
        trial.was_cut = was_stopped and trial.best == points - 1
        trial.seconds = sum(self._seconds.get(part.training_set.key, 0.0) for part in validator.parts)
        if validator.outer and len(known := self._fitted.get(validator.outer.training_set.key, ())) > trial.best:
            trial.outer = known[trial.best][validator.outer.scored].copy()
        return trial
