"""The splits on which the final choice is put to further experiments."""

import time
from dataclasses import dataclass, field, replace

import numpy as np

from ..families.spaces.space import Candidate, Space
from ..model.decision import calibrate
from ..scoring.measured import Measured
from ..search.choice import Choice, Pick
from ..search.evaluator import Order
from ..search.nested import Searched
from ..search.session import Session
from ..search.trial import Trial, Validator
from ..splits.schemes import Split

_MOST_SPLITS = 10  # beyond these, the experiments use plain folds
_PLAIN_FOLDS = 5
_FOR_THE_RECORD = 0.01  # the share of a time limit that is left for what follows the experiments


@dataclass(frozen=True)
class Experimenter:
    session: Session
    searched: Searched
    skipped: list[str] = field(default_factory=list)  # the experiments that the time limit left undone

    @property
    def validator(self) -> Validator:
        return self.session.validators[-1]

    @property
    def chosen(self) -> Pick:
        return self.searched.final.best_single.picks[0]

    @property
    def shipped(self) -> Choice:
        return self.searched.final.choice

    @property
    def _deadline(self) -> float:
        return self.session.ends - _FOR_THE_RECORD * (self.session.plan.settings.time_limit or 0)

    @property
    def is_out_of_time(self) -> bool:
        return time.time() > self._deadline

    def space(self, family: str) -> Space:
        return self.searched.final.search.families[family].space

    def allowance(self, share: float) -> float:
        """Estimated seconds of fitting that an experiment may take."""
        search, fits = self.searched.final.search, self.session.fits_each
        spent = sum(family.spent for family in search.families.values())
        # A narrow search is cheap, and is where experiments tell most.
        return share * fits * max(spent, search.budget.total / 2)

    def few_splits(self) -> Validator:
        """The final study's validator, or one with plain folds where that has very many splits."""
        plan, study = self.session.plan, self.validator.study
        if len(study.splits) <= _MOST_SPLITS:
            return self.validator
        splits = [study.outer for study in plan.outer[:_PLAIN_FOLDS] if study.outer] or study.splits[-_PLAIN_FOLDS:]
        if plan.settings.validation == "loo":
            fold = plan.problem.stratifier.deal(study.rows, _PLAIN_FOLDS, np.random.default_rng(plan.settings.seed))
            splits = [Split(study.rows[fold != n], study.rows[fold == n]) for n in range(_PLAIN_FOLDS)]
        return self.session.validators_for([replace(study, splits=splits)], "few")[0]

    def within(self, validator: Validator, seconds_each: float, share: float) -> Validator:
        """The validator with as many of its splits, the last ones first, as the allowance pays for."""
        count = max(1, int(self.allowance(share) / max(seconds_each, 1e-9)))
        if count >= len(validator.parts):
            return validator
        study = replace(validator.study, splits=validator.study.splits[-count:])
        return replace(validator, study=study, parts=validator.parts[-count:], label=f"{validator.label} last {count}")

    def run(self, orders: list[Order], experiment: str) -> list[Trial | None]:
        """The first validator's trial for each order; None if it failed or the time limit passed."""
        done: list[list[Trial] | None] = [None] * len(orders)
        if orders and not self.is_out_of_time:
            _, (validator, *_) = orders[0]
            results = self.session.evaluator.run(orders, lambda *_: self._deadline, len(validator.parts))
            done = [trials for _, trials in results]
        if not all(done):
            self.skipped.append(experiment)
        return [trials[0] if trials and not trials[0].error else None for trials in done]

    def rerun(self, picks: list[Pick], validators: list[Validator], experiment: str) -> list[list[Trial | None]]:
        """For each validator, a trial of each pick's candidate. The final study's own are not fitted again."""

        def is_known(pick: Pick, validator: Validator) -> bool:
            return validator is self.validator and pick.trial.predictions is not None

        orders: list[Order] = [
            (pick.trial.candidate, [validator])
            for validator in validators
            for pick in picks
            if not is_known(pick, validator)
        ]
        fitted = iter(self.run(orders, experiment))
        return [
            [pick.trial if is_known(pick, validator) else next(fitted) for pick in picks] for validator in validators
        ]


def measure_choice(validator: Validator, choice: Choice, trials: list[Trial]) -> Measured:
    """With each member at the best point of its trial."""
    scorer = validator.scorer
    members = [
        calibrate(trial.predictions, pick.temperature, scorer.classes)
        for pick, trial in zip(choice.picks, trials)
        if trial.predictions is not None
    ]
    combined = choice.combine(members, scorer.classes)
    return scorer.measure(combined, scorer.tune(combined[None], validator.truth).at(0), validator.truth)


def up_to_point(candidate: Candidate, pick: Pick) -> Candidate:
    """A candidate that would stop early, set instead to go exactly as far as the pick did."""
    if not candidate.stops_early:
        return candidate
    path = {name: [v for v in values if v <= pick.params[name]] for name, values in pick.trial.candidate.path.items()}
    return replace(candidate, path=path, stops_early=False)
