"""Finds the subjects to which rows belong: by a column that names them, or by inputs that repeat together."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import rankdata

from ..model.arrays import Array, spaced
from ..tables import names
from ..tables.dataset import Dataset, Source
from ..tables.hashing import hash_inputs
from . import dependence

_ROWS = 20_000
_COMPARED_COLUMNS, _PAIRED_COLUMNS, _FINGERPRINTS = 40, 12, 3
# A few values are kinds of thing rather than subjects, unless the name says otherwise.
_LEAST_SUBJECTS, _LEAST_NAMED_SUBJECTS = 20, 6
_LARGEST_SUBJECT = 0.2  # as a share of the rows; a commoner value is a default
_VISITS = 20  # the most rows that a subject is expected to have, where nothing else says that it is one
# A column's likeness is 0 where two rows of a subject differ as much as any two, and 1 where they never do.
_ALIKE, _NEARLY_CONSTANT, _CONSTANT = 0.5, 0.85, 0.99
_LEAST_SHARED_ERROR = 0.1
_FEWER_THAN_BY_CHANCE = 0.8  # subjects, as a share of the combinations that shuffled columns would make

# Columns from which to build a fingerprint, and the pairs of rows that share their values by more than chance.
_Start = tuple[list[int], float]


@dataclass(frozen=True, eq=False)
class Subjects:
    labels: Array  # a number for each row
    key: str | None = None  # the column that names them, which is then no input
    columns: tuple[str, ...] = ()  # or the inputs that tell them apart, which stay inputs
    certain: bool = False  # an identifier, which needs no test

    @cached_property
    def count(self) -> int:
        return len(pd.unique(self.labels))

    @property
    def are_people(self) -> bool:
        return self.key is not None and names.is_subject(self.key)


def possible_subjects(source: Source, data: Dataset, development: Array) -> list[Subjects]:
    """The groupings that look like subjects, the likeliest first."""
    random = np.random.default_rng(0)
    sample = _Sample(data, random.choice(development, min(len(development), _ROWS), replace=False))
    keyed = [*_identifiers(source, data), *_categories(source, sample)]
    # An identifier that only a few rows repeat must not hide the subjects of all the others.
    main = [one for one in keyed if one.count <= 0.75 * len(data)]
    main.sort(key=lambda one: (not one.are_people, one.count))
    unnamed = [] if any(one.certain for one in main) else list(_fingerprints(source, sample))
    return [*main, *unnamed, *(one for one in keyed if one not in main)]


def share_their_errors(data: Dataset, subjects: Subjects, development: Array, unused: Collection[str]) -> bool:
    """Whether knowing a subject's other rows would give away what the inputs do not."""
    if subjects.certain:
        return True
    random = np.random.default_rng(0)
    rows = random.permutation(development)
    labels = pd.Series(pd.factorize(subjects.labels[rows])[0])
    each = max(_VISITS, dependence.ROWS // subjects.count)
    wanted = (labels.duplicated(keep=False) & (labels.groupby(labels).cumcount() < each)).to_numpy()
    order = np.argsort(labels.to_numpy()[wanted], kind="stable")[: dependence.ROWS]
    rows, clusters = rows[wanted][order], labels.to_numpy()[wanted][order]
    if len(np.unique(clusters)) < _LEAST_NAMED_SUBJECTS:
        return False
    errors, _ = dependence.held_out_errors(data, rows, clusters % dependence.FOLDS, {*unused, subjects.key or ""})
    share = dependence.shared_error(errors, clusters)
    if subjects.columns and share >= _LEAST_SHARED_ERROR:
        # Where the cheap model misses a curve, rows with nearly the same values err alike too. Strangers do not.
        return share >= 2 * _shared_with_the_nearest(data, subjects.columns, rows, errors, clusters)
    return share >= _LEAST_SHARED_ERROR


def _shared_with_the_nearest(
    data: Dataset, columns: Collection[str], rows: Array, errors: Array, clusters: Array
) -> float:
    """The share of the errors' variance that a subject has in common with the one whose values are nearest."""
    sample = _Sample(data, rows)
    _, firsts, clusters, sizes = np.unique(clusters, return_index=True, return_inverse=True, return_counts=True)
    places = np.column_stack([rankdata(sample.values(sample.names.index(name), rows[firsts])) for name in columns])
    nearest = KDTree(places).query(places, k=[2])[1][:, 0]
    errors = errors - errors.mean(axis=0)
    means = pd.DataFrame(errors).groupby(clusters).mean().to_numpy()
    products = sizes * (means * means[nearest]).sum(axis=1)
    # Less a standard error, as a few subjects may be like their neighbours by luck.
    return float((products.sum() - np.linalg.norm(products)) / (errors**2).sum())


class _Sample:
    """Rows in random order, without copies, whose columns are ranks or category codes."""

    def __init__(self, data: Dataset, rows: Array) -> None:
        self.data, self._drawn, schema = data, rows, data.schema
        self._numbers = schema.sources("number", "boolean")
        self.names = [schema.names[source] for source in (*self._numbers, *schema.sources("category"))]

    @cached_property
    def rows(self) -> Array:
        is_copy = pd.Series(hash_inputs(self.data.schema, self.data.inputs.take(self._drawn))).duplicated()
        return np.asarray(self._drawn[~is_copy.to_numpy()])

    def is_number(self, column: int) -> bool:
        return column < len(self._numbers)

    def values(self, column: int, rows: Array) -> Array:
        inputs = self.data.inputs
        if self.is_number(column):
            return np.asarray(np.nan_to_num(inputs.numbers[rows, column], nan=-np.inf))
        return np.asarray(inputs.codes[rows, column - len(self._numbers)])

    @cached_property
    def repeating(self) -> dict[int, Array]:
        """The codes of each column whose values repeat, the one with the rarest values first."""
        numbers = np.sort(self.data.inputs.numbers[self._drawn, : len(self._numbers)], axis=0)
        ties = np.append((numbers[1:] == numbers[:-1]).sum(axis=0), [np.inf] * self.data.inputs.codes.shape[1])
        columns = np.flatnonzero(ties >= _LEAST_SUBJECTS)
        columns = columns[spaced(len(columns), 5 * _COMPARED_COLUMNS)].tolist()
        codes = {column: np.unique(self.values(column, self.rows), return_inverse=True)[1] for column in columns}
        return dict(sorted(codes.items(), key=lambda entry: _pairs(entry[1])))

    @cached_property
    def _cells(self) -> tuple[Array, Array, Array]:
        """The columns compared, their cells with the target's last, and which of them are quantities."""
        columns, y = spaced(len(self.names), _COMPARED_COLUMNS), self.data.y[self.rows]
        cells = np.column_stack([*(self.values(column, self.rows) for column in columns), y])
        return columns, rankdata(cells, axis=0), np.append(columns < len(self._numbers), not self.data.classes)

    def likeness(self, codes: Array, own: int, in_order: bool) -> tuple[Array, float] | None:
        """How alike rows with one code are, in each column but `own` and in the target; None if too few are.

        Codes that are `in_order` are compared with their neighbours, as rows of nearly one size are alike anyway.
        """
        columns, cells, is_quantity = self._cells
        order = np.argsort(codes, kind="stable")
        step = 2 * len(codes) // (int(codes.max()) + 1) + 1
        others = order if in_order else np.arange(len(codes))

        def difference(first: Array, second: Array, same: bool) -> Array | None:
            pairs = np.flatnonzero((codes[first] == codes[second]) == same)
            if len(pairs) < _LEAST_SUBJECTS:
                return None
            pairs = pairs[spaced(len(pairs), 2000)]
            apart = cells[first[pairs]] - cells[second[pairs]]
            return np.asarray(np.where(is_quantity, apart**2, apart != 0).mean(axis=0))

        within, across = difference(order[1:], order[:-1], True), difference(others[step:], others[:-step], False)
        if within is None or across is None:
            return None
        likeness = np.where(across > 0, 1 - within / np.maximum(across, 1e-300), 0)
        return likeness[:-1][columns != own], float(likeness[-1])


def _pairs(codes: Array) -> int:
    """The number of pairs of rows that share a code."""
    counts = np.unique(codes, return_counts=True)[1]
    return int(counts @ (counts - 1) // 2)


def _could_name_subjects(codes: Array, least: int = _LEAST_SUBJECTS) -> bool:
    counts = np.unique(codes, return_counts=True)[1]
    return bool((counts > 1).sum() >= least and counts.max() <= max(_LARGEST_SUBJECT, 2 / least) * len(codes))


def _identifiers(source: Source, data: Dataset) -> Iterator[Subjects]:
    """Dropping an identifier, or calling it the id, does not make its rows independent."""
    for name, kind in data.kinds.items():
        is_key = kind == "id" or (kind == "dropped" and names.is_identifier(name) and not names.is_shared(name))
        if is_key or (kind == "identifier" and source.reading(name).repeats):
            subjects = Subjects(source.keys(name)[data.positions], name, certain=True)
            if (_LEAST_SUBJECTS if kind == "dropped" else 1) <= subjects.count < len(data):
                yield subjects


def _categories(source: Source, sample: _Sample) -> Iterator[Subjects]:
    data = sample.data
    for column, name in enumerate(sample.names):
        if sample.is_number(column) or name in source.roles.kinds or name in source.roles.known:
            continue
        levels = data.schema.columns[data.schema.names.index(name)].levels
        # A few words under "member" are its grades. A few numbers are its members.
        is_named = names.is_subject(name) and (len(levels) > 10 or any(map(str.isdigit, "".join(levels))))
        if len(levels) < (least := _LEAST_NAMED_SUBJECTS if is_named else _LEAST_SUBJECTS):
            continue
        codes = sample.values(column, sample.rows)
        if _could_name_subjects(codes, least) and (is_named or _names_the_row(sample, column, codes)):
            yield Subjects(source.keys(name)[data.positions], name)


def _names_the_row(sample: _Sample, column: int, codes: Array) -> bool:
    """Whether a category says whose row it is, rather than being one more thing that is true of the row."""
    if (measured := sample.likeness(codes, column, in_order=False)) is None:
        return False
    inputs, target = measured
    if names.is_shared(sample.names[column]) or names.is_calendar(sample.names[column]):
        return len(inputs) >= 3 and bool(np.mean(inputs > _NEARLY_CONSTANT) >= 0.75)
    if target > _NEARLY_CONSTANT or (len(inputs) and np.mean(inputs > _ALIKE) >= 0.5):
        return True
    sizes = np.unique(sample.values(column, np.arange(len(sample.data))), return_counts=True)[1]
    is_planned = sizes.min() == sizes.max()
    return bool(sizes.mean() <= _VISITS and (is_planned or (inputs > _CONSTANT).sum() >= 2))


def _fingerprints(source: Source, sample: _Sample) -> Iterator[Subjects]:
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
            if not _could_name_subjects(codes, _LEAST_SUBJECTS // 2) or _describes_something_shared(sample, columns):
                continue
            if len(start) == 1 or _holds_most_rows(usable, columns, codes):
                chosen = tuple(sorted(sample.names[column] for column in columns))
                labels = source.subjects(chosen)[sample.data.positions]
                key = next((sample.names[c] for c in columns if _numbers_them(sample, c, labels)), None)
                yield Subjects(labels, key, () if key else chosen)


def _single_columns(sample: _Sample, usable: dict[int, Array]) -> Iterator[_Start]:
    """Numbers whose rows are far more alike than those of the next value up, as no measurement's are."""
    for column in filter(sample.is_number, list(usable)[:_COMPARED_COLUMNS]):
        codes = usable[column]
        if not _could_name_subjects(codes, _LEAST_SUBJECTS // 2) or not (both := sample.likeness(codes, column, True)):
            continue
        (inputs, target), steps = both, np.diff(codes[np.argsort(sample.rows)])
        # The table lists one value's rows after another's, although it is not sorted by them.
        in_runs = np.mean(steps == 0) > 0.8 and min((steps > 0).sum(), (steps < 0).sum()) > (steps != 0).sum() / 4
        are_alike = target > _NEARLY_CONSTANT or (len(inputs) and np.mean(inputs > _ALIKE) >= 0.5)
        if (are_alike and _could_name_subjects(codes)) or (in_runs and target > _ALIKE / 2):
            yield [column], _pairs(codes)


def _pairs_of_columns(usable: dict[int, Array]) -> list[_Start]:
    """The pairs whose values repeat together, the most striking first."""
    starts: list[tuple[float, _Start]] = []
    for first, second in combinations(list(usable)[:_PAIRED_COLUMNS], 2):
        fine, coarse = usable[first], usable[second]
        cells, counts = np.unique(_crossed(fine, coarse), return_counts=True)
        together = float(counts @ (counts - 1)) / 2
        by_chance = _pairs(fine) * _pairs(coarse) / (len(fine) * (len(fine) - 1) / 2)
        # Columns that merely rise together also pair a value with the next one. A subject's do not.
        row = int(coarse.max()) + 2
        for step in (1, row - 1, row, row + 1):
            place = np.minimum(np.searchsorted(cells, cells + step), len(cells) - 1)
            by_chance = max(by_chance, (counts * counts[place])[cells[place] == cells + step].sum() / 2)
        # A fifth more than by chance, and six standard errors on top.
        if together > 1.2 * by_chance + 6 * by_chance**0.5 + _LEAST_SUBJECTS / 2:
            starts.append((together / max(by_chance, 1), ([first, second], together - by_chance)))
    return [start for _, start in sorted(starts, key=lambda ranked: -ranked[0])]


def _crossed(first: Array, second: Array) -> Array:
    """A code for each pair of codes, with a gap between one value of `first` and the next."""
    return np.asarray(first.astype(np.int64) * (int(second.max()) + 2) + second)


def _widened(usable: dict[int, Array], start: list[int], true_pairs: float) -> tuple[list[int], Array]:
    """The start with every other column that is constant within its subjects, and each row's subject."""
    columns, codes = list(start), pd.factorize(_crossed(usable[start[0]], usable[start[-1]]))[0]
    every_pair = len(codes) * (len(codes) - 1) / 2
    for column in list(usable)[:_COMPARED_COLUMNS]:
        finer, before = pd.factorize(_crossed(codes, usable[column]))[0], _pairs(codes)
        by_chance, kept = _pairs(usable[column]) / every_pair, _pairs(finer)
        # It keeps nearly all true pairs, and more of them than a column that is nearly always the same would.
        is_constant = kept >= 0.9 * true_pairs and kept - by_chance * before >= 0.7 * (1 - by_chance) * true_pairs
        if column not in columns and by_chance < 1 and is_constant:
            columns, codes = [*columns, column], finer
    return columns, codes


def _holds_most_rows(usable: dict[int, Array], columns: list[int], codes: Array) -> bool:
    """Whether the rows as a whole repeat these values, rather than a few common ones making all the pairs."""
    finest, *others = sorted(columns, key=list(usable).index)
    shuffled = np.random.default_rng(0).permutation(usable[finest])
    for column in others:
        shuffled = pd.factorize(_crossed(shuffled, usable[column]))[0]
    return bool(codes.max() <= _FEWER_THAN_BY_CHANCE * shuffled.max())


def _describes_something_shared(sample: _Sample, columns: list[int]) -> bool:
    """Whether these are facts about a neighbourhood or the like, which its own column has been tried for."""
    for other, codes in sample.repeating.items():
        is_place = names.is_shared(sample.names[other]) or not sample.is_number(other)
        if is_place and (pairs := _pairs(codes)) and _could_name_subjects(codes, _LEAST_SUBJECTS // 2):
            kept = (_pairs(_crossed(codes, sample.repeating[column])) for column in columns)
            if min(kept) >= 0.9 * pairs:
                return True
    return False


def _numbers_them(sample: _Sample, column: int, labels: Array) -> bool:
    """Whether a column gives each subject a whole number of its own, counting up."""
    values = sample.values(column, np.arange(len(labels)))
    distinct = np.unique(values)
    if not sample.is_number(column) or len(distinct) != len(pd.unique(labels)) or np.isinf(distinct[0]):
        return False
    counts_up = np.ptp(distinct) < 1.1 * len(distinct) or (np.diff(values) >= 0).all()
    return bool(counts_up and not (distinct % 1).any())
