"""Which fit serves which split: plain data, worked out before anything runs."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, spaced
from ..splits.schemes import Split

# For its training error, a fit predicts a sample of its own rows: fewer with many splits, or with many classes.
_LEAST_SAMPLED, _MOST_SAMPLED, _SAMPLED_IN_A_STUDY, _SAMPLED_CELLS = 50, 2000, 16_000, 50_000


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Rows that are fitted once for each candidate, and all the rows that those fits predict."""

    key: str
    train: Array
    evaluated: Array


@dataclass(frozen=True)
class Part:
    """Where one split finds its rows among a training set's evaluated rows."""

    training_set: TrainingSet
    scored: slice
    trained: slice  # a sample of the training rows, for the training error


def _key(*arrays: Array) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
        digest.update(b"|")
    return digest.hexdigest()


def without_evaluation(train: Array) -> TrainingSet:
    return TrainingSet(_key(train), train, train[:0])


def schedule(splits: Sequence[Split], splits_per_study: int, classes: int) -> dict[Split, Part]:
    """Splits with the same training rows share one training set."""
    sharing: dict[str, list[Split]] = {}
    for split in splits:
        sharing.setdefault(_key(split.train), []).append(split)
    afforded = min(_SAMPLED_IN_A_STUDY // splits_per_study, _SAMPLED_CELLS // max(1, classes))
    sampled = int(np.clip(afforded, _LEAST_SAMPLED, _MOST_SAMPLED))
    parts: dict[Split, Part] = {}
    for key, served in sharing.items():
        train = served[0].train
        scored = {_key(split.scored): split.scored for split in served}
        blocks = [train[spaced(len(train), sampled)], *scored.values()]
        edges = np.cumsum([len(block) for block in blocks]).tolist()
        places = dict(zip(scored, map(slice, edges, edges[1:])))
        evaluated = np.concatenate(blocks)
        training_set = TrainingSet(key + _key(evaluated), train, evaluated)
        parts |= {split: Part(training_set, places[_key(split.scored)], slice(edges[0])) for split in served}
    return parts
