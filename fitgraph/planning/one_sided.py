"""Finds one-sided leaks: a cell that only rows of one class ever have, as only those who left have a reason for it."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import hypergeom

from ..core.arrays import Array

# Rows of other classes may make up this share of those with the sign, as records have their slips.
_STRAYS = 0.03
# The share of its class that a sign must mark. A cell that is filled for one class alone was filled afterwards.
# But a value may honestly rule an event out (no man is pregnant), so the commoner class needs more.
_IF_FILLED, _IF_EVENT, _IF_NO_EVENT = 0.1, 0.3, 0.7
_SIGNIFICANCE = 1e-7  # for each of many columns, values and classes
# A copy is wrong for at most this share of each class. Unlike an alarm for a rare event, it is also mostly right.
_SLIPS, _SURE = 0.07, 0.75
_LEAST_LEVEL = 5  # rows, for a level to count as one class's own
_MEASURED_VALUES = 20  # with more, a value at either end that many rows share is a placeholder


def is_one_sided(values: Array, is_category: bool, y: Array, classes: int) -> bool:
    """`values` is one column, with NaN for a blank, and `y` holds the classes' positions."""
    distinct, codes = np.unique(values, return_inverse=True)
    counts = np.bincount(codes * classes + y, minlength=len(distinct) * classes).reshape(-1, classes)
    is_blank, sizes = np.isnan(distinct), counts.sum(axis=0)
    for label in np.flatnonzero((sizes > 0) & (sizes < len(y))):
        own, others = counts[:, label], counts.sum(axis=1) - counts[:, label]
        is_event = classes > 2 or label == 1 or sizes[label] <= len(y) / 2
        # A screening test may clear nearly everyone, and still leave more false alarms than events.
        least = _IF_EVENT if is_event else max(_IF_NO_EVENT, 2 - len(y) / sizes[label])
        signs = [(~is_blank, _IF_FILLED), (is_blank, least)]
        if classes == 2:  # among many classes, a value may honestly belong to one, as feathers do to birds
            signs += [(sign, least) for sign in _value_signs(own, others, is_blank, is_category)]
        for sign, share in signs:
            marked, strays, rest = own[sign].sum(), others[sign].sum(), len(y) - sizes[label]
            is_pure = strays <= _STRAYS * marked and strays / rest <= _STRAYS * marked / sizes[label]
            is_wide = marked >= share * sizes[label]
            if is_pure and is_wide and hypergeom.sf(marked - 1, len(y), sizes[label], marked + strays) < _SIGNIFICANCE:
                return True
    return False


def is_copy_with_slips(values: Array, y: Array) -> bool:
    """Whether a flag agrees with two classes in all but a few rows of each."""
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) != 2:
        return False
    counts = np.bincount(codes * 2 + y, minlength=4).reshape(2, 2)
    counts = counts if np.trace(counts) * 2 >= len(y) else counts[::-1]
    agree = np.diag(counts)
    is_close = (agree >= (1 - _SLIPS) * counts.sum(axis=0)).all() and (agree >= _SURE * counts.sum(axis=1)).all()
    return bool(is_close and hypergeom.sf(agree[1] - 1, len(y), counts[:, 1].sum(), counts[1].sum()) < _SIGNIFICANCE)


def _value_signs(own: Array, others: Array, is_blank: Array, is_category: bool) -> Iterator[Array]:
    place = np.arange(len(own))
    yield (place != others.argmax()) & ~is_blank  # anything but the others' default, such as 0 or "none"
    if is_category:
        yield (own >= _LEAST_LEVEL) & (others <= _STRAYS * own)
    elif len(own) > _MEASURED_VALUES:
        yield place == 0
        yield place == np.flatnonzero(~is_blank)[-1]
