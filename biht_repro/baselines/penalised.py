"""Minimising a loss of the margins plus an ℓ₁ penalty, for `lasso` and `l1-logistic`.

SciPy's L-BFGS-B does the work. scikit-learn's solvers do not suit worker threads: liblinear draws
from one generator for the whole process, and no thread can safely silence a ConvergenceWarning.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import fmin_l_bfgs_b

from biht_repro.baselines.data import Data, largest

Loss = Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray]]
"""Maps y and the margins to the mean loss, and to minus each sample's slope, which is y at 0."""

TOLERANCE = 0.01
"""How far the optimality conditions may be missed, as a share of the penalty."""


def noise_level(data: Data) -> float:
    """√(2 log(ed/k) / n): about the k-th largest entry of Xᵀy / n if y is pure noise."""
    return math.sqrt(2 * (1 + math.log(data.design.d / data.k)) / data.design.n)


def minimise(data: Data, loss: Loss, share: float) -> np.ndarray:
    """The minimiser for a penalty of `share` × `noise_level`, on a growing set of columns.

    The penalty is held to half of the least that gives zero, so that there is always a direction.
    """
    gradient, theta = data.correlation(), np.zeros(data.design.d)
    penalty = min(share * noise_level(data), np.abs(gradient).max() / 2)
    working = np.zeros(len(theta), bool)
    while True:
        pulls = np.where(working, 0, np.abs(gradient))
        if pulls.max() <= (1 + TOLERANCE) * penalty:
            return theta
        # Columns that nearly violate the conditions join too, which saves most later rounds.
        wanted = int(np.count_nonzero(pulls > 0.85 * penalty))
        working[largest(pulls, min(wanted, 2 * data.k + 32 + 16 * int(working.sum())))] = True
        chosen = np.flatnonzero(working)
        columns = data.columns(chosen)
        theta[chosen] = _on_columns(columns, data.y, loss, penalty, theta[chosen])
        gradient = data.gradient(loss(data.y, columns @ theta[chosen])[1])


def _on_columns(X: Any, y: np.ndarray, loss: Loss, penalty: float, start: np.ndarray) -> np.ndarray:
    """Write θ = u − v with u, v ≥ 0, which makes the penalty linear."""
    m = len(start)

    def objective(parts: np.ndarray) -> tuple[float, np.ndarray]:
        value, residuals = loss(y, X @ (parts[:m] - parts[m:]))
        pull = residuals @ X / len(y)
        return value + penalty * parts.sum(), penalty + np.concatenate([-pull, pull])

    parts = np.maximum(np.concatenate([start, -start]), 0)
    limits = {"pgtol": TOLERANCE * penalty, "factr": 10, "maxiter": 500, "m": 5}
    parts = fmin_l_bfgs_b(objective, parts, bounds=[(0, None)] * (2 * m), **limits)[0]
    return parts[:m] - parts[m:]
