"""The metrics for a numeric target."""

from dataclasses import replace

import numpy as np
from scipy.special import xlogy

from .measured import Case, Measured, averaged


def mse(case: Case) -> Measured:
    errors = case.answers - case.truth.y
    return averaged(np.square(errors, out=errors), case.truth)


def rmse(case: Case) -> Measured:
    squared = mse(case)
    value = np.sqrt(squared.value)
    return Measured(value, lambda: squared.influence() / np.maximum(2 * value, 1e-300)[..., None])


def mae(case: Case) -> Measured:
    return averaged(np.abs(case.answers - case.truth.y), case.truth)


def r2(case: Case) -> Measured:
    y = case.truth.y
    squared, variance = mse(case), averaged((y - y @ case.truth.shares) ** 2, case.truth)
    ratio = squared.value / variance.value
    return Measured(1 - ratio, lambda: (ratio[..., None] * variance.influence() - squared.influence()) / variance.value)


def mape(case: Case) -> Measured:
    y = case.truth.y
    return averaged(np.abs(case.answers - y) / np.where(y > 0, y, np.nan), case.truth)


def rmsle(case: Case) -> Measured:
    logged = replace(case.truth, y=np.log1p(case.truth.y))
    return rmse(replace(case, answers=np.log1p(case.answers), truth=logged))


def poisson(case: Case) -> Measured:
    """The mean Poisson deviance."""
    y = case.truth.y
    return averaged(2 * (xlogy(y, y) - xlogy(y, case.answers) - y + case.answers), case.truth)
