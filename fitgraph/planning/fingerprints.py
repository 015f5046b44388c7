"""Finds subjects that no column names, by the numbers that their rows repeat."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from ..core.arrays import Array, crossed
from ..tables import names
from ..tables.dataset import Source
from .likeness import (
    ALIKE,
    COMPARED_COLUMNS,
    LEAST_SUBJECTS,
    Sample,
    Subjects,
    are_alike,
    could_name_subjects,
    count_pairs,
)

_PAIRED_COLUMNS, _FINGERPRINTS = 12, 3
_FEWER_THAN_BY_CHANCE = 0.8  # subjects, as a share of the combinations that shuffled columns would make
# Two columns must repeat together this many times as often as by chance, with standard errors on top for the many
# pairs of columns that are tried.
_MORE_THAN_BY_CHANCE, _ERRORS = 1.2, 6
# A column is constant within subjects if it keeps these shares of their pairs of rows; records have their slips.
_KEPT, _KEPT_BEYOND_CHANCE = 0.9, 0.7
_IN_RUNS = 0.8  # of the rows repeat the value above them
_UNSORTED = 0.25  # of the changes go against the usual direction
_NUMBERS_USED = 1.1  # for each subject, as a few may have left the table

# Columns from which to build a fingerprint, and the pairs of rows that share their values by more than chance.
_Start = tuple[list[int], float]


def find_fingerprints(source: Source, sample: Sample) -> Iterator[Subjects]:
    """Sets of inputs, such as age and height, whose values repeat together far more often than by chance."""
    usable = {
        column: codes
        for column, codes in sample.repeating.items()
        if not names.is_shared(sample.names[column]) and not names.is_calendar(sample.names[column])
    }
    for starts in (_pairs_of_columns(usable), _single_columns(sample, usable)):
        tried: list[set[int]] = []
        for start, true_pairs in starts:
            if len(tried) == _FINGERPRINTS or any(set(start) <= columns for columns in tried):
                continue
            columns, codes = _widened(usable, start, true_pairs)
            tried.append(set(columns))
            if not could_name_subjects(codes, LEAST_SUBJECTS // 2) or _describes_something_shared(sample, columns):
                continue
            chosen = tuple(sorted(sample.names[column] for column in columns))
            labels = source.subjects(chosen)[sample.data.positions]
            if _hold_most_rows(sample, start if len(start) == 1 else columns, len(pd.unique(labels))):
                key = next((sample.names[c] for c in columns if _numbers_them(sample, c, labels)), None)
                yield Subjects(labels, key, () if key else chosen)


def _single_columns(sample: Sample, usable: dict[int, Array]) -> Iterator[_Start]:
    """Numbers whose rows are far more alike than those of the next value up, as no measurement's are."""
    for column in filter(sample.is_number, list(usable)[:COMPARED_COLUMNS]):
        codes = usable[column]
        if not could_name_subjects(codes, LEAST_SUBJECTS // 2) or not (both := sample.likeness(codes, column, True)):
            continue
        inputs, target = both
        are_many = could_name_subjects(codes) or names.is_unit(sample.names[column])
        is_listed = target > ALIKE / 2 and _comes_in_runs(codes[np.argsort(sample.rows)])
        if is_listed or (are_many and are_alike(inputs, target)):
            yield [column], count_pairs(codes)


def _comes_in_runs(codes: Array) -> bool:
    """Whether the table lists one value's rows after another's, although it is not sorted by them."""
    steps = np.diff(codes)
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    return bool(np.mean(steps == 0) > _IN_RUNS and min(rises, falls) > _UNSORTED * (rises + falls))


def _pairs_of_columns(usable: dict[int, Array]) -> list[_Start]:
    """The pairs whose values repeat together, the most striking first."""
    starts: list[tuple[float, _Start]] = []
    for first, second in combinations(list(usable)[:_PAIRED_COLUMNS], 2):
        fine, coarse = usable[first], usable[second]
        cells, counts = np.unique(crossed(fine, coarse), return_counts=True)
        together = float(counts @ (counts - 1)) / 2
        by_chance = count_pairs(fine) * count_pairs(coarse) / (len(fine) * (len(fine) - 1) / 2)
        # Columns that merely rise together also pair a value with the next one. A subject's do not.
        row = int(coarse.max()) + 2
        for step in (1, row - 1, row, row + 1):
            place = np.minimum(np.searchsorted(cells, cells + step), len(cells) - 1)
            by_chance = max(by_chance, (counts * counts[place])[cells[place] == cells + step].sum() / 2)
        if together > _MORE_THAN_BY_CHANCE * by_chance + _ERRORS * by_chance**0.5 + LEAST_SUBJECTS / 2:
            starts.append((together / max(by_chance, 1), ([first, second], together - by_chance)))
    return [start for _, start in sorted(starts, key=lambda ranked: -ranked[0])]


def _widened(usable: dict[int, Array], start: list[int], true_pairs: float) -> tuple[list[int], Array]:
    """The start with every other column that is constant within its subjects, and each row's subject."""
    columns, codes = list(start), pd.factorize(crossed(usable[start[0]], usable[start[-1]]))[0]
    every_pair = len(codes) * (len(codes) - 1) / 2
    for column in list(usable)[:COMPARED_COLUMNS]:
        finer, before = pd.factorize(crossed(codes, usable[column]))[0], count_pairs(codes)
        by_chance, kept = count_pairs(usable[column]) / every_pair, count_pairs(finer)
        # It keeps nearly all true pairs, and more of them than a column that is nearly always the same would.
        beyond_chance = kept - by_chance * before >= _KEPT_BEYOND_CHANCE * (1 - by_chance) * true_pairs
        is_constant = kept >= _KEPT * true_pairs and beyond_chance
        if column not in columns and by_chance < 1 and is_constant:
            columns, codes = [*columns, column], finer
    return columns, codes


def _hold_most_rows(sample: Sample, columns: list[int], count: int) -> bool:
    """Whether the table as a whole repeats these values, rather than a few rows making all the pairs.

    `count` is the number of subjects that they give.
    """
    rows = np.arange(len(sample.data))
    finest, *others = (
        pd.factorize(sample.values(column, rows))[0] for column in sorted(columns, key=list(sample.repeating).index)
    )
    shuffled = np.random.default_rng(0).permutation(finest if others else rows)
    for codes in others:
        shuffled = pd.factorize(crossed(shuffled, codes))[0]
    return bool(count <= _FEWER_THAN_BY_CHANCE * (shuffled.max() + 1))


def _describes_something_shared(sample: Sample, columns: list[int]) -> bool:
    """Whether these are facts about a neighbourhood or the like, which its own column has been tried for."""
    for other, codes in sample.repeating.items():
        is_place = names.is_shared(sample.names[other]) or not sample.is_number(other)
        if is_place and (pairs := count_pairs(codes)) and could_name_subjects(codes, LEAST_SUBJECTS // 2):
            kept = (count_pairs(crossed(codes, sample.repeating[column])) for column in columns)
            if min(kept) >= _KEPT * pairs:
                return True
    return False


def _numbers_them(sample: Sample, column: int, labels: Array) -> bool:
    """Whether a column gives each subject a whole number of its own, counting up."""
    values = sample.values(column, np.arange(len(labels)))
    distinct = np.unique(values)
    if not sample.is_number(column) or len(distinct) != len(pd.unique(labels)) or np.isinf(distinct[0]):
        return False
    # From 1 or 1001, say. Heights also fill their range, but start anywhere.
    counts_up = (np.ptp(distinct) < _NUMBERS_USED * len(distinct) and distinct[0] % 100 <= 1) or (
        np.diff(values) >= 0
    ).all()
    return bool(counts_up and not (distinct % 1).any())
