"""An exact solver for a quadratic with an L1 penalty, quick from a warm start.

Coordinate descent crawls on correlated polynomial terms, so a path and a fresh fit would differ.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dposv

from ..core.arrays import Array


def minimise_l1(
    block: Callable[[Array], Array], times: Callable[[Array], Array], linear: Array, l1: Array, start: Array
) -> Array:
    """Minimises w'Hw / 2 - linear'w + l1'|w|. `block(i)` is H[i][:, i], and `times(w)` is Hw."""
    weights, gradient = start.copy(), linear - times(start)
    limit = l1 * (1 + 1e-7) + 1e-11 * np.abs(linear).max()
    for sweep in range(200 + len(start)):
        signs, excess = np.sign(weights), np.abs(gradient) - limit
        entering = ((excess > 0) & (signs == 0)).nonzero()[0]
        if len(entering):
            if len(entering) > (most := 8 + np.count_nonzero(signs) // 2):
                entering = entering[np.argsort(-excess[entering], kind="stable")[:most]]
            signs[entering] = np.sign(gradient[entering])
        elif sweep:
            break
        if not len(active := signs.nonzero()[0]):
            break
        before = weights[active]
        weights[active] = after = _on_support(block(active), linear[active], l1[active], signs[active], before)
        if sweep and (before == after).all():
            break
        gradient = linear - times(weights)
    return weights


def _on_support(hessian: Array, linear: Array, l1: Array, signs: Array, start: Array) -> Array:
    """The minimum with these signs: Newton steps, each cut short where a weight reaches zero."""
    hessian.flat[:: len(signs) + 1] *= 1 + 1e-11  # duplicate columns make it singular
    pull, weights, alive = linear - l1 * signs, start.copy(), np.arange(len(signs))
    while len(alive):
        matrix = hessian if len(alive) == len(signs) else hessian.take(alive, axis=0).take(alive, axis=1)
        _, goal, failed = dposv(matrix.T, pull[alive], lower=1)
        if failed:
            goal = np.linalg.lstsq(matrix, pull[alive])[0]
        crossing = (goal * signs[alive] < 0) & (l1[alive] > 0)
        if not crossing.any():
            weights[alive] = goal
            break
        now = weights[alive]
        moved = np.where(crossing, 0.0, goal)
        # Dropping every crossing weight at once saves steps, whenever that still goes downhill.
        if moved @ (matrix @ moved / 2 - pull[alive]) >= now @ (matrix @ now / 2 - pull[alive]):
            reach = np.where(crossing, now / np.where(crossing, now - goal, 1), np.inf)
            crossing = reach <= reach.min()
            moved = np.where(crossing, 0.0, now + reach.min() * (goal - now))
        weights[alive] = moved
        alive = alive[~crossing]
    return weights
