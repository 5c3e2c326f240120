"""The estimators that the paper's Appendix A sets beside BIHT, behind one signature.

>>> from biht_repro import links, make_problem
>>> link = links.Probit(2.0)
>>> X, y, theta = make_problem(n=300, d=40, k=3, link=link, seed=0)
>>> estimate = METHODS["gamp"](X, y, 3, link)
>>> bool(np.linalg.norm(estimate - theta) < 0.25)
True
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from biht_repro.baselines import (
    biht,
    convex,
    gamp,
    glmtron,
    l1_logistic,
    lasso,
    linear,
    perceptron,
    sgd,
)
from biht_repro.baselines.data import Data, check, onto_sphere
from biht_repro.baselines.oracle import known_support
from biht_repro.links import Link

__all__ = ["METHODS", "Method", "known_support"]


@dataclass(frozen=True)
class Method:
    """An estimator of θ*. Calls are deterministic, and may run on several threads at once."""

    estimate: Callable[[Data], np.ndarray]
    """Gives a (d,) vector of any length."""
    told_link: bool = False
    """Whether the estimate depends on `link`."""

    def __call__(self, X: Any, y: ArrayLike, k: int, link: Link) -> np.ndarray:
        """(d,): the estimate, projected on the k-sparse unit vectors.

        X, y and k are as for `biht`, and as there, the columns of X should have unit variance.
        """
        data = check(X, y, k, link)
        with np.errstate(all="ignore"):  # An overflow that matters is refused by the projection.
            return onto_sphere(self.estimate(data), data.k)


METHODS = {
    "biht": Method(biht.estimate),
    "perceptron": Method(perceptron.estimate),
    "linear": Method(linear.estimate),
    "convex": Method(convex.estimate),
    "lasso": Method(lasso.estimate),
    "l1-logistic": Method(l1_logistic.estimate),
    "glmtron": Method(glmtron.estimate, told_link=True),
    "sgd": Method(sgd.estimate, told_link=True),
    "gamp": Method(gamp.estimate, told_link=True),
}
