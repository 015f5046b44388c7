"""Whether a target of whole numbers counts or rates something, or only numbers its classes."""

from typing import Literal

import numpy as np
from scipy.stats import chi2

from ..core.arrays import Array, one_hot

# With more values than this, only strong evidence makes them classes.
_FEW_VALUES = 10
# The commonest value of a count or a rating is at least this many times as common as its rarest.
_PEAKED = 4
# Shares of the inputs' differences between values that a straight line through the values leaves unexplained.
_ON_A_LINE, _OFF_A_LINE = 0.2, 0.35
# Neighbouring codes are about as far apart as any two. Neighbouring quantities are far closer.
_AS_FAR_APART = 0.7
_SIGNIFICANCE = 0.001

Reading = Literal["quantity", "classes"] | None  # None where the values leave it open


def read_whole_numbers(y: Array, x: Array) -> Reading:
    """`y` has three or more values, and `x` holds the inputs as numbers, without blanks."""
    values, position, counts = np.unique(y, return_inverse=True, return_counts=True)
    if len(values) > len(y) / 3:
        return "quantity"
    peaked = _has_one_peak(counts)
    if len(values) > _FEW_VALUES:
        numbered = values[0] in (0, 1) and np.ptp(values) == len(values) - 1
        return "classes" if numbered and not peaked and _neighbours_differ(position, x) else "quantity"
    in_order = _inputs_follow_the_order(values, position, x)
    if len(values) == 3:
        # Low, middle and high are classes; but so steep a fall from 0 may as well be a count.
        like_a_count = peaked and values[0] == 0 and counts[0] > counts[1] > counts[2]
        return None if like_a_count and in_order is not False else "classes"
    if in_order is False:
        return None if peaked and len(values) > 4 else "classes"
    if peaked:
        return "quantity" if in_order or len(values) > 4 else None
    is_even = counts.max() < 2 * counts.min()
    if not in_order or (is_even and values[0] == 0):
        return "classes"
    return "quantity" if len(values) > 4 and not is_even else None


def _has_one_peak(counts: Array) -> bool:
    """Whether the counts rise to one peak and fall from it, but for chance."""
    peak, roots = int(counts.argmax()), np.sqrt(counts)
    sides = (roots[peak:], roots[peak::-1])
    # The root of a count has a standard error of a half, so this allows three of a difference's.
    falls = all((side - np.minimum.accumulate(side)).max() < 2.1 for side in sides)
    return bool(falls and counts.max() >= _PEAKED * counts.min())


def _centroids(position: Array, x: Array) -> tuple[Array, Array]:
    """The mean inputs at each value, in standard deviations among rows of one value; and the values' counts."""
    members = one_hot(position, position.max() + 1)
    counts, x = members.sum(axis=0), x - x.mean(axis=0)
    means = members.T @ x / counts[:, None]
    within = np.sqrt(((x - means[position]) ** 2).sum(axis=0) / (len(x) - len(counts)))
    varies = x.std(axis=0) > 0
    return means[:, varies] / np.maximum(within, 0.1 * x.std(axis=0))[varies], counts


def _inputs_follow_the_order(values: Array, position: Array, x: Array) -> bool | None:
    """Whether the inputs move steadily with the value. None where they hardly tell the values apart."""
    means, counts = _centroids(position, x)
    columns, steps = means.shape[1], np.arange(len(values)) - np.average(np.arange(len(values)), weights=counts)
    between = counts @ (means**2).sum(axis=1)
    along_line = (((counts * steps) @ means) ** 2).sum() / (counts @ steps**2)
    # By chance alone, each is a chi-squared variable with these degrees of freedom.
    between_freedom, bend_freedom = columns * (len(values) - 1), columns * (len(values) - 2)
    if not columns or chi2.sf(between, between_freedom) > _SIGNIFICANCE:
        return None
    bend = (between - along_line - bend_freedom) / (between - between_freedom)
    if bend < _ON_A_LINE or chi2.sf(between - along_line, bend_freedom) > _SIGNIFICANCE:
        return True
    return False if bend > _OFF_A_LINE else None


def _neighbours_differ(position: Array, x: Array) -> bool:
    means, counts = _centroids(position, x)
    columns, by_chance = means.shape[1], 2 * means.shape[1] * np.mean(1 / counts)
    if not columns or chi2.sf(counts @ (means**2).sum(axis=1), columns * (len(counts) - 1)) > _SIGNIFICANCE:
        return False
    neighbours = (np.diff(means, axis=0) ** 2).sum(axis=1).mean() - by_chance
    any_two = 2 * means.var(axis=0, ddof=1).sum() - by_chance
    return bool(any_two > by_chance and neighbours > _AS_FAR_APART * any_two)
