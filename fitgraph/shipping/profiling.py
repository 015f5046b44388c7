"""Describes a model's training rows, and says how new rows differ from them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..core.arrays import Array, spaced
from ..core.errors import listing
from ..core.findings import Finding
from ..core.words import number
from ..model.bins import columns_of
from ..model.estimator import Model
from ..model.profile import ColumnProfile, Profile
from ..model.schema import Column, Inputs
from ..planning.plan import Plan
from ..planning.problem import Problem
from ..tables.hashing import mix, number_bits

_PROFILED_ROWS = 5000  # they give each share to within 0.02
_PERIODS = 12  # in time order, as many as show a year's seasons
_HASHED_COLUMNS = 24  # of each kind; enough to tell rows apart
_COLUMNS_DESCRIBED = 5


def labelled_hashes(inputs: Inputs, y: Array) -> Array:
    """Equal for rows that a model reads alike, and that have one target. Models store them."""
    hashes = np.zeros(len(y), dtype=np.uint64)
    blocks = [block[:, spaced(block.shape[1], _HASHED_COLUMNS)].T for block in (inputs.numbers, inputs.codes)]
    words = [block.sum(axis=1).A1 for block in inputs.words]
    for values in (y, *blocks[0], *blocks[1], *words):
        with np.errstate(over="ignore"):  # single precision, so that a change of export keeps the hash
            hashes = mix(hashes + number_bits(values.astype(np.float32).astype(float)))
    return hashes


def profile_of(plan: Plan) -> Profile:
    """Of the rows that the shipped model is trained on."""
    problem, data = plan.problem, plan.data
    rows = np.arange(len(data)) if plan.refits_all else plan.development
    sample, every_hash = rows[spaced(len(rows), _PROFILED_ROWS)], labelled_hashes(data.inputs, data.y)
    inputs, periods = data.inputs.take(sample), []
    units = problem.stratifier.units
    if data.times is not None:
        units = data.times
        periods = np.array_split(np.argsort(data.times[sample], kind="stable"), min(_PERIODS, len(sample)))
    hashes, counts = np.unique(every_hash[rows], return_counts=True)
    unscored = np.empty(0, dtype=int) if plan.scores_test else plan.test
    return Profile(
        columns={name: ColumnProfile.of(values, periods) for name, values in columns_of(data.schema, inputs).items()},
        filled=frozenset(name for name, share in _blank_shares(problem, inputs) if share < 0.5),
        units=len(pd.unique(units[sample])),
        rows_a_unit=len(rows) / len(pd.unique(units[rows])),
        hashes=hashes,
        twins=float(counts[counts > 1].sum() / len(rows)),
        reserved=np.unique(every_hash[unscored]),
    )


def _blank_shares(problem: Problem, inputs: Inputs) -> Iterator[tuple[str, float]]:
    schema = problem.data.schema
    for name, place in schema.quantities.items():
        yield name, np.isnan(inputs.numbers[:, place]).mean()
    for source, codes in zip(schema.sources("category"), inputs.codes.T):
        column = schema.columns[source]
        yield column.name, np.isin(codes, column.read(pd.Series(["", "NA"]))).mean()
    for source, words in zip(schema.sources("text"), inputs.words):
        yield schema.names[source], np.mean(np.diff(words.indptr) == 0)


def moved_columns(model: Model, inputs: Inputs) -> tuple[list[str], list[Finding]]:
    """None for a model that has no profile."""
    if (profile := getattr(model, "profile_", None)) is None:
        return [], []
    values = columns_of(model.schema_, inputs.take(spaced(len(inputs), _PROFILED_ROWS)))
    moved, columns = profile.moved(values), {column.name: column for column in model.schema_.columns}
    messages = [
        f"{name!r} is unlike the training rows: {_difference(columns[name], profile.columns[name], values[name])}."
        for name in moved[:_COLUMNS_DESCRIBED]
    ]
    if rest := moved[_COLUMNS_DESCRIBED:]:
        messages.append(f"Also unlike the training rows: {listing(rest, 20)}.")
    return moved, [Finding("columns_moved", message) for message in messages]


def _difference(column: Column, known: ColumnProfile, values: Array) -> str:
    shares = known.shares_of(values)
    place = int(np.abs(shares - known.shares).argmax())
    change = f"in {shares[place]:.0%} of these rows, against {known.shares[place]:.0%}"
    is_last = place == len(known.bins.starts)
    if column.kind == "category":
        levels = {code: key for key, code in column.levels.items()}
        level = None if is_last else levels.get(int(known.bins.starts[place]), "")
        return f"it is {'new or rare' if level is None else repr(level) if level else 'blank'} {change}"
    if is_last and shares[place] != known.shares[place]:
        return f"it is blank {change}"
    if column.kind == "boolean":
        return f"it is {'true' if known.bins.starts[place] else 'false'} {change}"
    present = values[~np.isnan(values)]
    if not len(present) or np.isnan(known.median):
        return f"it is blank in {shares[-1]:.0%} of these rows, against {known.shares[-1]:.0%}"
    now = _spread_text(float(present.min()), float(np.median(present)), float(present.max()))
    return f"it runs {now}, where it ran {_spread_text(known.lowest, known.median, known.highest)}"


def _spread_text(lowest: float, median: float, highest: float) -> str:
    return f"from {number(lowest)} to {number(highest)} with a median of {number(median)}"
