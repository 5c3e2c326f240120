"""Rangan's generalised approximate message passing, with a Bernoulli–Gaussian prior.

This is the sum-product form with one variance for all rows and one for all columns, which suits
columns of unit variance and costs two passes over X an iteration.
"""

import math

import numpy as np
from scipy.special import expit, logit

from biht_repro.baselines.data import Data, onto_sphere
from biht_repro.baselines.likelihood import Likelihood

DAMPING = 1.0
"""The most weight that new messages get. The weight falls whenever θ turns back, then recovers."""

_TOLERANCE = 2e-3
_CUT, _RECOVERY, _LEAST = 0.7, 1.1, 0.05


def denoise(
    field: np.ndarray, precision: float, density: float, spread: float
) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mean and variance of θ, given the likelihood exp(field·θ − precision·θ²/2).

    A priori θ is N(0, spread) with probability `density`, and otherwise zero.
    """
    variance = 1 / (precision + 1 / spread)
    mean = variance * field
    active = expit(logit(density) + (math.log(variance / spread) + mean * field) / 2)
    return active * mean, active * (variance + (1 - active) * mean**2)


def estimate(data: Data, damping: float = DAMPING, n_iter: int = 40) -> np.ndarray:
    """The approximate posterior mean of θ*."""
    n, d, k = data.design.n, data.design.d, data.k
    if not data.correlation().any():
        return np.zeros(d)
    theta, anchor, direction, last_move = np.zeros((4, d))
    scores, variance, precision, weight = np.zeros(n), 1.0, 0.0, 1.0
    for _ in range(n_iter):
        # The second term is Onsager's correction: it removes each label's pull on its own margin.
        margins = data.margins(theta) - variance * scores
        _, new_scores, curvatures = Likelihood(data.link, math.sqrt(variance))(data.y, margins)
        scores += weight * (new_scores - scores)
        precision += weight * (max(-curvatures.sum(), 0.0) - precision)
        anchor += weight * (theta - anchor)
        field = precision * anchor + n * data.gradient(scores)
        means, variances = denoise(field, precision, k / d, 1 / k)

        # ‖θ*‖ = 1, which the prior says only on average. With no noise, the scale would drift.
        square = max(means @ means + variances.sum(), 1e-300)
        means, variance = means / math.sqrt(square), variances.sum() / square
        move, theta = means - theta, means
        previous, direction = direction, onto_sphere(theta, d)
        if np.linalg.norm(direction - previous) < _TOLERANCE * weight:
            break
        weight = min(damping, max(_LEAST, weight * (_CUT if move @ last_move < 0 else _RECOVERY)))
        last_move = move
    return theta
