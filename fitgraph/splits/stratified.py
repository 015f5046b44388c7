"""Random splits of whole units that keep the target's distribution on both sides."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, first_seen, stable_order


@dataclass(frozen=True)
class Stratifier:
    y: Array
    classes: int
    units: Array

    def count(self, rows: Array) -> int:
        return int(first_seen(self.units[rows]).max(initial=-1)) + 1

    def hold_out(self, rows: Array, share: float, random: np.random.Generator) -> Array:
        """True for about `share` of the rows: a unit from each even stretch of the sorted units."""
        unit, order, sizes = self._sorted_units(rows, random)
        taken = min(max(1, round(share * len(order))), len(order) - 1)
        edges = np.arange(taken + 1) * len(order) // max(1, taken)
        held = np.zeros(len(order), dtype=bool)
        # A unit larger than the whole share would make the held-out side the bigger one.
        held[order[random.integers(edges[:-1], edges[1:])]] = True
        if (modest := held & (sizes <= max(share, 0.5) * len(rows))).any():
            held = modest
        return np.asarray(held[unit])

    def deal(self, rows: Array, folds: int, random: np.random.Generator) -> Array:
        """A fold for each row. Each run of `folds` sorted units gives one to every fold."""
        unit, order, sizes = self._sorted_units(rows, random)
        fold = np.empty(len(order), dtype=int)
        if sizes.max() <= max(1, len(rows) / 2000) and not self.classes:
            hands = random.permuted(np.tile(np.arange(folds), (-(-len(order) // folds), 1)), axis=1)
            fold[order] = hands.ravel()[: len(order)]
        elif sizes.max() <= max(1, len(rows) / 2000):
            # Units of a class are already in random order, and a strict rotation spreads a rare one.
            fold[order] = random.permutation(folds)[np.arange(len(order)) % folds]
        else:
            load = random.random(folds)
            runs = [order[start : start + folds] for start in range(0, len(order), folds)]
            for hand in sorted(runs, key=lambda hand: -np.ptp(sizes[hand])):
                largest_first = hand[np.argsort(-sizes[hand] - random.random(len(hand)))]
                fold[largest_first] = np.argsort(load)[: len(hand)]
                load[fold[hand]] += sizes[hand]
        return np.asarray(fold[unit])

    def _sorted_units(self, rows: Array, random: np.random.Generator) -> tuple[Array, Array, Array]:
        """Each row's unit, the units in order of their target, and their sizes."""
        unit, y = first_seen(self.units[rows]), self.y[rows]
        sizes = np.bincount(unit)
        if self.classes > 2:
            # A unit stands for its rarest class, which is the hardest to spread.
            rarity = np.argsort(np.argsort(np.bincount(y), kind="stable"))
            key = np.full(len(sizes), self.classes)
            np.minimum.at(key, unit, rarity[y])
        else:
            key = np.bincount(unit, y) / sizes
        shuffled = random.permutation(len(sizes))
        return unit, shuffled[stable_order(key[shuffled])], sizes
