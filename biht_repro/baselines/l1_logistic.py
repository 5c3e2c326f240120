"""Logistic regression with an ℓ₁ penalty. The norm of θ is free, so it needs no β."""

import numpy as np

from biht_repro.baselines import penalised
from biht_repro.baselines.data import Data

PENALTY = 0.25
"""2λ, as a share of `penalised.noise_level`."""


def estimate(data: Data, penalty: float = PENALTY) -> np.ndarray:
    """The minimiser of Σᵢ log(1 + exp(−yᵢ⟨xᵢ, θ⟩)) / n + λ‖θ‖₁."""
    return 2 * penalised.minimise(data, _logistic, penalty)


def _logistic(y: np.ndarray, margins: np.ndarray) -> tuple[float, np.ndarray]:
    """The loss at twice the margins, which agrees with least squares near zero."""
    sizes = np.abs(margins)
    losses = np.log1p(np.exp(-2 * sizes)) + sizes - y * margins
    return losses.mean(), y - np.tanh(margins)
