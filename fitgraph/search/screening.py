"""Tries a candidate on one of a study's splits, so that the rest are spent only on those that may matter."""

from collections import Counter
from dataclasses import dataclass, replace

from .trial import Trial, Validator

_LEAST_SPLITS = 3  # with fewer, a screening saves too little
_LEAST_SCORED = 100  # rows; fewer would drop candidates by chance
_FULL_SIZE = 0.9  # of a study's largest training set; in time order, the early splits would favour simple models


@dataclass(frozen=True)
class Hurdle:
    """A candidate whose loss on the screening split is above the `bar` is pruned."""

    validator: Validator
    bar: float

    def prunes(self, trial: Trial) -> bool:
        # A failure is left to the full splits, as one split may lack a class.
        return trial.is_scored and trial.loss > self.bar


@dataclass(frozen=True)
class Screen:
    """One split of one study."""

    validator: Validator
    rows: slice  # of the study's pooled predictions

    @classmethod
    def of(cls, whole: Validator, place: int) -> Screen:
        study, part = replace(whole.study, splits=[whole.study.splits[place]]), whole.parts[place]
        validator = replace(whole, study=study, parts=[part], label=f"{whole.label} screen", outer=None)
        start = sum(len(split.scored) for split in whole.study.splits[:place])
        return cls(validator, slice(start, start + len(study.splits[0].scored)))

    def hurdle(self, rivals: list[Trial]) -> Hurdle:
        """To do as well as the weakest of `rivals` did. The newcomer is tuned on these rows, which favours it."""
        scorer, losses = self.validator.scorer, []
        for rival in rivals:
            assert rival.predictions is not None
            measured = scorer.measure(rival.predictions[self.rows], rival.decision.at(rival.best), self.validator.truth)
            losses.append(float(scorer.loss(measured.value)))
        return Hurdle(self.validator, max(losses))


def screens_for(validators: list[Validator]) -> dict[Validator, Screen]:
    """Chosen without any score, so that as many studies as possible share each screening fit."""
    waiting = {validator: places for validator in validators if (places := _suitable_places(validator))}
    screens = {}
    while waiting:
        ((shared, _),) = Counter(key for places in waiting.values() for key in places).most_common(1)
        for validator in [validator for validator, places in waiting.items() if shared in places]:
            screens[validator] = Screen.of(validator, waiting.pop(validator)[shared])
    return screens


def _suitable_places(validator: Validator) -> dict[str, int]:
    """Of its splits, by training set."""
    splits = validator.study.splits
    if len(splits) < _LEAST_SPLITS:
        return {}
    least_trained = _FULL_SIZE * max(len(split.train) for split in splits)
    return {
        part.training_set.key: place
        for place, (split, part) in enumerate(zip(splits, validator.parts))
        if len(split.train) >= least_trained and len(split.scored) >= _LEAST_SCORED
    }
