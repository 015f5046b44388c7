"""The rows of a new table on which a model can fairly be scored, with their targets, weights and units."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError, counted, listing
from ..core.findings import Finding
from ..model.estimator import Model
from ..model.labels import BLANKS, label_key, read_labels
from ..model.schema import Inputs
from ..planning.plan import FEW
from ..scoring.measured import Truth
from ..settings.definition import Settings
from ..shipping.predicting import NewRows
from ..shipping.profiling import labelled_hashes
from ..splits.forward import Timeline
from ..tables.kinds import ColumnReader
from ..tables.roles import read_weights
from ..tables.target import find_label
from .promise import Promise

_LEAST_UNITS = 3  # with fewer, an interval can only go by the rows
_BEYOND_CHANCE = 4  # standard errors


@dataclass(frozen=True)
class LabelledRows:
    source: NewRows
    positions: Array  # in the table
    inputs: Inputs
    truth: Truth
    knows_its_units: bool  # false where rows belong together, and the table does not say which
    findings: list[Finding]


def read_labelled(model: Model, promise: Promise, rows: NewRows, settings: Settings) -> LabelledRows:
    reader, labels, findings = ColumnReader(rows.table, settings), model.recipe["labels"], list(rows.findings)
    for role, name in (("target", promise.target), ("weights", promise.weight)):
        if name and not rows.find(name):
            raise InputError(f"Scoring the model needs the {role} {name!r}, which {rows.table.source} lacks.")
    target = str(rows.find(promise.target))
    if labels is None:
        reading = reader.read(target, "number")
        y, findings = reading.values, [*findings, *reading.findings]
    else:
        y = _class_positions(rows.table.frame[target], labels)
    used = np.isfinite(y)
    weights = read_weights(reader, weight, used) if (weight := rows.find(promise.weight)) else None
    if weights is not None:
        used &= weights > 0
    if not used.any():
        raise InputError(f"No row of {rows.table.source} has a {promise.target!r} to score against.")
    if not used.all():
        why = "the target is blank" + (", or the weight is 0" if weight else "")
        findings.append(Finding("rows_left_out", f"{counted((~used).sum(), 'row', 'is', 'are')} left out: {why}."))
    used, of_old_rows = _without_old_rows(model, labelled_hashes(rows.inputs, y), used)
    findings += of_old_rows

    positions = np.flatnonzero(used)
    units, knows_its_units = _units(promise, rows, reader, positions)
    if (count := len(positions) if units is None else units.max() + 1) < FEW and (units is None or not promise.time):
        message = f"These rows hold only {counted(count, 'independent unit')}, so the interval is rough."
        findings.append(Finding("few_units", message))
    if not knows_its_units:
        message = "The table does not show which rows belong together, so their own interval may be too narrow."
        findings.append(Finding("few_units", message))
    truth = Truth(
        y[positions].astype(float if labels is None else int),
        0 if labels is None else len(labels),
        None if weights is None else weights[positions],
        np.array([0, len(positions)]),
        units,
    )
    inputs = rows.inputs if used.all() else rows.inputs.take(positions)
    return LabelledRows(rows, positions, inputs, truth, knows_its_units, findings)


def _class_positions(cells: pd.Series, labels: Array) -> Array:
    """NaN where blank."""
    (codes, keys), known = read_labels(cells), {label_key(label): place for place, label in enumerate(labels)}

    def position(key: str) -> float:
        if key in known or key.lower() in BLANKS:
            return known.get(key, np.nan)
        try:
            return find_label(labels, key, "")
        except InputError:
            raise InputError(
                f"The target {cells.name!r} has {key!r}, but the model knows only {listing(labels)}."
            ) from None

    return np.asarray(np.array(list(map(position, keys)), dtype=float)[codes])


def _without_old_rows(model: Model, hashes: Array, used: Array) -> tuple[Array, list[Finding]]:
    """Leaves out the model's training rows and, unless there are no others, its run's reserved test rows."""
    if (profile := getattr(model, "profile_", None)) is None:
        return used, []

    def are_among(known: Array) -> Array:
        """In a table of few distinct rows, new ones equal old ones by chance, and leaving them out would bias."""
        is_known = pd.Series(hashes).isin(known).to_numpy() & used
        # A new row equals a training row as often as a training row equals another. Twins come in pairs, hence the 2.
        error = (profile.twins * (1 / used.sum() + 2 / len(profile.hashes))) ** 0.5
        return np.asarray(is_known & (is_known.sum() / used.sum() > profile.twins + _BEYOND_CHANCE * error))

    messages = []
    if (trained := are_among(profile.hashes)).any():
        if not (used := used & ~trained).any():
            raise InputError("The model was trained on all of these rows, which would flatter it; use new ones.")
        messages.append(f"{counted(trained.sum(), 'row', 'is', 'are')} left out, as the model was trained on them.")
    if (reserved := are_among(profile.reserved)).sum() == used.sum():
        messages.append("The rows that are scored are the test rows that the run had reserved, and are now used.")
    elif reserved.any():
        used = used & ~reserved
        messages.append(f"{counted(reserved.sum(), 'row', 'is', 'are')} left out, as the run reserved them for a test.")
    return used, [Finding("rows_not_new", message) for message in messages]


def _units(promise: Promise, rows: NewRows, reader: ColumnReader, positions: Array) -> tuple[Array | None, bool]:
    """As in the run: its subjects, or else blocks of time. The flag says whether this table shows them."""
    units = None
    if promise.has_subjects:
        names = [rows.find(name) for name in promise.group]
        if names and all(names):
            keys = pd.DataFrame({name: read_labels(rows.table.frame[name])[0][positions] for name in names})
            units = keys.groupby(names).ngroup().to_numpy()
    elif not promise.time:
        return None, True
    elif time := rows.find(promise.time):
        times = reader.read(time, may_identify=False).values
        units = Timeline(times, 0, None, None).blocks(positions)
    is_usable = units is not None and units.max() + 1 >= _LEAST_UNITS
    return units if is_usable else None, is_usable
