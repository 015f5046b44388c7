"""Hashes of rows. Ledgers and models store them, so a change here needs a new format of both."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..model.labels import read_labels
from ..model.schema import Inputs, Schema


def hash_texts(texts: Iterable[str]) -> Array:
    return np.asarray(pd.util.hash_array(np.array(list(texts), dtype=object), categorize=False))


def hash_labels(cells: pd.Series) -> Array:
    codes, keys = read_labels(cells)
    return np.asarray(hash_texts(keys)[codes])


def number_bits(numbers: Array) -> Array:
    """Equal numbers give equal bits, -0.0 and every kind of NaN included."""
    return np.asarray(np.where(np.isnan(numbers), np.inf, numbers + 0.0).view(np.uint64))


def mix(bits: Array) -> Array:
    """The SplitMix64 finaliser."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> np.uint64(31)))


def cell_hashes(schema: Schema, inputs: Inputs) -> Iterator[Array]:
    """A hash of each cell and its column's name, for a few thousand rows at a time."""
    sources = np.concatenate([schema.number_sources, schema.sources("category"), schema.sources("text")])
    parts = pd.Series(sources).groupby(sources).cumcount()
    names = hash_texts(f"{schema.columns[source].name.casefold()}/{part}" for source, part in zip(sources, parts))
    levels = [hash_texts(schema.columns[source].levels) for source in schema.sources("category")]
    step = max(16, 2**16 // len(names))
    for start in range(0, len(inputs), step):
        piece = inputs.take(slice(start, start + step))
        blocks = [
            number_bits(piece.numbers),
            *(hashes[codes] for hashes, codes in zip(levels, piece.codes.T)),
            *(_hash_words(words) for words in piece.words),
        ]
        yield mix(np.column_stack(blocks) ^ names)


def _hash_words(words: Any) -> Array:
    running = np.cumsum(np.append(np.uint64(0), mix(words.indices.astype(np.uint64))))
    return np.asarray(np.diff(running[words.indptr]))


def hash_inputs(schema: Schema, inputs: Inputs) -> Array:
    """Equal for rows that are equal in every input, whatever the order of rows and columns."""
    return np.concatenate([cells.sum(axis=1) for cells in cell_hashes(schema, inputs)])
