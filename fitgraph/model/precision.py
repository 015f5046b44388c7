"""Brings columns into the range in which scikit-learn's trees can tell their values apart.

Those trees work in single precision, and take values within 1e-7 of each other as equal.
"""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, spaced

_SAMPLED_ROWS = 256
# Within these bounds a column keeps over 100,000 steps across its bulk, and is left exactly as it is.
_SMALLEST_SPREAD, _FARTHEST_CENTRE = 2.0**-6, 2.0**6
_LARGEST = float(np.finfo(np.float32).max) / 4  # the trees add two values to find their middle


def power_of_two(sizes: Array | float) -> Array:
    """The next one above each size, or 1 for 0. Dividing by it rounds nothing."""
    return np.asarray(np.ldexp(1.0, np.frexp(sizes)[1]))


@dataclass(frozen=True)
class SinglePrecision:
    centres: Array | None = None
    spreads: Array | None = None

    @classmethod
    def of(cls, x: Array) -> SinglePrecision:
        sample = np.sort(x[spaced(len(x), _SAMPLED_ROWS)], axis=0)
        low, centres, high = sample[[len(sample) // 4, len(sample) // 2, 3 * len(sample) // 4]]
        spreads = np.where(high > low, high - low, sample[-1] - sample[0])
        if (is_unseen := spreads == 0).any():  # its few other values lie outside the sample
            spreads[is_unseen] = np.ptp(x[:, is_unseen], axis=0)
        is_awkward = (spreads > 0) & ((spreads < _SMALLEST_SPREAD) | (np.abs(centres) > _FARTHEST_CENTRE * spreads))
        if not is_awkward.any():
            return AS_THEY_ARE
        return cls(np.where(is_awkward, centres, 0.0), np.where(is_awkward, power_of_two(spreads), 1.0))

    def __call__(self, x: Array) -> Array:
        if self.centres is not None:
            x = np.clip((x - self.centres) / self.spreads, -_LARGEST, _LARGEST)
        return np.ascontiguousarray(x, dtype=np.float32)


AS_THEY_ARE = SinglePrecision()
