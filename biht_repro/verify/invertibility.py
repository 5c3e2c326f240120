"""Section 5 and Theorem C.1: one step from anywhere lands within √(δ·distance) + δ of θ*."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.linalg import norm

from biht_repro import theory
from biht_repro.links import Link, Logistic, Probit, Sign
from biht_repro.verify.circle import gaussian_rows, worst_step
from biht_repro.verify.claims import Run, affordable, claim
from biht_repro.verify.constants import order_of_n
from biht_repro.verify.laws import STEP, labels, largest, unit
from biht_repro.verify.measurements import Measurement, usually_at_most

_EPSILON, _RHO = 0.9, 0.25
_DRAWS = 60


def _on_the_circle(
    rng: np.random.Generator, link: Link, n: int, delta: float, rho: float, draws: int
) -> Measurement:
    ratios = []
    for _ in range(draws):
        rows = gaussian_rows(rng, n)
        ratios.append(worst_step(rows, labels(rng, link, rows.real), delta))
    label = f"{link}, d = 2: the supremum of Eq. 21's left side over its right"
    return usually_at_most(label, ratios, 1.0, rho, n=n, δ=delta)


def attack(
    rng: np.random.Generator, X: np.ndarray, y: np.ndarray, star: np.ndarray, k: int, delta: float
) -> float:
    """The largest ratio of Eq. 21's sides that an evolving population of k-sparse θ̂ finds.

    Each θ̂ is paired with its worst J: the k largest coordinates of the step off both supports.
    """
    pull, best, parents = X.T @ y, 0.0, np.array([star, -star])
    # Single precision doubles the speed, and moves the sums by far less than δ.
    rows = X.astype(np.float32)
    for _ in range(5):
        noise = rng.standard_normal((24, star.size)) * 10 ** rng.uniform(-4, 0.5, (24, 1))
        children = rng.choice(parents, len(noise)) + noise
        points = np.concatenate([parents, unit(children * largest(children, k))])
        signs = np.copysign(np.float32(1), points.astype(np.float32) @ rows.T)
        w = points + STEP / (2 * len(X)) * (pull - signs @ rows)
        union = (points != 0) | (star != 0)
        error = norm(star - unit(w * (union | largest(w * ~union, k))), axis=1)
        ratios = error / (np.sqrt(delta * norm(star - points, axis=1)) + delta)
        best, parents = max(best, ratios.max()), points[np.argsort(ratios)[-4:]]
    return float(best)


@claim("theorem-5.1", "One step from anywhere lands within √(δ·distance) + δ", uses_link=True)
def one_step(run: Run) -> Iterator[Measurement]:
    """60 matrices at 8 times the n of Eq. 20, with ε = 0.9 and ρ = 0.25. For d = 2 the supremum
    over θ̂ is exact, by branch and bound over the arcs of fixed signs. For d = 12 and k = 3 an
    evolutionary search picks θ̂ and the worst J."""
    delta = theory.delta(_EPSILON)
    for link in run.sloped_links(Logistic(1), Sign()):
        planar, n = (
            affordable(8 * order_of_n(d, k, link, _EPSILON, _RHO, delta))
            for d, k in ((2, 2), (12, 3))
        )
        found = _on_the_circle(run.rng, link, planar, delta, _RHO, _DRAWS)
        yield found
        yield found.tightened(0.1)
        ratios = []
        for _ in range(_DRAWS):
            star = np.pad(unit(run.rng.standard_normal(3)), (0, 9))
            X = run.rng.standard_normal((n, 12))
            ratios.append(attack(run.rng, X, labels(run.rng, link, X @ star), star, 3, delta))
        label = f"{link}, d = 12, k = 3: the largest ratio found"
        found = usually_at_most(label, ratios, 1.0, _RHO, n=n, δ=delta)
        yield found
        yield found.tightened(0.3)


@claim(
    "corollary-5.2",
    "The same for logistic and probit, at the n of Eq. 15",
    reading='"If there exist absolute constants" means "there exist".',
)
def one_step_by_regime(run: Run) -> Iterator[Measurement]:
    """The exact supremum for d = k = 2, in each regime of both models, at n = 800·log(1/δ) times
    Eq. 15: one constant for all six cases. The proof's constants are `eq-81` and `eq-82`."""
    delta = theory.delta(_EPSILON)
    for family, beta in product((Logistic, Probit), (0.5, 4, 100)):
        link = family(beta)
        n = math.ceil(800 * math.log(1 / delta) * 2 * theory.regime(link, _EPSILON).rate)
        found = _on_the_circle(run.rng, link, n, delta, _RHO, _DRAWS)
        yield found
        yield found.tightened(0.1)


@claim("theorem-c.1", "Theorem 5.1 with an explicit n")
def explicit(run: Run) -> Iterator[Measurement]:
    """The exact supremum at the theorem's own n, in the one corner where that n can be simulated:
    no noise, d = k = 2 and ε = 0.99. With ρ = 10⁻⁷, one failure would refute it. The theorem has
    about a hundredfold to spare there, and the control is tighter still."""
    epsilon, rho = 0.99, 1e-7
    size = theory.sample_size(2, 2, Sign(), epsilon, rho, theory.Constants(c=0.3, a2=0.11))
    found = _on_the_circle(run.rng, Sign(), math.ceil(size.n), theory.delta(epsilon), rho, 1)
    yield found
    yield found.tightened(0.001)
