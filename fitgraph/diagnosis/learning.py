"""Learning curves, and a forecast of the error at twice the data."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..assessment.estimate import Estimate
from ..core.arrays import Array
from ..scoring.intervals import Gain, Interval, standard_error
from ..search.choice import Choice
from ..search.trial import Trial, Validator
from ..splits.schemes import Split
from .experimenter import Experimenter, measure_average

_SHARES = (1 / 8, 1 / 4, 1 / 2)
# Each doubling of the rows gains this share of what the one before it gained: a half for a
# parametric model, and up to nearly all of it for a flexible one.
_SLOWEST, _FASTEST = 0.5, 0.85


@dataclass(frozen=True)
class LearningCurve:
    family: str
    rows: list[int]
    train: list[float]
    validation: list[float]
    spread: list[float]
    gains: list[Gain]  # of each size over the one before


@dataclass(frozen=True)
class Forecast:
    rows: int
    score: Interval
    gain: float  # in loss, from the development rows to twice as many
    p_value: float  # of a curve this steep, were it noise


def learning_curves(experimenter: Experimenter) -> list[LearningCurve]:
    """For the choice that ships, and for its best member or its closest rival.

    At each size the path is read anew; other settings stay.
    """
    scorer, final = experimenter.validator.scorer, experimenter.searched.final
    others = [c for name, c in final.by_family.items() if name != experimenter.shipped.family]
    choices = [experimenter.shipped, *sorted(others, key=lambda choice: scorer.loss(choice.score))[:1]]
    picks = {pick.trial.candidate.key: pick for choice in choices for pick in choice.picks}
    cost = sum(experimenter.space(pick.family).seconds(pick.trial.candidate) for pick in picks.values())
    validator = experimenter.within(experimenter.few_splits(), cost, 0.1)
    validators = [*_smaller(experimenter, validator), validator]
    fitted = [
        dict(zip(picks, row)) for row in experimenter.rerun(list(picks.values()), validators, "the learning curves")
    ]
    curves = []
    for choice in choices:
        sized = [(j, [row[pick.trial.candidate.key] for pick in choice.picks]) for j, row in zip(validators, fitted)]
        complete = [(j, list(filter(None, trials))) for j, trials in sized if all(trials)]
        if (
            len(complete) < 2
            or complete[-1][0] is not validator
            or (experimenter.skipped and len(complete) < len(validators))
        ):
            break
        curves.append(_curve(choice, complete))
    return curves


def _smaller(experimenter: Experimenter, validator: Validator) -> list[Validator]:
    problem, random = validator.problem, np.random.default_rng([validator.problem.settings.seed, 5])

    def ranks(train: Array) -> Array:
        """From 0 to 1: the newest rows first, or whole units in a random order that keeps the classes."""
        if problem.timeline:
            return np.asarray(np.argsort(np.argsort(-problem.timeline.times[train], kind="stable")) / len(train))
        return (problem.stratifier.deal(train, 8, random) + 0.5) / 8

    ranked = [(split, ranks(split.train)) for split in validator.study.splits]
    studies = [
        replace(validator.study, name=f"{share}", splits=[Split(s.train[rank < share], s.scored) for s, rank in ranked])
        for share in _SHARES
    ]
    usable = [study for study in studies if all(len(split.train) >= 4 for split in study.splits)]
    return experimenter.session.validators_for(usable, f"{validator.label} share") if usable else []


def _curve(choice: Choice, sized: list[tuple[Validator, list[Trial]]]) -> LearningCurve:
    validator, picks = sized[-1][0], choice.picks
    measured = [measure_average(validator, picks, trials) for _, trials in sized]
    return LearningCurve(
        choice.family,
        [round(np.mean([len(split.train) for split in j.study.splits])) for j, _ in sized],
        [float(sum(pick.share * t.train[t.best] for pick, t in zip(picks, trials))) for _, trials in sized],
        [float(m.value) for m in measured],
        [float(standard_error(m.influence(), validator.truth)) for m in measured],
        [Gain.of(validator.scorer, larger, smaller, validator.truth) for smaller, larger in pairwise(measured)],
    )


def forecast(experimenter: Experimenter, curve: LearningCurve, estimate: Estimate) -> Forecast | None:
    scorer, plan = experimenter.validator.scorer, experimenter.session.plan
    if scorer.name not in estimate.validated.intervals:
        return None
    loss = scorer.loss(estimate.validated.intervals[scorer.name].estimate)
    # Gains are taken as ratios, so that no forecast passes a perfect score.
    losses = np.maximum(scorer.loss(np.array(curve.validation)), 1e-12)
    drops, last = -np.diff(np.log(losses)), curve.gains[-1]
    before = max(drops[-2], 0.0) if len(drops) > 1 else 0.0
    decay = float(np.clip(drops[-1] / before, _SLOWEST, _FASTEST)) if before else _SLOWEST
    # A plunge between two small sizes is a model finding its feet, and says little about the next step.
    drop = max(0.0, (2 * drops[-1] + min(before * decay, 2 * max(drops[-1], 0) + last.error / losses[-1])) / 3)
    trained = np.mean([len(split.train) for split in estimate.validated.scored.splits])
    start, now, twice = (
        np.log2(rows / curve.rows[-1]) for rows in (trained, len(plan.development), 2 * len(plan.development))
    )

    def at(doublings: float, decay: float, drop: float) -> float:
        return float(loss * np.exp(-drop * decay * (decay ** max(start, 0) - decay**doublings) / (1 - decay)))

    middle, known = at(twice, decay, drop), estimate.validated.intervals[scorer.name]
    below, above = np.sort(scorer.loss(np.array([known.low, known.high]))) - loss
    steepest = at(twice, min(0.95, decay + 0.2), drop + 1.3 * last.error / losses[-1])
    low = middle - np.hypot(0.85 * below * middle / max(loss, 1e-300), middle - steepest)
    high = middle + np.hypot(0.85 * above, 0.7 * (loss - middle))
    ends = sorted(float(scorer.loss(end)) for end in (max(0.0, low), high))
    gain = at(now, decay, drop) - middle
    return Forecast(2 * len(plan.development), Interval(float(scorer.loss(middle)), *ends), gain, last.p_value)
