"""Appendix C's geometry: nets, angles, and local binary embeddings."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy import stats
from scipy.spatial import ConvexHull

from biht_repro import theory
from biht_repro.links import Sign
from biht_repro.verify.circle import gaussian_rows, most_sign_changes
from biht_repro.verify.claims import Erratum, Run, claim
from biht_repro.verify.laws import pair, sign, unit
from biht_repro.verify.measurements import Measurement, at_most, usually_at_most


@claim(
    "lemma-c.6",
    "The sphere in m dimensions has a τ-net of at most (3/τ)ᵐ points",
    erratum=Erratum(
        "The lemma is stated for every τ > 0, but for large τ the bound is below any net's size.",
        "Require τ ≤ 1.",
        "None: the proof uses it with τ below 10⁻⁴.",
    ),
)
def nets(run: Run) -> Iterator[Measurement]:
    """The smallest net exactly for m = 1 and 2. For m = 3 and 4, greedy nets whose covering radius
    is read off their convex hull."""
    tau = np.geomspace(1e-3, 1, 2000)
    for m, size in ((1, _two_point_net(1.0)), (2, _circle_net(tau))):
        yield at_most(f"m = {m}", size, (3 / tau) ** m, τ=tau)
        yield at_most(f"m = {m}, with 1.7 for 3", size, (1.7 / tau) ** m, τ=tau).control()
    for m, radius in ((3, 1.0), (3, 0.3), (4, 1.0), (4, 0.5)):
        size = len(greedy_net(run.rng, m, radius))
        yield at_most(f"m = {m}", size, (3 / radius) ** m, τ=radius)
    label = "the smallest net ≤ the bound, by trying every subset of the sphere {−1, 1}"
    yield at_most(label, _two_point_net(1.6), 3 / 1.6, m=1, τ=1.6).counterexample()
    label = "the smallest net ≤ the bound, by arc length on the circle"
    yield at_most(label, _circle_net(np.array(4.0)), (3 / 4) ** 2, m=2, τ=4).counterexample()


def _two_point_net(tau: float) -> int:
    subsets = ([1], [-1], [-1, 1])
    return min(
        len(net) for net in subsets if all(min(abs(x - y) for y in net) <= tau for x in (-1, 1))
    )


def _circle_net(tau: np.ndarray) -> np.ndarray:
    return np.ceil(np.pi / (2 * np.arcsin(np.minimum(tau / 2, 1))))


def greedy_net(rng: np.random.Generator, m: int, tau: float) -> np.ndarray:
    """Add the deepest hole, which is the normal of the hull's nearest facet, until none is left."""
    axes = unit(np.eye(m) + 0.01 * rng.standard_normal((m, m)))
    points = np.concatenate([axes, -axes])
    while True:
        facets = ConvexHull(points).equations
        nearest = facets[np.argmax(facets[:, -1])]
        if math.sqrt(2 + 2 * nearest[-1]) <= tau:
            return points
        points = np.vstack([points, nearest[:-1]])


@claim("fact-c.10", "‖u − v‖ ≤ arccos⟨u, v⟩ ≤ (π/2)‖u − v‖ on the sphere")
def angles(run: Run) -> Iterator[Measurement]:
    """Pairs of unit vectors at 2,000 angles from 0.01 to π."""
    u, v = np.array([pair(angle, 2) for angle in np.linspace(0.01, np.pi, 2000)]).swapaxes(0, 1)
    chord, angle = np.linalg.norm(u - v, axis=1), np.arccos((u * v).sum(axis=1))
    for found in (
        at_most("the lower bound", chord, angle, angle=angle),
        at_most("the upper bound", angle, np.pi / 2 * chord, angle=angle),
    ):
        yield found
        yield found.tightened(0.999)


def _embedding_size(eta: float) -> int:
    """Eq. 117 and 118 in two dimensions."""
    return math.ceil(theory.C4 * 2 / eta * math.log(1 / eta))


def _embedding_radius(eta: float) -> float:
    return eta / (theory.C4 * math.sqrt(math.log(1 / eta)))


@claim(
    "lemma-c.11",
    "At most ηn rows change sign within 2τ of any sparse vector",
    reading="The m in the exponent is n.",
)
def sparse_embedding(run: Run) -> Iterator[Measurement]:
    """The exact supremum over every support for k = 2 and d = 4, at the n of Eq. 117. The lemma
    has over a hundredfold to spare, and the control is that much tighter."""
    constants = theory.Constants(c=0.3, a2=0.11)
    for delta in (0.9, 0.5):
        eta = theory.eta(Sign(), delta=delta, constants=constants)
        tau = theory.tau(Sign(), delta=delta, constants=constants)
        n, changes = _embedding_size(eta), []
        for X in run.rng.standard_normal((4, 4, n)):
            changes.append(
                max(most_sign_changes(a + 1j * b, 2 * tau) for a, b in combinations(X, 2))
            )
        rho = math.comb(4, 2) * math.exp(-eta * n / 64)
        found = usually_at_most("sup L ≤ ηn", changes, eta * n, rho, η=eta, n=n)
        yield found
        yield found.tightened(0.002)


@claim(
    "lemma-c.12",
    "At most ηn rows change sign between close points of a subspace",
    reading="The m in the exponent is n.",
    erratum=Erratum(
        "The set may be any whose multiples form a subspace, but signs ignore length: u and −u "
        "differ on every row and can be as close as we like. The radius also passes 2 as η → 1.",
        "Take the set on the unit sphere, and η ≤ 1/2.",
        "None: Lemma C.11 uses it on the sphere, with small η.",
    ),
)
def embedding(run: Run) -> Iterator[Measurement]:
    """The exact supremum on the circle at the n of Eq. 118, with a control as for `lemma-c.11`.
    One counterexample is counted on a drawn matrix, and the other from the binomial law."""
    for eta in (0.5, 0.1, 0.02):
        n, radius = _embedding_size(eta), _embedding_radius(eta)
        changes = [most_sign_changes(gaussian_rows(run.rng, n), radius) for _ in range(20)]
        found = usually_at_most("sup L ≤ ηn", changes, eta * n, math.exp(-eta * n / 64), η=eta, n=n)
        yield found
        yield found.tightened(0.002)

    n, u = _embedding_size(0.1), np.array([0.4 * _embedding_radius(0.1), 0])
    X = run.rng.standard_normal((n, 2))
    label = "L(u, −u) ≤ ηn for a short u, counted on a drawn matrix"
    where = {"η": 0.1, "n": n, "‖u‖": u[0]}
    yield at_most(label, np.sum(sign(X @ u) != sign(X @ -u)), 0.1 * n, **where).counterexample()
    n, eta = 1000, 1 - 1e-6
    widest = 2 * math.asin(min(_embedding_radius(eta) / 2, 1))
    chance = stats.binom.sf(eta * n, n, widest / np.pi)
    label = "P(L > ηn) ≤ the bound on the sphere, by the binomial law"
    where = {"1 − η": 1 - eta, "n": n, "radius": _embedding_radius(eta)}
    yield at_most(label, chance, math.exp(-eta * n / 64), **where).counterexample()
