"""Finds the subjects to which rows belong: by a column that names them, or by inputs that repeat together."""

import re
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import rankdata

from ..core.arrays import Array
from ..tables import names
from ..tables.dataset import Dataset, Source
from . import dependence
from .fingerprints import find_fingerprints
from .likeness import (
    CONSTANT,
    LEAST_NAMED_SUBJECTS,
    LEAST_SUBJECTS,
    NEARLY_CONSTANT,
    Sample,
    Subjects,
    are_alike,
    could_name_subjects,
)

_ROWS = 20_000
_SERIAL_NUMBER = re.compile(r"[A-Za-z]+[-_ ]?\d{3,}")
_VISITS = 20  # the most rows that a subject is expected to have, where nothing else says that it is one
_LEAST_SHARED_ERROR = 0.1  # of the errors' variance; less would hardly flatter a score
_MOST_SUBJECTS = 0.75  # for each row; with more, a key only has a few repeats
_GRADES = 10


def possible_subjects(source: Source, data: Dataset, development: Array) -> list[Subjects]:
    """The groupings that look like subjects, the likeliest first."""
    random = np.random.default_rng(0)
    sample = Sample(data, random.choice(development, min(len(development), _ROWS), replace=False))
    keyed = [*_identifiers(source, data), *_categories(source, sample)]
    # An identifier that only a few rows repeat must not hide the subjects of all the others.
    main = [one for one in keyed if one.count <= _MOST_SUBJECTS * len(data)]
    main.sort(key=lambda one: (not one.are_people, one.count))
    unnamed = [] if any(one.certain for one in main) else [*_prefixes(source, data), *find_fingerprints(source, sample)]
    ranked = [*main, *unnamed, *(one for one in keyed if one not in main)]
    return [one for one in ranked if one.certain or not data.are_the_classes(one.labels, development)]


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
    if len(np.unique(clusters)) < LEAST_NAMED_SUBJECTS:
        return False
    errors, _ = dependence.held_out_errors(data, rows, clusters % dependence.FOLDS, {*unused, subjects.key or ""})
    share = dependence.shared_error(errors, clusters)
    if subjects.columns and set(subjects.columns) <= set(data.schema.names) and share >= _LEAST_SHARED_ERROR:
        # Where the cheap model misses a curve, rows with nearly the same values err alike too. Strangers do not.
        return share >= 2 * _shared_with_the_nearest(data, subjects.columns, rows, errors, clusters)
    return share >= _LEAST_SHARED_ERROR


def _shared_with_the_nearest(
    data: Dataset, columns: Collection[str], rows: Array, errors: Array, clusters: Array
) -> float:
    """The share of the errors' variance that a subject has in common with the one whose values are nearest."""
    sample = Sample(data, rows)
    _, firsts, clusters, sizes = np.unique(clusters, return_index=True, return_inverse=True, return_counts=True)
    places = np.column_stack([rankdata(sample.values(sample.names.index(name), rows[firsts])) for name in columns])
    nearest = KDTree(places).query(places, k=[2])[1][:, 0]
    errors = errors - errors.mean(axis=0)
    means = pd.DataFrame(errors).groupby(clusters).mean().to_numpy()
    products = sizes * (means * means[nearest]).sum(axis=1)
    # Less a standard error, as a few subjects may be like their neighbours by luck.
    return float((products.sum() - np.linalg.norm(products)) / (errors**2).sum())


def _identifiers(source: Source, data: Dataset) -> Iterator[Subjects]:
    """Dropping an identifier, or calling it the id, does not make its rows independent."""
    for name, kind in data.kinds.items():
        is_key = kind == "id" or (kind == "dropped" and names.is_identifier(name) and not names.is_shared(name))
        if is_key or (kind == "identifier" and source.reading(name).repeats):
            subjects = Subjects(source.keys(name)[data.positions], name, certain=True)
            if (LEAST_SUBJECTS if kind == "dropped" else 1) <= subjects.count < len(data):
                yield subjects


def _prefixes(source: Source, data: Dataset) -> Iterator[Subjects]:
    """An identifier such as K12_3 may name the subject, and then count its rows."""
    for name, kind in data.kinds.items():
        if kind in ("identifier", "id") and source.table.frame[name].dtype.kind not in "iuf":
            labels = source.subjects([name])[data.positions]
            if could_name_subjects(labels) and len(pd.unique(labels)) <= len(data) / 2:
                yield Subjects(labels, columns=(name,))


def _categories(source: Source, sample: Sample) -> Iterator[Subjects]:
    data = sample.data
    for column, name in enumerate(sample.names):
        if sample.is_number(column) or name in source.roles.kinds or name in source.roles.known:
            continue
        levels = data.schema.columns[data.schema.names.index(name)].levels
        # A few words under "member" are its grades. A few numbers are its members.
        is_named = names.is_subject(name) and (len(levels) > _GRADES or any(map(str.isdigit, "".join(levels))))
        are_serial = names.is_unit(name) or all(map(_SERIAL_NUMBER.fullmatch, filter(None, levels)))
        if len(levels) < (least := LEAST_NAMED_SUBJECTS if is_named or are_serial else LEAST_SUBJECTS):
            continue
        codes = sample.values(column, sample.rows)
        if could_name_subjects(codes, least) and (is_named or _names_the_row(sample, column, codes)):
            yield Subjects(source.keys(name)[data.positions], name)


def _names_the_row(sample: Sample, column: int, codes: Array) -> bool:
    """Whether a category says whose row it is, rather than being one more thing that is true of the row."""
    if (measured := sample.likeness(codes, column, in_order=False)) is None:
        return False
    inputs, target = measured
    if names.is_shared(sample.names[column]) or names.is_calendar(sample.names[column]):
        return len(inputs) >= 3 and bool(np.mean(inputs > NEARLY_CONSTANT) >= 0.75)
    if are_alike(inputs, target):
        return True
    sizes = np.unique(sample.values(column, np.arange(len(sample.data))), return_counts=True)[1]
    is_planned = sizes.min() == sizes.max()
    return bool(sizes.mean() <= _VISITS and (is_planned or (inputs > CONSTANT).sum() >= 2))
