"""More training rows from the ones that there are. Scored rows never pass through here."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError
from ..model.schema import Inputs, Schema


def with_function(
    function: Callable[..., Any],
    schema: Schema,
    labels: Array | None,
    rows: tuple[Inputs, Array, Array | None],
    seed: int,
) -> tuple[Inputs, Array, Array | None]:
    """The rows that the user's function returns for these training rows."""
    inputs, y, weights = rows
    assert inputs.frame is not None
    given = inputs.frame.reset_index(drop=True)
    seeded = {"rng": np.random.default_rng(seed)} if "rng" in inspect.signature(function).parameters else {}
    returned = function(given.copy(), pd.Series(y if labels is None else labels[y], copy=True), **seeded)
    if not isinstance(returned, tuple | list) or len(returned) != 2 or len(returned[0]) != len(returned[1]):
        raise InputError("augment.function must return (X, y): the rows to train on, and as many targets.")
    frame, targets = returned
    frame = frame if isinstance(frame, pd.DataFrame) else pd.DataFrame(frame, columns=given.columns)
    if weights is not None:
        if not frame.index.isin(given.index).all():
            raise InputError("With weight, augment.function must keep on each row the index of the row it came from.")
        weights = weights[frame.index]
    return schema.read(frame), as_positions(np.asarray(targets), labels), weights


def as_positions(targets: Array, labels: Array | None) -> Array:
    if labels is None:
        return targets.astype(float)
    positions = np.asarray(pd.Index(labels).get_indexer(targets))
    if (positions < 0).any():
        raise InputError(f"{str(targets[positions.argmin()])!r} is no class of the target.")
    return positions
