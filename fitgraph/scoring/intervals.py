"""Standard errors and 95% intervals, from the losses of rows, groups or time blocks."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaincinv, stdtr, stdtrit

from ..core.arrays import Array
from .measured import Measured, Truth, averaged
from .scorer import Scorer

_TIE = 0.25  # the largest difference, as a share of the loss
_TAIL, _Z = 0.025, 1.96  # what a 95% interval leaves out on each side, and the normal quantile for that
_BORROWED = 0.25  # the weight of a larger sample's variance in a small one's; chosen for coverage in simulation
_MOST_CASES = 100  # for each unit; a standard error that stands for more is too small to believe


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float


def _terms(measured: Measured, truth: Truth) -> Array:
    """Independent parts of a score's sampling error: one for each unit, or for each resample."""
    influence = measured.influence()
    if truth.units is None or measured.is_resampled:
        return influence
    rows = influence.reshape(-1, influence.shape[-1])
    return np.array([np.bincount(truth.units, row) for row in rows]).reshape(*influence.shape[:-1], -1)


def _error_of(terms: Array, truth: Truth) -> Array:
    count = truth.unit_count
    return np.asarray(np.sqrt(np.einsum("...i,...i", terms, terms) * count / max(1, count - 1)))


def standard_error(measured: Measured, truth: Truth) -> Array:
    return _error_of(_terms(measured, truth), truth)


@dataclass(frozen=True)
class Spread:
    """How a loss varies from sample to sample."""

    error: float
    skew: float  # of the estimate, not of one unit
    units: int
    better: float = 0.0  # loss by which the model in question may beat the one that was scored
    # As logarithms of ratios: how far one period's loss may lie from another's, and how it may grow on new rows.
    wander: float = 0.0
    growth: float = 0.0

    @classmethod
    def of(cls, scorer: Scorer, measured: Measured, truth: Truth) -> Spread:
        terms = _terms(measured, truth) * (-1 if scorer.metric.higher_is_better else 1)
        error, units = float(_error_of(terms, truth)), truth.unit_count
        skew = float(((terms / error) ** 3).sum()) if error else 0.0
        if measured.is_resampled:  # each term is a whole deviation, over the root of their number
            skew *= len(terms) ** 0.5
        if not scorer.metric.ranks:
            return cls(error, skew, units if measured.cases is None else max(1, min(units, measured.cases)))
        # A ranking rests on the rarer class, whose few cases may agree by luck.
        cases = _rarest_cases(truth)
        score = (float(measured.value) * cases + 1) / (cases + 2)  # Laplace's rule keeps it short of perfect
        # For a random order this is 1 / (12 cases), the variance of the mean of uniform ranks.
        least_variance = score * (1 - score) / (3 * cases)
        return cls(max(error, least_variance**0.5), skew, min(units, cases))

    def steadied(self, other: Spread) -> Spread:
        """Moved part of the way up to a larger sample's spread: a small one often lacks the rare large losses."""
        at_this_size = other.error**2 * other.units / self.units
        variance = (1 - _BORROWED) * self.error**2 + _BORROWED * at_this_size
        return replace(self, error=max(self.error, variance**0.5))


def _rarest_cases(truth: Truth) -> int:
    """The units that have the rarer class; with more classes, as many as their mean score rests on."""
    units = np.arange(len(truth.y)) if truth.units is None else truth.units
    counts = np.bincount(np.unique(units * truth.classes + truth.y) % truth.classes)
    present = counts[counts > 0]
    return int(present.min() if len(present) <= 2 else len(present) ** 2 / (1 / present).sum())


def interval(scorer: Scorer, value: float, spread: Spread) -> Interval:
    """A t interval, corrected for skew, and widened for whatever else `spread` allows for."""
    loss, t = float(scorer.loss(value)), t_quantile(spread.units)
    if scorer.metric.is_share:
        low, high = _as_proportion(loss, spread.error * t / _Z, spread.units)
    else:
        low, high = _skewed(loss, spread, t)
        # A sample without a mistake shows no spread, yet mistakes as common as this would often leave none in it.
        high = max(high, scorer.least_mistake * min(1, -np.log(_TAIL) / max(1, spread.units)))
    if loss > 0 and (spread.wander or spread.growth):
        low, high = _over_time(loss, low, high, spread)
        high = min(high, 1.0) if scorer.metric.is_share else high
    low = max(0.0, low - spread.better)
    return Interval(value, *sorted(float(scorer.score(end)) for end in (low, high)))


def t_quantile(units: int) -> float:
    return float(stdtrit(max(1, units - 1), 1 - _TAIL))


def _skewed(loss: float, spread: Spread, t: float) -> tuple[float, float]:
    # The Cornish-Fisher expansion of a studentised mean moves its quantiles by skew * (2 z² + 1) / 6, which is what
    # the bootstrap-t finds by resampling. Here it only ever widens, and is capped where the expansion breaks down.
    shift = np.clip(spread.skew * (2 * _Z**2 + 1) / 6, -t / 2, 2 * t)
    below, above = spread.error * (t - min(shift, 0)), spread.error * (t + max(shift, 0))
    # The lower end is taken on the logarithmic scale, so that it stays above 0.
    return loss * np.exp(-below / loss) if loss else 0.0, loss + above


def _over_time(loss: float, low: float, high: float, spread: Spread) -> tuple[float, float]:
    """As ratios to the loss, sampling error and the change between periods are independent, so their squares add."""
    below = np.hypot(np.log(loss / low), spread.wander) if low > 0 else np.inf
    above = np.hypot(np.log(high / loss), spread.wander) + spread.growth
    return loss * np.exp(-below), loss * np.exp(above)


def _as_proportion(loss: float, error: float, units: int) -> tuple[float, float]:
    """Jeffreys' interval, for the number of cases that would give this standard error."""
    loss = min(max(loss, 0.0), 1.0)
    # Near a perfect score the error's floor would stand for hardly any cases, and the interval would span everything.
    share = min(max(loss, 1 / (units + 2)), 1 - 1 / (units + 2))
    cases = min(share * (1 - share) / error**2, _MOST_CASES * units) if error > 1e-12 and 0 < loss < 1 else units
    low, high = betaincinv(cases * loss + 0.5, cases * (1 - loss) + 0.5, [_TAIL, 1 - _TAIL])
    return min(float(low), loss), max(float(high), loss)


@dataclass(frozen=True)
class Gain:
    """How much less loss one model has than another on the same rows."""

    size: float
    error: float
    units: int

    @classmethod
    def of(cls, scorer: Scorer, model: Measured, over: Measured, truth: Truth) -> Gain:
        difference = _terms(model, truth) - _terms(over, truth)
        size = float(scorer.loss(over.value) - scorer.loss(model.value))
        return cls(size, float(_error_of(difference, truth)), truth.unit_count)

    @property
    def p_value(self) -> float:
        """The one-sided p-value of a gain this large between equal models."""
        if not self.error > 1e-12 * abs(self.size) or not np.isfinite(self.size):
            return 0.0 if self.size > 0 else 1.0 if self.size < 0 else 0.5
        return float(stdtr(max(1, self.units - 1), -self.size / self.error))

    def is_tie(self, loss: float) -> bool:
        """Whether two models, one with this loss, are as good as each other for all that these rows show.

        One wild prediction inflates its own standard error, so the difference itself must be small too.
        """
        return abs(self.size) <= min(self.margin, _TIE * loss)

    @property
    def margin(self) -> float:
        """Half the width of its 95% interval."""
        return self.error * t_quantile(self.units)


def score_with_interval(scorer: Scorer, measured: Measured, truth: Truth) -> Interval:
    """With its sampling error alone."""
    return interval(scorer, float(measured.value), Spread.of(scorer, measured, truth))


def mean_with_interval(values: Array, truth: Truth) -> Interval:
    measured = averaged(values, truth)
    value, margin = float(measured.value), float(standard_error(measured, truth)) * t_quantile(truth.unit_count)
    return Interval(value, value - margin, value + margin)


def share_with_interval(is_counted: Array, truth: Truth) -> Interval:
    measured = averaged(is_counted.astype(float), truth)
    error = float(standard_error(measured, truth)) * t_quantile(truth.unit_count) / _Z
    share = float(measured.value)
    if not 0 < share < 1:
        return Interval(share, *_as_proportion(share, error, truth.unit_count))
    # A few units may agree by luck, but cannot tell more than their rows would if those were independent.
    error = max(error, (share * (1 - share) / len(truth.y)) ** 0.5)
    return Interval(share, *_as_proportion(share, error, len(truth.y)))
