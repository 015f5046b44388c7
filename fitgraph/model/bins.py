"""Divides a column's rows into a few bands of a number, or levels of a category."""

from dataclasses import dataclass
from math import floor, log10

import numpy as np

from ..core.arrays import Array
from .schema import Inputs, Schema

_MOST_LISTED = 12  # a number with no more values has a bin for each


def columns_of(schema: Schema, inputs: Inputs) -> dict[str, Array]:
    """By name, each number and boolean as floats, and each category as whole codes. Time is left out."""
    kinds = {column.name: column.kind for column in schema.columns}
    numbers = {name: inputs.numbers[:, place] for name, place in schema.quantities.items() if kinds[name] != "date"}
    categories = {schema.names[source]: codes for source, codes in zip(schema.sources("category"), inputs.codes.T)}
    return {name: values for name, values in (numbers | categories).items() if name != schema.time}


@dataclass(frozen=True)
class Bins:
    """The last bin takes blank numbers, or any other level."""

    starts: Array  # each bin's least number, or its level's code, in order
    kind: str  # bands, values or levels

    @classmethod
    def of(cls, values: Array, bands: int, levels: int) -> Bins:
        """With about as many rows in each of so many `bands`, or for at most so many of the commonest `levels`."""
        if values.dtype.kind == "i":
            codes, counts = np.unique(values, return_counts=True)
            return cls(np.sort(codes[np.argsort(-counts, kind="stable")[:levels]]), "levels")
        ordered = np.sort(values)
        ordered = ordered[: np.searchsorted(ordered, np.inf, side="right")]  # blanks sort last
        if len(distinct := ordered[np.diff(ordered, prepend=-np.inf) > 0]) <= _MOST_LISTED:
            return cls(distinct, "values")
        edges = ordered[np.arange(1, bands) * len(ordered) // bands]
        # A band starts above a value that fills the whole band before it, as 0 often does.
        edges = np.unique(np.maximum(edges, distinct[1]))
        gap = np.diff(edges).min() if len(edges) > 1 else edges[0] - distinct[0]
        rounded = edges.round(-floor(log10(gap / 4)))
        return cls(np.unique([distinct[0], *np.where(rounded > distinct[0], rounded, edges)]), "bands")

    def __len__(self) -> int:
        return len(self.starts) + 1

    def __call__(self, values: Array) -> Array:
        values, places = np.ascontiguousarray(values), np.zeros(len(values), dtype=np.uint8)
        for start in self.starts[1:]:  # with so few, this is quicker than a binary search
            places += values >= start
        places[self.starts[places] != values if self.kind == "levels" else np.isnan(values)] = len(self.starts)
        return places.astype(np.intp)
