"""Maximum likelihood on the true support: the floor in the figures, which no user could run."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import fmin_l_bfgs_b

from biht_repro.baselines.data import check, onto_sphere
from biht_repro.baselines.likelihood import MIN_WIDTH, Likelihood
from biht_repro.links import Link


def known_support(X: Any, y: ArrayLike, support: np.ndarray, link: Link) -> np.ndarray:
    """(d,): the unit vector of greatest likelihood among those on the columns `support`.

    At a jump of the link the likelihood is flat or rugged, so it is blurred, and the blur
    narrows in stages to 2k/n. With no noise, that picks a central one of the many maximisers.
    """
    data = check(X, y, len(support), link)
    columns, n = data.columns(support), data.design.n
    values = onto_sphere(data.correlation()[support], data.k)

    def loss(v: np.ndarray, likelihood: Likelihood) -> tuple[float, np.ndarray]:
        size = np.linalg.norm(v)
        logs, scores, _ = likelihood(data.y, columns @ v / size)
        pull = scores @ columns / size
        return -logs.sum(), (pull @ v) * v / size**2 - pull

    for width in np.geomspace(0.3, np.clip(2 * data.k / n, MIN_WIDTH, 0.05), 4):
        best = fmin_l_bfgs_b(loss, values, args=(Likelihood(link, width),), pgtol=1e-2)[0]
        values = onto_sphere(best, data.k)
    theta = np.zeros(data.design.d)
    theta[support] = values
    return theta
