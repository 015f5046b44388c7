"""Imputation and encoding, learned from one set of training rows."""

from typing import Any

import numpy as np
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from ..core.arrays import Array, mean, one_hot
from .dates import PARTS
from .level_means import LevelMeans
from .schema import Inputs, Schema

_ONE_HOT_LEVELS = 64
_FREQUENT_LEVELS = 16
_MOST_FLAGS = 2000  # of all categories together; at 20,000 rows they then take 0.3 GB in each fit
_FEW_LEVELS = 4  # these keep their flags however many there are, as the table is nearly that wide itself
WORDS = 64


def flag_counts(levels: Array, classes: int) -> tuple[Array, Array]:
    """From each category's number of levels, its number of flags, and whether it is target-encoded."""
    flags = np.where(levels > _ONE_HOT_LEVELS, _FREQUENT_LEVELS, levels) * (levels > 2)
    order = np.argsort(levels)
    if len(past_the_most := order[flags[order].cumsum() > _MOST_FLAGS]):
        # The categories with the most levels give way, unless a column for each class would be no narrower.
        flags[levels >= max(levels[past_the_most[0]], _FEW_LEVELS + 1, min(classes, _ONE_HOT_LEVELS) + 1)] = 0
    return flags, (levels > 2) & (flags < levels)


class Preparation:
    """Turns inputs into a complete matrix: first `quantities` columns to scale, then 0/1 flags."""

    def fit_transform(
        self, schema: Schema, inputs: Inputs, y: Array, classes: int, weights: Array | None, seed: int
    ) -> Array:
        self._learn_numbers(inputs.numbers)
        self._learn_categories(inputs.codes, classes)
        self.words = [_telling_words(words, y, classes, weights) for words in inputs.words]
        encoded = np.empty((len(inputs), 0))
        if self.many_levels:
            kind = "continuous" if classes <= 2 else "multiclass"
            # Cross-fitted, or a rare level would hand the model its own row's target.
            folds = KFold(5, shuffle=True, random_state=seed)
            encoder = TargetEncoder(target_type=kind, cv=folds)
            encoded = encoder.fit_transform(inputs.codes[:, self.many_levels], y)
            self.encoder = LevelMeans.of(encoder)

        numbers, categories = schema.number_sources, schema.sources("category")
        quantities = [
            numbers[self.varying],
            categories[list(self.pairs)],
            categories[self.many_levels].repeat(encoded.shape[1] // max(1, len(self.many_levels))),
        ]
        flags = [
            numbers[self.gappy],
            *(np.full(len(levels), categories[column]) for column, levels in self.levels.items()),
            *(np.full(len(words), source) for source, words in zip(schema.sources("text"), self.words)),
        ]
        self.quantities = sum(map(len, quantities))
        self.sources: Array = np.concatenate([*quantities, *flags]).astype(int)
        return self._matrix(inputs, encoded)

    def transform(self, inputs: Inputs) -> Array:
        encoded = np.empty((len(inputs), 0))
        if self.many_levels:
            encoded = self.encoder.transform(inputs.codes[:, self.many_levels])
        return self._matrix(inputs, encoded)

    def names(self, schema: Schema) -> list[str]:
        """A name for each column of the matrix, such as age, colour=red or age is blank."""
        categories = [schema.columns[source] for source in schema.sources("category")]
        numbers = [schema.names[source] for source in schema.sources("number", "boolean")]
        numbers += [f"{schema.names[source]} {part}" for source in schema.sources("date") for part in PARTS]

        def flags(column: int, codes: Array) -> list[str]:
            levels = {code: level for level, code in categories[column].levels.items()}
            return [f"{categories[column].name}={levels.get(code, '')}" for code in codes]

        encoded = self.quantities - len(self.varying) - len(self.pairs)
        outputs = range(encoded // max(1, len(self.many_levels)))
        texts = [schema.names[source] for source in schema.sources("text")]
        return [
            *(numbers[column] for column in self.varying),
            *(flags(column, pair)[1] for column, pair in self.pairs.items()),
            *(f"{categories[column].name} mean {output}" for column in self.many_levels for output in outputs),
            *(f"{numbers[column]} is blank" for column in self.gappy),
            *(name for column, levels in self.levels.items() for name in flags(column, levels)),
            *(f"{text} word {place}" for text, words in zip(texts, self.words) for place in range(len(words))),
        ]

    def _learn_numbers(self, numbers: Array) -> None:
        self.fill = mean(numbers, None)
        with_blanks = np.flatnonzero(np.isnan(self.fill))
        self.gappy = with_blanks[~np.isnan(numbers[:, with_blanks]).all(axis=0)]
        self.fill[self.gappy] = np.nanmean(numbers[:, self.gappy], axis=0)
        varies = _varies(numbers[:32])  # which settles nearly every column
        varies[~varies] = _varies(numbers[:, ~varies])
        self.varying = np.flatnonzero(varies)

    def _learn_categories(self, codes: Array, classes: int) -> None:
        counted = [np.unique(column, return_counts=True) for column in codes.T]
        flags, is_encoded = flag_counts(np.array([len(levels) for levels, _ in counted], dtype=int), classes)
        self.many_levels: list[int] = np.flatnonzero(is_encoded).tolist()
        self.pairs = {column: levels for column, (levels, _) in enumerate(counted) if len(levels) == 2}
        self.levels = {
            column: levels[np.argsort(-counts, kind="stable")[: flags[column]]] if is_encoded[column] else levels
            for column, (levels, counts) in enumerate(counted)
            if flags[column]
        }

    def _matrix(self, inputs: Inputs, encoded: Array) -> Array:
        numbers, codes = inputs.numbers, inputs.codes
        if len(self.varying) < numbers.shape[1]:
            numbers = numbers.take(self.varying, axis=1)
        if np.isnan(numbers.sum()):
            numbers = np.where(np.isnan(numbers), self.fill[self.varying], numbers)
        if numbers.shape[1] == len(self.sources):
            return numbers
        blocks = [
            numbers,
            # An unknown third level lies halfway between the two known ones.
            *(0.5 + (codes[:, [c]] == pair) @ [[-0.5], [0.5]] for c, pair in self.pairs.items()),
            encoded,
            np.isnan(inputs.numbers[:, self.gappy]),
            *(codes[:, [column]] == levels for column, levels in self.levels.items()),
            *(words[:, chosen].toarray() for words, chosen in zip(inputs.words, self.words)),
        ]
        return np.concatenate(blocks, axis=1, dtype=float)


def _varies(numbers: Array) -> Array:
    return np.asarray(np.fmax.reduce(numbers, axis=0) > np.fmin.reduce(numbers, axis=0))


def relevance(x: Any, y: Array, classes: int, weights: Array | None) -> Array:
    """The share of each column's variance that the target explains; it ranks like the F statistic."""
    share = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    if isinstance(x, np.ndarray):
        x = x - mean(x, weights)
    variance = (x * x if isinstance(x, np.ndarray) else x.power(2)).T @ share - (x.T @ share) ** 2
    outputs = one_hot(y, classes) if classes else y[:, None]
    centred = outputs - share @ outputs
    size = share @ (outputs if classes else centred**2)
    explained = (x.T @ (centred * share[:, None])) ** 2 @ (1 / np.maximum(size, 1e-300))
    return np.asarray(explained / np.maximum(variance, 1e-300))


def _telling_words(words: Any, y: Array, classes: int, weights: Array | None) -> Array:
    present, counts = np.unique(words.indices, return_counts=True)
    common = present[(counts >= 5) & (counts < len(y))]
    strength = relevance(words[:, common], y, classes, weights)
    return np.asarray(common[np.argsort(-strength, kind="stable")[:WORDS]])
