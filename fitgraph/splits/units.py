"""Units: the sets of rows that no split may divide."""

import numpy as np
import pandas as pd
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from ..core.arrays import Array
from ..core.errors import counted
from ..core.findings import Finding
from ..settings.definition import Settings
from ..tables.dataset import Dataset
from ..tables.hashing import cell_hashes, mix, number_bits
from ..tables.roles import TEST
lazy from .near_copies import find_near_copies

_KEPT_TOGETHER = "copies stay on one side of every split."


def find_copies(data: Dataset, settings: Settings, clusters_too: bool) -> tuple[Array | None, list[Finding]]:
    """A number for each set of copies and near-copies, or None if there are none to keep together."""
    if settings.duplicates == "independent":
        return None, []
    exact, findings = _exact_copies(data, settings.duplicates)
    readable = np.ones(len(data), dtype=bool) if data.sides is None else data.sides != TEST
    has_no_roles = settings.group is None and data.groups is None and data.times is None
    if not (near := find_near_copies(data, readable, clusters_too and has_no_roles)):
        return exact, findings
    if data.are_the_classes(near.labels, np.flatnonzero(readable)):
        return exact, findings
    copies = join_units(len(data), exact, near.labels)
    count = len(pd.unique(copies))
    if near.are_subjects:
        message = (
            f"The rows fall into {count:,} tight clusters that share their target, as the visits of one subject do. "
            "Each stays whole, so the scores are for new subjects. For more rows of the same ones, set group: false."
        )
        return copies, [Finding("group_found", message)]
    message = f"{counted(len(data) - count, 'row', 'repeats', 'repeat')} another, or nearly so; {_KEPT_TOGETHER}"
    return copies, [Finding("copies", message)]


def _exact_copies(data: Dataset, duplicates: str) -> tuple[Array | None, list[Finding]]:
    # A few columns usually tell all rows apart, at a fraction of the cost of hashing them all.
    glance = np.zeros(len(data), dtype=np.uint64)
    for column in np.ascontiguousarray(data.inputs.numbers[:, :4].T):
        glance = mix(glance + number_bits(column))
    if np.diff(np.sort(glance)).all():
        return None, []
    copies, found = pd.factorize(data.row_hashes)
    if not (repeats := len(data) - len(found)):
        return None, []
    if duplicates == "auto":
        sizes = np.bincount(copies)
        # A row that fills a good part of the table is a default, not a copy.
        common = (sizes > max(10, len(data) / 20))[copies]
        repeats = int((~common).sum()) - len(np.unique(copies[~common]))
        if not repeats or not _far_beyond_chance(data, np.flatnonzero(~common), repeats):
            return None, []
        copies = np.where(common, len(found) + np.arange(len(data)), copies)
    message = f"{counted(repeats, 'row', 'repeats', 'repeat')} another in every input; {_KEPT_TOGETHER}"
    return copies, [Finding("copies", message)]


def _far_beyond_chance(data: Dataset, rows: Array, repeats: int) -> bool:
    cells = np.concatenate(list(cell_hashes(data.schema, data.inputs)))[rows]
    # The parts of one date belong together.
    sources = np.append(data.schema.number_sources, -1 - np.arange(cells.shape[1] - len(data.schema.number_sources)))
    columns = np.add.reduceat(cells, np.flatnonzero(np.diff(sources, prepend=np.inf)), axis=1)
    shuffled = np.random.default_rng(0).permuted(columns.T, axis=1).sum(axis=0)
    by_chance = len(rows) - len(pd.unique(shuffled))
    if columns.shape[1] == 1:
        # Shuffling one column changes nothing. Only a measurement, such as 0.7312, should not repeat.
        values = data.inputs.numbers[rows]
        return bool(values.shape[1] == 1 and (np.abs(values * 100 - np.round(values * 100)) > 1e-6).any())
    return bool(repeats > 2 * by_chance + 3 * by_chance**0.5)


def join_units(rows: int, *labellings: Array | None) -> Array:
    """A number for each row, the same for rows that any labelling links."""
    given = [pd.factorize(labels)[0] for labels in labellings if labels is not None]
    if len(given) < 2:
        return np.asarray(given[0]) if given else np.arange(rows)
    first, second = given
    links = coo_array((np.ones(rows), (first, second + rows)), shape=(2 * rows, 2 * rows))
    return np.asarray(pd.factorize(connected_components(links, directed=False)[1][first])[0])
