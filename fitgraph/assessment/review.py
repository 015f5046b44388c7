"""The model in use, from the predictions that the run has already: its decisions, ranges and weak spots."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, spaced
from ..model.bins import columns_of
from ..model.profile import Profile
from ..model.ranges import Ranges
from ..planning.plan import Plan
from ..scoring.intervals import Interval, share_with_interval
from ..shipping.profiling import profile_of
from .estimate import Assessment, Estimate
from .predictions import Predictions
from .ranges import learn_ranges
from .slices import Slice, binned_inputs, find_slices, row_losses, slice_scorer

REPORTED_LEVEL = 0.9
_REVIEWED_ROWS, _REVIEWED_CELLS = 100_000, 2_500_000  # more would hardly narrow an interval
_WORST_ROWS = 10


@dataclass(frozen=True)
class Decisions:
    """What happens at the cut-off between two classes."""

    flagged: Interval
    precision: Interval
    recall: Interval
    lift: Interval | None  # precision, over the share of all rows that are positive

    @classmethod
    def of(cls, scored: Predictions, intervals: Mapping[str, Interval]) -> Decisions:
        truth, precision = scored.truth, intervals["precision"]
        positive = truth.class_shares[1]
        lift = Interval(*(end / positive for end in vars(precision).values())) if positive else None
        return cls(share_with_interval(scored.answers, truth), precision, intervals["recall"], lift)


@dataclass(frozen=True)
class Coverage:
    """Of the ranges at the reported level."""

    width: float  # the median, among the development rows
    test: Interval | None  # the share of the test rows that they held


@dataclass(frozen=True)
class Review:
    slices: list[Slice]
    worst_rows: Array  # the development rows with the largest losses, the worst first
    ranges: Ranges | None
    coverage: Coverage | None
    profile: Profile  # of the rows that the shipped model was trained on


def review_model(plan: Plan, estimate: Estimate, test: Assessment | None) -> Review:
    data, scored = plan.data, estimate.validated.scored
    sample = _sample(plan, scored)
    inputs = binned_inputs(data, sample.rows)
    by_period = data.times is not None and data.groups is None
    ranges = coverage = None
    if not data.classes:
        ranges = learn_ranges(sample, inputs, by_period)
        coverage = _coverage(plan, ranges, sample, test) if ranges.supports(REPORTED_LEVEL) else None
    if ranges and test and plan.refits_all:
        # Like the model that ships, its ranges learn from the test rows too. In time order those are the latest errors.
        every = _sample(plan, scored.followed_by(test.scored, plan.problem))
        ranges = learn_ranges(every, binned_inputs(data, every.rows), by_period)
    return Review(
        slices=find_slices(plan.problem, scored if data.slices else sample, inputs),
        worst_rows=_worst_rows(plan, scored),
        ranges=ranges,
        coverage=coverage,
        profile=profile_of(plan),
    )


def _sample(plan: Plan, scored: Predictions) -> Predictions:
    most = int(np.clip(_REVIEWED_CELLS / len(plan.data.schema.columns), _REVIEWED_ROWS / 10, _REVIEWED_ROWS))
    return scored if len(scored.answers) <= most else scored.take(spaced(len(scored.answers), most))


def _worst_rows(plan: Plan, scored: Predictions) -> Array:
    """For classes, those whose actual class was given the least probability."""
    scorer = plan.problem.scorer
    losses = row_losses(scorer.usual if scorer.classes else slice_scorer(scorer), scored)
    rows, place, counts = np.unique(scored.rows, return_inverse=True, return_counts=True)
    return np.asarray(rows[np.argsort(-np.bincount(place, losses) / counts, kind="stable")[:_WORST_ROWS]])


def _coverage(plan: Plan, ranges: Ranges, sample: Predictions, test: Assessment | None) -> Coverage:
    def ends(scored: Predictions) -> tuple[Array, Array]:
        columns = columns_of(plan.data.schema, plan.data.inputs.take(scored.rows))
        return ranges(scored.predictions, columns, REPORTED_LEVEL)

    low, high = ends(sample)
    width = float(np.median(high - low))
    if test is None:
        return Coverage(width, None)
    (low, high), truth = ends(test.scored), test.scored.truth
    return Coverage(width, share_with_interval((low <= truth.y) & (truth.y <= high), truth))
