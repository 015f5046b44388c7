"""Penalised logistic regression, solved from a warm start."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.optimize import minimize

from ..core.arrays import Array, mean, one_hot
from .active_set import minimise_l1

# Past this many weights, quasi-Newton steps are cheaper than a Hessian.
NEWTON_WEIGHTS = 700
_STEPS = 200


class LogisticSolver:
    """Minimises the summed log loss + l2 |w|^2 / 2 + l1 |w|. Weights are flat, an output at a time."""

    def __init__(
        self, x: Array, y: Array, row_weights: Array | None, classes: int, check_time: Callable[[], None]
    ) -> None:
        self.columns = np.empty((x.shape[1] + 1, len(x)))
        self.columns[:-1], self.columns[-1] = x.T, 1  # the intercept comes last
        self.outputs = classes if classes > 2 else 1
        self.targets = one_hot(y, classes).T[-self.outputs :].copy()
        self.row_weights, self.check_time = row_weights, check_time
        self.penalised = np.tile(np.arange(len(self.columns)) < x.shape[1], self.outputs).astype(float)
        shares = np.log(mean(one_hot(y, classes), row_weights))
        self.weights = np.zeros(len(self.penalised))
        self.weights[self.penalised == 0] = shares if classes > 2 else shares[1] - shares[0]
        self.loss, self.gradient, self.fitted = self._evaluate(self.weights)
        self.hessian: Array | None = None
        self.working = np.arange(len(self.weights))

    def solve(self, l1: float, l2: float) -> Array:
        """Weights shaped (columns + 1, outputs)."""
        if not l1 and len(self.weights) > NEWTON_WEIGHTS:
            weights = self._quasi_newton(l2 * self.penalised)
        else:
            weights = self._newton(l1 * self.penalised, l2 * self.penalised)
        return weights.reshape(self.outputs, -1).T.copy()

    def _evaluate(self, weights: Array) -> tuple[float, Array, Array]:
        scores = weights.reshape(self.outputs, -1) @ self.columns
        if self.outputs == 1:
            scores = np.minimum(scores, 500, out=scores)
            powers = np.exp(scores)
            total = 1 + powers[0]
        else:
            scores -= scores.max(axis=0)
            powers = np.exp(scores)
            total = powers.sum(axis=0)
        powers /= total
        residuals, logs, targets = powers - self.targets, np.log(total), self.targets
        if self.row_weights is not None:
            residuals, logs, targets = (part * self.row_weights for part in (residuals, logs, targets))
        return float(logs.sum() - np.vdot(scores, targets)), (residuals @ self.columns.T).ravel(), powers

    def _curvature(self, working: Array) -> Array:
        output, column = np.divmod(working, len(self.columns))
        x = self.columns if len(working) == len(self.columns) and self.outputs == 1 else self.columns[column]
        row_weights = 1.0 if self.row_weights is None else self.row_weights
        own = np.sqrt(self.fitted * (1 - self.fitted) * row_weights)
        if self.outputs == 1:
            scaled = x * own
            return np.asarray(scaled @ scaled.T)
        scaled = x * (self.fitted * np.sqrt(row_weights))[output]
        hessian = -(scaled @ scaled.T)
        edges = np.searchsorted(output, np.arange(self.outputs + 1))
        for index, block in enumerate(map(slice, edges, edges[1:])):
            scaled = x[block] * own[index]
            hessian[block, block] = scaled @ scaled.T
        return np.asarray(hessian)

    def _widen(self, l1: Array) -> None:
        """On a large problem, keeps the Hessian to the weights that are, or want to be, non-zero."""
        held = (self.weights != 0) | (l1 == 0)
        excess = np.where(held, 0, np.abs(self.gradient) - l1)
        wanted = np.argsort(-excess, kind="stable")[: min((excess > 0).sum(), 30 + held.sum() // 2)]
        if self.hessian is None or not np.isin(wanted, self.working).all():
            self.working, self.hessian = np.union1d(np.flatnonzero(held), wanted), None

    def _newton(self, l1: Array, l2: Array) -> Array:
        def cost(weights: Array) -> float:
            return float(l2 @ weights**2 / 2 + (l1 @ np.abs(weights) if sparse else 0))

        sparse, last_gain = bool(l1.any()), np.inf
        objective = self.loss + cost(self.weights)
        for _ in range(_STEPS):
            self.check_time()
            if sparse and len(l1) > 100:
                self._widen(l1)
            elif len(self.working) < len(l1):
                self.working, self.hessian = np.arange(len(l1)), None
            fresh = self.hessian is None
            step = self._step(l1, l2, sparse)
            gain = objective - (self.loss + self.gradient @ step + cost(self.weights + step))
            if gain < 1e-7 * (objective + 1e-3):
                return self.weights + step  # so near the minimum, the last step needs no check
            length = 1.0
            while True:
                moved = self.weights + length * step
                loss, gradient, fitted = self._evaluate(moved)
                if (reached := loss + cost(moved)) <= objective - 1e-4 * length * gain:
                    break
                length /= 2
                if length < 1e-9:
                    return self.weights
            self.weights, self.loss, self.gradient, self.fitted = moved, loss, gradient, fitted
            # An old Hessian serves, across lambdas too, for as long as steps shrink quickly.
            if length < 1 or (not fresh and gain > 0.02 * last_gain):
                self.hessian = None
            last_gain, objective = gain, reached
        return self.weights

    def _step(self, l1: Array, l2: Array, sparse: bool) -> Array:
        working = self.working
        if self.hessian is None:
            self.hessian = self._curvature(working)
            # Adding one number to every class changes nothing, so the Hessian alone is singular.
            self.hessian.flat[:: len(working) + 1] += 1e-10 * self.hessian.diagonal().max() + 1e-300
        matrix, now = self.hessian.copy(), self.weights[working]
        matrix.flat[:: len(working) + 1] += (ridge := l2[working])
        gradient, step = self.gradient[working] + ridge * now, np.zeros(len(l1))
        if sparse:
            goal = minimise_l1(
                lambda active: matrix.take(active, axis=0).take(active, axis=1),
                matrix.__matmul__, matrix @ now - gradient, l1[working], now,
            )  # fmt: skip
            step[working] = goal - now
        else:
            _, solved, failed = dposv(matrix.T, gradient, lower=1)
            step[working] = -(np.linalg.lstsq(matrix, gradient)[0] if failed else solved)
        return step

    def _quasi_newton(self, l2: Array) -> Array:
        # With uncorrelated columns the Hessian is nearly diagonal, and this rescales it to about 1.
        spread = (self.fitted * (1 - self.fitted)) @ (self.columns**2).T
        scale = (spread.ravel() + l2 + 1e-9) ** -0.5

        def objective(scaled: Array) -> tuple[float, Array]:
            self.check_time()
            weights = scaled * scale
            loss, gradient, _ = self._evaluate(weights)
            return loss + l2 @ weights**2 / 2, (gradient + l2 * weights) * scale

        options = {"maxiter": 1000, "ftol": 1e-10, "gtol": 1e-5}
        self.weights = minimize(objective, self.weights / scale, jac=True, method="L-BFGS-B", options=options).x
        self.weights *= scale
        self.loss, self.gradient, self.fitted = self._evaluate(self.weights)
        return self.weights
