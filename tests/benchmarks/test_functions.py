"""Each public function, at a usual size and at ten times that, with what it allocates."""

import tracemalloc
from functools import partial

import numpy as np
import pytest

from biht_repro import BIHTClassifier, BIHTClassifierCV, biht, links, make_problem, simulate, theory
from biht_repro.baselines import METHODS
from biht_repro.verify import check_assumption

LINK = links.Probit(2)


def on_data(function, order="C"):
    def prepare(scale):
        X, y, _ = make_problem(2500 * scale, 1500, 8, LINK, seed=2)
        return partial(function, np.asarray(X, order=order), y)

    return prepare


def fitted(use):
    def prepare(scale):
        X, y, theta = make_problem(300, 15_000 * scale, 8, LINK, seed=2)
        return partial(use, biht(X, y, 8), theta)

    return prepare


def predicting(scale):
    X, y, _ = make_problem(2500 * scale, 1500, 8, LINK, seed=2)
    return partial(BIHTClassifier(k=8).fit(X, y).predict_proba, X)


def cauchit(z):
    return 0.5 + np.arctan(z) / np.pi


# Each maps a scale of 1 or 10 to the call. Unless named, it is n that grows.
CALLS = {
    "make_problem": lambda s: partial(make_problem, 2500 * s, 1500, 8, LINK),
    "make_problem, correlated": lambda s: partial(
        make_problem, 2500 * s, 1500, 8, LINK, correlation=0.5
    ),
    "biht": on_data(partial(biht, k=8)),
    "biht, column-major": on_data(partial(biht, k=8), "F"),
    "biht, as n_iter grows": lambda s: on_data(partial(biht, k=8, n_iter=300 * s))(1),
    "biht, as k grows from 100": lambda s: on_data(partial(biht, k=100 * s))(1),
    "Fit.errors, as d grows": fitted(lambda fit, theta: fit.errors(theta)),
    "simulate, 10 dense trials": lambda s: partial(simulate, 2500 * s, 1500, 8, LINK, 10),
    "simulate, 10 lazy trials": lambda s: partial(
        simulate, 2500 * s, 1500, 8, LINK, 10, engine="lazy"
    ),
    "BIHTClassifier.fit": on_data(BIHTClassifier(k=8).fit),
    "BIHTClassifier.fit, as k grows from 20": lambda s: on_data(BIHTClassifier(k=20 * s).fit)(1),
    "BIHTClassifier.predict_proba": predicting,
    "BIHTClassifierCV.fit": on_data(BIHTClassifierCV().fit),
    **{f"METHODS: {name}": on_data(partial(m, k=8, link=LINK)) for name, m in METHODS.items()},
    "Custom(p).gamma, as β grows": lambda s: lambda: links.Custom(cauchit, s).gamma,
    "check_assumption, as β grows": lambda s: partial(check_assumption, links.Custom(cauchit, s)),
    "theory.sample_size, as k grows": lambda s: partial(
        theory.sample_size, link=LINK, d=10**9, k=1000 * s, epsilon=0.25, rho=0.25
    ),
}


@pytest.mark.parametrize("scale", [1, 10])
@pytest.mark.parametrize("name", CALLS)
def test_growth(timed, note, name, scale):
    call = CALLS[name](scale)
    assert timed("functions", name, f"× {scale}", call) is not None
    if scale == 10:
        tracemalloc.start()
        call()
        note(
            "functions",
            name,
            **{"allocated at × 10 (MB)": tracemalloc.get_traced_memory()[1] / 1e6},
        )
        tracemalloc.stop()
