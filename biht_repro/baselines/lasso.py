"""The generalised LASSO of Plan and Vershynin: least squares on the labels, with an ℓ₁ penalty."""

import numpy as np

from biht_repro.baselines import penalised
from biht_repro.baselines.data import Data

PENALTY = 0.35
"""λ, as a share of `penalised.noise_level`."""


def estimate(data: Data, penalty: float = PENALTY) -> np.ndarray:
    """The minimiser of ‖y − Xθ‖² / 2n + λ‖θ‖₁."""
    return penalised.minimise(data, _squares, penalty)


def _squares(y: np.ndarray, margins: np.ndarray) -> tuple[float, np.ndarray]:
    residuals = y - margins
    return residuals @ residuals / (2 * len(y)), residuals
