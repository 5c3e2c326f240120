"""Thresholded minibatch descent, for `sgd` and `perceptron`."""

from collections.abc import Callable, Sequence

import numpy as np

from biht_repro.baselines.data import Data, onto_sphere

Residuals = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Maps a batch's labels and margins to the weight of each of its rows in the step."""


def descend(
    data: Data,
    epochs: Sequence[Residuals],
    batches: int,
    project: Callable[[np.ndarray, int], np.ndarray],
) -> np.ndarray:
    """Start from the linear estimate; return the sum of the iterates of the last third of `epochs`.

    One batch's gradient is too noisy to choose k columns from d. So what is projected is a running
    mean of θ + gradient, with a memory of one epoch. With one batch, that is projected descent.
    """
    theta = running = onto_sphere(data.correlation(), data.k)
    n, total = data.design.n, np.zeros(data.design.d)
    random = np.random.default_rng(0)
    for epoch, residuals in enumerate(epochs):
        for rows in np.array_split(random.permutation(n).astype(np.uint32), min(batches, n)):
            rows.sort()
            gradient = data.gradient(residuals(data.y[rows], data.margins(theta, rows)), rows)
            running = running + len(rows) / n * (theta + gradient - running)
            theta = project(running, data.k)
            if epoch >= 2 * len(epochs) // 3:
                total += theta
    return total
