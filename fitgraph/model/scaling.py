"""Scaling and polynomial terms, learned from training rows."""

from math import comb
from typing import Any

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from ..core.arrays import Array, mean, spaced
from .response import Period

_KNOTS, _RANKED_ROWS = 128, 20_000
# How far a line, and a curve, goes on outside its training rows, as a share of their range.
_STRAIGHT_REACH, _CURVED_REACH = 0.5, 0.25
_ROWS_AT_ONCE = 4096  # few enough for the processor's cache


class Scale:
    """Centres and scales the leading `quantities` columns. Flags keep their 0 and 1."""

    def __init__(self, common: bool = False) -> None:
        self.common = common

    def fit_transform(self, x: Array, quantities: int, weights: Array | None) -> Array:
        self.centre = mean(x, weights)
        centred = x - self.centre
        weighted = centred if weights is None else centred * (weights / weights.mean())[:, None]
        variance = np.einsum("ij,ij->j", centred, weighted) / len(x)
        if self.common and quantities:
            variance[:quantities] = variance[:quantities].mean()
        variance[quantities:] = 1
        # A column that varies only by rounding error is constant: scaling would make noise of it.
        self.factor = np.where(variance > (1e-14 * self.centre) ** 2 + 1e-300, variance, np.inf) ** -0.5
        centred *= self.factor
        return np.asarray(centred)

    def __call__(self, x: Array) -> Array:
        scaled = x - self.centre
        scaled *= self.factor
        return np.asarray(scaled)


class RankScale(Scale):
    """Moves each quantity halfway to its normal score, and holds it within the training range.

    That tames skew and outliers, keeps the order, and unlike plain ranks keeps a straight line nearly straight.
    """

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype

    def fit_transform(self, x: Array, quantities: int, weights: Array | None) -> Array:
        ordered = np.sort(x[spaced(len(x), _RANKED_ROWS), :quantities], axis=0)
        knots = ordered[np.linspace(0, len(ordered) - 1, _KNOTS).round().astype(int)]
        knots[0], knots[-1] = x[:, :quantities].min(axis=0), x[:, :quantities].max(axis=0)
        normal = ndtri((rankdata(knots, axis=0) - 0.5) / _KNOTS)
        tamed = 2 * np.arcsinh(Scale().fit_transform(knots, quantities, None) / 2)
        self.knots, self.scores = knots.T.copy(), Scale().fit_transform(normal + tamed, quantities, None).T.copy()
        return self(x)

    def __call__(self, x: Array) -> Array:
        scaled, quantities = np.empty(x.shape, self.dtype), len(self.knots)
        scaled[:, quantities:] = x[:, quantities:]
        for rows in (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(x), _ROWS_AT_ONCE)):
            for column, (knots, scores) in enumerate(zip(self.knots, self.scores)):
                scaled[rows, column] = np.interp(x[rows, column], knots, scores)
        return scaled


def make_scale(kind: str, least_precision: Any = float) -> Scale:
    return RankScale(least_precision) if kind == "rank" else Scale(common=kind == "common")


class Polynomial:
    """Scale, take every product of the quantities up to a degree, and scale again.

    With a `period`, it does not explode outside the range of its training rows. There it is mirrored through the
    range's edge: it goes on as it arrived for a short way, and then stays level. Only in time does it go on for good.
    """

    period: Period | None = None

    def __init__(self, quantities: int, degree: int, period: Period | None = None) -> None:
        self.quantities, self.degree, self.period = quantities, degree if quantities else 1, period

    def fit_transform(self, x: Array, weights: Array | None) -> Array:
        if self.period:
            self.low, self.high = x.min(axis=0), x.max(axis=0)
        self.before, self.after = Scale(), Scale()
        scaled = self.before.fit_transform(x, self.quantities, weights)
        if self.degree == 1:
            return scaled
        return self.after.fit_transform(self._terms(scaled), term_count(self.quantities, self.degree), weights)

    def __call__(self, x: Array) -> Array:
        if not self.period or not len(outside := np.flatnonzero(((x < self.low) | (x > self.high)).any(axis=1))):
            return self._scaled_terms(x)
        held = np.clip(x, self.low, self.high)
        terms = self._scaled_terms(held)
        # Later in time, anything that trends has moved on too. Past one length, the mirror image is stretched.
        later = self.period.lengths_beyond(x[outside])[:, None]
        reach = (self.high - self.low) * ((_STRAIGHT_REACH if self.degree == 1 else _CURVED_REACH) + later)
        stretch, excess = np.maximum(later, 1), np.clip(x[outside] - held[outside], -reach, reach)
        mirrored = np.clip(held[outside] - excess / stretch, self.low, self.high)
        terms[outside] += stretch * (terms[outside] - self._scaled_terms(mirrored))
        return terms

    def _scaled_terms(self, x: Array) -> Array:
        return self.before(x) if self.degree == 1 else self.after(self._terms(self.before(x)))

    def _terms(self, x: Array) -> Array:
        """In the order of scikit-learn's PolynomialFeatures, followed by the flags."""
        count, flags = self.quantities, x.shape[1] - self.quantities
        terms = np.empty((term_count(count, self.degree) + flags, len(x)))
        terms[:count] = x[:, :count].T
        starts, end = list(range(count)), count
        for _ in range(self.degree - 1):
            last = end
            for column, start in enumerate(starts.copy()):
                starts[column] = end
                np.multiply(terms[start:last], terms[column], out=terms[end : end + last - start])
                end += last - start
        terms[end:] = x[:, count:].T
        return terms.T

    def involves(self, used_terms: Array) -> Array:
        """Which input columns appear in the used terms."""
        columns = len(self.before.centre)
        if self.degree == 1:
            return used_terms
        # A term is zero exactly where one of its factors is.
        return np.asarray((self._terms(1 - np.eye(columns))[:, used_terms] == 0).any(axis=1))


def term_count(quantities: int, degree: int) -> int:
    return comb(quantities + degree, degree) - 1
