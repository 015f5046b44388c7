"""Where the model is wrong: its error and bias in each band or level of a column."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..model.bins import Bins, columns_of
from ..planning.problem import Problem
from ..scoring.intervals import Interval, mean_with_interval, score_with_interval, share_with_interval
from ..scoring.scorer import Scorer
from ..tables.dataset import Dataset
from ..tables.slices import SliceColumn
from .predictions import Predictions
from .unevenness import LEAST_ROWS, Excess, bar_for, significant_columns, uniform_ranks

_BANDS, _LEVELS = 5, 60
_COLUMNS_SHOWN = 3
MOST_SLICES_IN_ORDER = 14  # of more slices, the weakest come first, but those too small to tell come last
# Beyond being significant, a slice stands out if its error is this many times that of all rows, or if its bias
# differs from theirs by this share of their RMSE.
_WORSE, _BIASED = 1.2, 0.25
_LEAST_UNITS = 3  # for an interval


@dataclass(frozen=True)
class Slice:
    column: str
    label: str
    rows: int
    error: Interval
    bias: Interval | None  # predicted less actual; none for more than two classes
    flagged: Interval | None  # for two classes, the share of the rows that are predicted to be positive
    actual: float | None  # the mean target, or the share that is positive
    stands_out: str | None  # by its error, or by its bias


@dataclass(frozen=True)
class Binned:
    """A column, for the rows of some predictions."""

    column: SliceColumn
    bins: Bins
    places: Array  # each row's bin

    @classmethod
    def of(cls, column: SliceColumn, rows: Array | slice) -> Binned:
        values = np.ascontiguousarray(column.values[rows])
        bins = Bins.of(values, _BANDS, _LEVELS)
        return cls(column, bins, bins(values))

    def label(self, place: int) -> str:
        starts, kind = self.bins.starts, self.bins.kind
        if place == len(starts):
            return "any other" if kind == "levels" else "blank"
        if kind == "levels":
            return self.column.levels.get(int(starts[place])) or "blank"
        if kind == "values":
            return self._spelled(starts[place])
        if place == len(starts) - 1:
            return f"{self._spelled(starts[place])} or {'later' if self.column.kind == 'date' else 'more'}"
        below = f"{'before' if self.column.kind == 'date' else 'under'} {self._spelled(starts[place + 1])}"
        return f"{self._spelled(starts[place])} to {below}" if place else below

    def _spelled(self, value: float) -> str:
        if self.column.kind == "date":
            days = np.unique(self.bins.starts // 86_400)
            return f"{pd.Timestamp(value, unit='s'):%Y-%m-%d{'' if len(days) == len(self.bins.starts) else ' %H:%M'}}"
        if self.column.kind == "boolean":
            return "true" if value else "false"
        return f"{value:,.10g}" if abs(value) >= 10_000 else f"{value:.10g}"  # a year takes no comma


def binned_inputs(data: Dataset, rows: Array) -> dict[str, Binned]:
    return {
        name: Binned.of(SliceColumn(data.kinds[name], values, data.levels[name]), slice(None))
        for name, values in columns_of(data.schema, data.inputs.take(rows)).items()
    }


def slice_scorer(scorer: Scorer) -> Scorer:
    """A metric such as F1 or R² changes with a slice's mix of targets, and would not show where the model is weak."""
    return scorer if scorer.metric.by_row else scorer.usual


def row_losses(scorer: Scorer, scored: Predictions) -> Array:
    """In the order of the rows' own losses, which their influences keep."""
    sign = -1 if scorer.metric.higher_is_better else 1
    return np.asarray(sign * scored.measure(scorer).influence() / scored.truth.shares)


def find_slices(problem: Problem, scored: Predictions, inputs: Mapping[str, Binned]) -> list[Slice]:
    """Those of the columns that the user named, or else of the few `inputs` in which some slice stands out."""
    scorer, rows = slice_scorer(problem.scorer), scored.rows
    named = {name: Binned.of(column, rows) for name, column in problem.data.slices.items()}
    columns, evidence = named or inputs, _Evidence.of(scorer, scored)
    p_values = {name: evidence.p_values(column.places) for name, column in columns.items()}
    bar = bar_for(p_values)

    def slices(name: str) -> list[Slice]:
        column, is_significant = columns[name], p_values[name] < bar
        places = {place: np.flatnonzero(column.places == place) for place in np.unique(column.places).tolist()}
        own = [evidence.describe(name, column.label(n), rows, is_significant[:, n]) for n, rows in places.items()]
        if len(own) <= MOST_SLICES_IN_ORDER:
            return own
        return sorted(
            own, key=lambda one: (not one.stands_out, one.rows < LEAST_ROWS, -scorer.loss(one.error.estimate))
        )

    if named:
        return [one for name in named for one in slices(name)]
    telling = (own for own in map(slices, significant_columns(p_values)) if any(one.stands_out for one in own))
    return [one for own in islice(telling, _COLUMNS_SHOWN) for one in own]


@dataclass(frozen=True)
class _Evidence:
    scorer: Scorer
    scored: Predictions
    loss: float
    row_losses: Array  # as they are tested
    residuals: Array | None  # predicted less actual
    tested_residuals: Array | None  # as shares of the prediction, where the metric counts errors in proportion

    @classmethod
    def of(cls, scorer: Scorer, scored: Predictions) -> _Evidence:
        # Rounded, since equal losses with unequal weights would differ in their last digits.
        loss, losses = scorer.loss(scored.score(scorer)), row_losses(scorer, scored).astype(np.float32)
        if scorer.classes:  # ranks would go by the many easy rows, which add next to nothing
            residuals = scored.predictions - scored.truth.y if scorer.classes == 2 else None
            return cls(scorer, scored, loss, losses.astype(float), residuals, residuals)
        residuals = scored.answers - scored.truth.y
        sizes = np.maximum(scored.answers, scored.truth.y.mean() / 100) if scorer.metric.needs_target else 1
        return cls(scorer, scored, loss, uniform_ranks(losses), residuals, residuals / sizes)

    @cached_property
    def _tests(self) -> list[Excess]:
        """Of the loss and then, where there is one, of the bias."""
        truth, probabilities = self.scored.truth, self.scored.predictions
        if self.tested_residuals is None:
            return [Excess(self.row_losses, truth)]
        variances = probabilities * (1 - probabilities) if truth.classes else None
        return [Excess(self.row_losses, truth), Excess(self.tested_residuals, truth, variances)]

    def p_values(self, places: Array) -> Array:
        """A column for each bin: of a higher loss and then, where there is a bias, of a higher and a lower one."""
        of_loss, *of_bias = (test.p_values(places) for test in self._tests)
        return np.concatenate([of_loss[:1], *of_bias])

    def describe(self, column: str, label: str, places: Array, is_significant: Array) -> Slice:
        scorer, own = self.scorer, self.scored.take(places)
        truth = own.truth

        def unless_too_few(score: Interval) -> Interval:
            return score if truth.unit_count >= _LEAST_UNITS else Interval(score.estimate, np.nan, np.nan)

        error = unless_too_few(score_with_interval(scorer, own.measure(scorer), truth))
        is_worse = is_significant[0] and scorer.loss(error.estimate) > _WORSE**scorer.power * self.loss
        is_biased = is_significant[1:].any() and self._has_a_large_bias(places)
        bias = None if self.residuals is None else unless_too_few(mean_with_interval(self.residuals[places], truth))
        return Slice(
            column=column,
            label=label,
            rows=len(np.unique(own.rows)),
            error=error,
            bias=bias,
            flagged=unless_too_few(share_with_interval(own.answers, truth)) if truth.classes == 2 else None,
            actual=float(truth.y @ truth.shares) if bias else None,
            stands_out="error" if is_worse else "bias" if is_biased else None,
        )

    def _has_a_large_bias(self, places: Array) -> bool:
        residuals, shares = self.tested_residuals, self.scored.truth.shares
        assert residuals is not None
        beyond_the_rest = abs(np.average(residuals[places], weights=shares[places]) - residuals @ shares)
        return bool(beyond_the_rest > _BIASED * (residuals**2 @ shares) ** 0.5)
