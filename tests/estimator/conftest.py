import numpy as np
import pytest
from scipy import sparse

from biht_repro import BIHTClassifier, BIHTClassifierCV

FORMS = {"rows": np.ascontiguousarray, "columns": np.asfortranarray, "sparse": sparse.csr_array}
ESTIMATORS = {
    "refined": lambda k=5, **more: BIHTClassifier(k, **more),
    "link-free": lambda k=5, **more: BIHTClassifier(k, refine=False, **more),
    "cv": lambda k=5, cv=2, **more: BIHTClassifierCV([1, k], cv=cv, **more),
}


@pytest.fixture(params=FORMS)
def form(request):
    """Puts an array into one of the storage formats."""
    return FORMS[request.param]


@pytest.fixture(params=ESTIMATORS)
def make(request):
    """`make(k)` is one of the three kinds of estimator."""
    return ESTIMATORS[request.param]


@pytest.fixture
def draw():
    """`draw(n, d, kind)` gives X and noisy labels that depend on its first three columns."""

    def run(n=80, d=70, kind="normal", seed=0):
        random = np.random.default_rng(seed)
        X = {
            "normal": lambda: random.normal(size=(n, d)),
            "binary": lambda: random.integers(0, 2, (n, d)),
            "counts": lambda: random.poisson(random.uniform(0.05, 0.6, d), (n, d)),
        }[kind]().astype(float)
        signal = X[:, :3] @ [3.0, -3.0, 2.0]
        return X, (signal - signal.mean() + random.logistic(size=n) > 0).astype(int)

    return run
