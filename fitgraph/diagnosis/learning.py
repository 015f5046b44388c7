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
from .experimenter import Experimenter, measure_choice

_SHARES = (1 / 8, 1 / 4, 1 / 2)  # of the rows: three doublings up to all of them
_PORTIONS = round(1 / min(_SHARES))
# Each doubling of the rows gains this share of what the one before it gained: a half for a
# parametric model, and up to nearly all of it for a flexible one.
_LEAST_DECAY, _MOST_DECAY = 0.5, 0.85
_PLUNGE = 0.4  # a doubling that takes a third off the loss
_LAST_WEIGHT = 2 / 3  # of the last doubling's own gain, beside what the one before implies
_TIME_SHARE = 0.1  # of the search's time, for the curves
_LEAST_ROWS = 4  # to train on
# The forecast's interval, chosen for coverage in simulation (benchmarks/verdicts.py). At best the last drop was some
# standard errors larger and decays more slowly; at worst most of the gain fails to come.
_STEEP_ERRORS, _STEEP_DECAY, _STEEPEST_DECAY = 1.3, 0.2, 0.95
_GAIN_AT_RISK = 0.7
_OWN_WIDTH = 0.85  # of the nested interval, which already allows for some learning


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
    validator = experimenter.within(experimenter.few_splits(), cost, _TIME_SHARE)
    validators = [*_smaller(experimenter, validator), validator]
    fitted = [
        dict(zip(picks, row)) for row in experimenter.rerun(list(picks.values()), validators, "the learning curves")
    ]
    curves = []
    for choice in choices:
        sized = [
            (size, [row[pick.trial.candidate.key] for pick in choice.picks]) for size, row in zip(validators, fitted)
        ]
        complete = [(size, list(filter(None, trials))) for size, trials in sized if all(trials)]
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
        return np.asarray((problem.stratifier.deal(train, _PORTIONS, random) + 0.5) / _PORTIONS)

    ranked = [(split, ranks(split.train)) for split in validator.study.splits]
    studies = [
        replace(validator.study, name=f"{share}", splits=[Split(s.train[rank < share], s.scored) for s, rank in ranked])
        for share in _SHARES
    ]
    usable = [study for study in studies if all(len(split.train) >= _LEAST_ROWS for split in study.splits)]
    return experimenter.session.validators_for(usable, f"{validator.label} share") if usable else []


def _curve(choice: Choice, sized: list[tuple[Validator, list[Trial]]]) -> LearningCurve:
    validator, picks = sized[-1][0], choice.picks
    measured = [measure_choice(validator, choice, trials) for _, trials in sized]
    return LearningCurve(
        choice.family,
        [round(np.mean([len(split.train) for split in size.study.splits])) for size, _ in sized],
        [float(sum(pick.share * t.train[t.best] for pick, t in zip(picks, trials))) for _, trials in sized],
        [float(m.value) for m in measured],
        [float(standard_error(m, validator.truth)) for m in measured],
        [Gain.of(validator.scorer, larger, smaller, validator.truth) for smaller, larger in pairwise(measured)],
    )


@dataclass(frozen=True)
class _Trend:
    """How the loss falls with the rows. Gains are logarithms of ratios, so that no forecast passes a perfect score."""

    drop: float  # the gain of the curve's last doubling
    decay: float  # each doubling gains this share of what the one before it gained

    @classmethod
    def of(cls, losses: Array, noise: float) -> _Trend:
        """`noise` is the standard error of the last drop."""
        *earlier, last = -np.diff(np.log(losses))
        before = max(earlier[-1], 0.0) if earlier else 0.0
        decay = float(np.clip(last / before, _LEAST_DECAY, _MOST_DECAY)) if before else _LEAST_DECAY
        # A plunge between two small sizes is a model finding its feet, and says little about the next step.
        if before > _PLUNGE and last < _LEAST_DECAY * before:
            decay = (_LEAST_DECAY + _MOST_DECAY) / 2
        implied = min(before * decay, 2 * max(last, 0) + noise)
        return cls(max(0.0, _LAST_WEIGHT * last + (1 - _LAST_WEIGHT) * implied), decay)

    def ratio(self, start: float, end: float) -> float:
        """Of the losses at two sizes, each given in doublings past the curve's last point.

        Doubling k gains drop * decay**k, and that geometric series sums to the gain below.
        """
        gain = self.drop * self.decay * (self.decay**start - self.decay**end) / (1 - self.decay)
        return float(np.exp(-gain))

    def steepest(self, noise: float) -> _Trend:
        return _Trend(self.drop + _STEEP_ERRORS * noise, min(_STEEPEST_DECAY, self.decay + _STEEP_DECAY))


def forecast(experimenter: Experimenter, curve: LearningCurve, estimate: Estimate) -> Forecast | None:
    """Carries the nested estimate along the learning curve's trend, to twice the development rows."""
    scorer, rows = experimenter.validator.scorer, len(experimenter.session.plan.development)
    if (known := estimate.validated.intervals.get(scorer.name)) is None:
        return None
    losses, last = np.maximum(scorer.loss(np.array(curve.validation)), 1e-12), curve.gains[-1]
    noise = last.error / losses[-1]
    trend = _Trend.of(losses, noise)

    trained = np.mean([len(split.train) for split in estimate.validated.scored.splits])
    start = max(0.0, np.log2(trained / curve.rows[-1]))
    now = np.log2(rows / curve.rows[-1])
    loss, ratio = scorer.loss(known.estimate), trend.ratio(start, now + 1)
    middle = loss * ratio

    # Each end adds the doubt about today's loss to the doubt about the gain, as independent errors.
    below, above = np.sort(scorer.loss(np.array([known.low, known.high]))) - loss
    steepest = loss * trend.steepest(noise).ratio(start, now + 1)
    low = middle - np.hypot(_OWN_WIDTH * below * ratio, middle - steepest)
    high = middle + np.hypot(_OWN_WIDTH * above, _GAIN_AT_RISK * (loss - middle))
    ends = sorted(float(scorer.score(end)) for end in (max(0.0, low), high))
    gain = loss * trend.ratio(start, now) - middle
    return Forecast(2 * rows, Interval(float(scorer.score(middle)), *ends), gain, last.p_value)
