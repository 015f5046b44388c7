"""The outer folds, and each study's own splits, for every validation scheme."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from ..core import limits
from ..core.arrays import Array
from ..core.errors import InputError
from ..settings.definition import Settings
from ..tables.dataset import Dataset
from ..tables.roles import VALIDATION
from .draw import Draw
from .forward import Timeline
from .splitter import Splitter
from .stratified import Stratifier

_HOLDOUT_SHARE = 0.25  # of the development rows, which makes the usual 60 / 20 / 20
_FOLDS_FOR_PAIRS = 4


@dataclass(frozen=True, eq=False)
class Split:
    train: Array
    scored: Array
    fold: int = 0
    repeat: int = 0


@dataclass(frozen=True, eq=False)
class Study:
    """One search. It may read `rows`, and nothing else."""

    name: int | str  # the outer fold's number, or "final"
    rows: Array
    splits: list[Split]
    outer: Split | None = None


@dataclass(frozen=True)
class Schemes:
    data: Dataset
    settings: Settings
    draw: Draw
    timeline: Timeline | None
    splitter: Splitter | None = None  # the user's own, for the outer folds

    @property
    def stratifier(self) -> Stratifier:
        return self.draw.by_unit

    def studies(self, development: Array, nested: bool) -> list[Study]:
        """A study for each outer fold, then the final one."""
        self._refuse_too_many(development, nested)
        if self.splitter and (self.timeline or self.splitter.runs_forward):
            return self._own_forward_studies(self.splitter, development, nested)
        if self.timeline:
            return self._forward_studies(self.timeline, development, nested)
        kfold = self.settings.validation == "kfold" and not self._has_own_validation(development)
        outer = self._outer_folds(development) if nested or kfold else []
        studies = []

        @cache
        def without_both(pair: frozenset[Split]) -> Array:
            first, second = pair
            return _without(first.train, second.scored)

        for number, split in enumerate(outer if nested else []):
            others = [other for other in outer if other.repeat == split.repeat and other is not split]
            if kfold and len(others) >= _FOLDS_FOR_PAIRS - 1 and self._are_folds([split, *others], development):
                inner = [Split(without_both(frozenset([split, other])), other.scored, other.fold) for other in others]
            else:
                inner = self._own_splits(split.train, number + 1)
            studies.append(Study(number, split.train, inner, split))
        return [*studies, Study("final", development, outer if kfold else self._own_splits(development, 0))]

    def _are_folds(self, splits: list[Split], rows: Array) -> bool:
        """Whether each row is scored by one split, and trained on by all the others."""
        if self.splitter is None:
            return True
        are_complements = all(len(split.train) + len(split.scored) == len(rows) for split in splits)
        return are_complements and sum(len(split.scored) for split in splits) == len(rows)

    def _own_forward_studies(self, splitter: Splitter, development: Array, nested: bool) -> list[Study]:
        """Each study must run forward too, so the splitter also divides its rows."""
        if self.settings.validation != "kfold" or self._has_own_validation(development):
            raise InputError("cv runs forward and also scores the candidates, so drop validation, or its rows.")
        outer = _numbered(splitter.split(development))
        studies = [
            Study(number, split.train, _numbered(splitter.split(split.train, may_lose_some=True)), split)
            for number, split in enumerate(outer if nested else [])
        ]
        return [*studies, Study("final", development, outer)]

    def _refuse_too_many(self, rows: Array, nested: bool) -> None:
        settings = self.settings
        folds = settings.folds if self.data.folds is None else len(np.unique(self.data.folds[rows]))
        if settings.validation == "loo":
            return  # it has a limit of its own
        if settings.validation == "holdout" or self._has_own_validation(rows):
            splits = folds * settings.repeats if nested else 1
        elif settings.validation == "kfold":
            splits = folds * settings.repeats * (folds if nested else 1)
        else:
            splits = (settings.repeats if settings.repeats > 1 else settings.folds) * (folds if nested else 1)
        fix = "lower folds or repeats"
        limits.refuse_above(limits.SPLITS, splits, "splits", fix)
        limits.refuse_above(limits.SPLIT_ROWS, splits * len(rows), f"rows in {splits:,} splits", fix)

    def _random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, *purpose])

    def _has_own_validation(self, rows: Array) -> bool:
        return self.data.sides is not None and bool((self.data.sides[rows] == VALIDATION).any())

    def _own_validation(self, rows: Array) -> list[Split]:
        assert self.data.sides is not None
        split = _by_mask(rows, self.data.sides[rows] == VALIDATION)
        return [Split(self.timeline.before(split.train, split.scored), split.scored) if self.timeline else split]

    def _outer_folds(self, rows: Array) -> list[Split]:
        if self.splitter:
            return _numbered(self.splitter.split(rows))
        if self.data.folds is not None:
            if len(np.unique(self.data.folds[rows])) < 2:
                raise InputError("fold_column has one fold among the development rows; it needs two or more.")
            return _by_fold(rows, self.data.folds[rows])
        folds, repeats = self.settings.folds, self.settings.repeats if self.settings.validation == "kfold" else 1
        if (units := self.stratifier.count(rows)) < folds:
            what = "groups" if self.data.groups is not None else "distinct rows"
            raise InputError(
                f"{folds} folds need at least {folds} {what} besides the test rows, but there are {units}."
            )
        dealt = (self.draw.deal(rows, folds, [self.settings.seed, 1, repeat]) for repeat in range(repeats))
        return [split for repeat, fold in enumerate(dealt) for split in _by_fold(rows, fold, repeat)]

    def _own_splits(self, rows: Array, study: int) -> list[Split]:
        settings, random, units = self.settings, self._random(2, study), self.stratifier.count(rows)
        if self._has_own_validation(rows):
            return self._own_validation(rows)
        if settings.validation == "kfold":
            return _by_fold(rows, self.stratifier.deal(rows, min(units, max(3, settings.folds)), random))
        if settings.validation == "loo":
            limits.refuse_above(limits.LEAVE_ONE_OUT, units, "leave-one-out splits", "use validation kfold")
            return _by_fold(rows, self.stratifier.units[rows])
        if settings.validation == "holdout":
            return [_by_mask(rows, self.stratifier.hold_out(rows, _HOLDOUT_SHARE, random))]
        draws = range(settings.repeats if settings.repeats > 1 else settings.folds)
        return [_by_mask(rows, self.stratifier.hold_out(rows, 1 / settings.folds, random), 0, n) for n in draws]

    def _forward_studies(self, timeline: Timeline, development: Array, nested: bool) -> list[Study]:
        folds, holdout = self.settings.folds, self.settings.validation == "holdout"
        share = 1 / min(folds, 4)

        def forward(rows: Array, edges: list[float]) -> list[Split]:
            spans = enumerate(pairwise(edges))
            splits = [Split(*timeline.split(rows, *span, share, self._random(3, n)), n) for n, span in spans]
            return [split for split in splits if len(split.train) > 1 and len(split.scored)]

        def inner(rows: Array, edges: list[float]) -> list[Split]:
            if self._has_own_validation(rows):
                return self._own_validation(rows)
            if holdout or not (splits := forward(rows, edges)):
                return forward(rows, [*timeline.starts(rows, np.array([1 - _HOLDOUT_SHARE])), np.inf])
            return splits

        blocks = np.arange(1, folds + 2) / (folds + 2)
        edges = [*timeline.starts(development, blocks), np.inf] if nested or not holdout else []
        outer = forward(development, edges[1:]) if nested else []
        if nested and len(outer) < folds:
            raise InputError(
                "The gap or the groups leave an outer fold without rows; use a smaller gap or fewer folds."
            )
        studies = [Study(split.fold, split.train, inner(split.train, edges), split) for split in outer]
        return [*studies, Study("final", development, inner(development, edges))]


def _by_mask(rows: Array, scored: Array, fold: int = 0, repeat: int = 0) -> Split:
    return Split(rows[~scored], rows[scored], fold, repeat)


def _by_fold(rows: Array, folds: Array, repeat: int = 0) -> list[Split]:
    return [_by_mask(rows, folds == label, number, repeat) for number, label in enumerate(np.unique(folds))]


def _numbered(pairs: list[tuple[Array, Array]]) -> list[Split]:
    """A split that scores a row again starts a new repeat."""
    splits: list[Split] = []
    current: list[Array] = []  # the rows scored in this repeat
    repeat = 0
    for train, scored in pairs:
        if current and np.isin(scored, np.concatenate(current)).any():
            current, repeat = [], repeat + 1
        splits.append(Split(train, scored, len(current), repeat))
        current.append(scored)
    return splits


def _without(rows: Array, others: Array) -> Array:
    is_kept = np.ones(max(rows.max(initial=0), others.max(initial=0)) + 1, dtype=bool)
    is_kept[others] = False
    return np.asarray(rows[is_kept[rows]])
