"""How the error changes from one period to the next, which an interval in time order must allow for."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array
from .intervals import Spread
from .scorer import Scorer

# A level that wanders like a random walk gives one period's RMSE this standard deviation, as a logarithm.
_RANDOM_WALK = 0.5
# Nearer the normal's 1.96 than t's for so few folds, since the line above is a floor under their own spread.
_QUANTILE = 2.2
# The period after the table's end lies this many folds after the last one, as the test rows come between.
_FOLDS_AHEAD = 2.75
# A lasting error is a trend that the model has wrong, and grows with the history that it is fitted to.
# The shipped model's is about twice as long as that of a typical fold.
_LONGER_HISTORY = float(np.log(2))
_FASTEST = float(np.log(10))  # a line through four folds says nothing beyond this
_LEAST_GROWTH = 2.0  # in standard errors of the slope


@dataclass(frozen=True)
class Unsteadiness:
    """Both are logarithms of ratios of losses."""

    deviation: float  # the standard deviation of one period's loss, beyond its sampling error
    growth: float  # from the folds as a whole to the next period

    @classmethod
    def of(cls, losses: Array, errors: Array, persistence: float) -> Unsteadiness:
        """From each fold's loss and its standard error, and the share of the squared error that lasts a whole fold."""
        if not (losses > 0).all():
            return cls(0.0, 0.0)
        logs, sampling = np.log(losses), float(np.mean((errors / losses) ** 2))
        # The first fold has so few rows to learn from that it says little, and hides a later rise.
        later = logs[1:] if len(logs) > 3 else logs
        between = later.var(ddof=1) - sampling if len(later) > 1 else 0.0
        variance = max(between, (_RANDOM_WALK * persistence) ** 2)
        places = np.arange(len(later)) - (len(later) - 1) / 2
        growth = persistence * _LONGER_HISTORY
        if len(later) > 2:
            slope = places @ later / (places @ places)
            scatter = ((later - later.mean() - slope * places) ** 2).sum() / (len(later) - 2)
            if slope > _LEAST_GROWTH * (max(sampling, scatter) / (places @ places)) ** 0.5:
                growth = max(growth, later.mean() + slope * (places[-1] + _FOLDS_AHEAD) - np.log(losses.mean()))
        return cls(float(variance) ** 0.5, min(float(growth), _FASTEST))

    def widen(self, scorer: Scorer, spread: Spread, periods: int) -> Spread:
        """For a score from this many periods. The next one differs by its own luck, and by theirs."""
        wander = _QUANTILE * self.deviation * (1 + 1 / periods) ** 0.5
        return replace(spread, wander=wander * scorer.power, growth=spread.growth + self.growth * scorer.power)
