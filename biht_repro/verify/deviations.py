"""Lemmas C.2–C.5 and C.9: the three deviations that bound one step's error."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
from numpy.linalg import norm
from scipy import stats

from biht_repro import theory
from biht_repro.links import GAMMA_MAX, Link, Logistic, Sign
from biht_repro.verify import laws
from biht_repro.verify.circle import arcs
from biht_repro.verify.claims import Erratum, Run, affordable, claim
from biht_repro.verify.constants import global_size, local_terms, noise_size
from biht_repro.verify.laws import STEP, row_steps, sign, unit
from biht_repro.verify.measurements import (
    Measurement,
    at_most,
    excusable,
    expectation,
    search,
    tail_bound,
    usually_at_most,
)

_LINKS = (Logistic(1), Sign())


def _shrinkage(link: Link) -> float:
    """‖E[θ + h_f]‖ = √(π/2)·γ, the denominator of every deviation."""
    return link.gamma / GAMMA_MAX


@claim(
    "lemma-c.2",
    "One step's error is at most the sum of three deviations",
    reading="The first term has h_J, as in Eq. 52a, Eq. 66 and the proof; our text has h_{f;J}. "
    "Both forms are checked.",
    uses_link=True,
)
def decomposition(run: Run) -> Iterator[Measurement]:
    """The lemma is deterministic, so differential evolution chooses the matrix as well as the three
    vectors, with n = 1, k = 2 and d = 3: once anywhere, and once with the vectors close."""
    for link, noisy_first in product(run.sloped_links(Logistic(1)), (False, True)):
        sides = partial(_decomposition, _shrinkage(link), noisy_first)
        label = f"{link}, with {'h_f' if noisy_first else 'h'} in the first term"
        for reach in (np.pi, 1e-3):
            found = search(label, sides, run.rng, angles=(-reach, reach, 3), X=(-1, 1, 3))
            yield found
        yield found.tightened(0.49 if noisy_first else 0.99)


def _decomposition(
    shrinkage: float, noisy_first: bool, angles: np.ndarray, X: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    # θ* lies on coordinates 0 and 1, and θ and θ̂ on 1 and 2; J = {0, 2} completes every union.
    planar = np.stack([np.cos(angles.T), np.sin(angles.T)], axis=-1)
    star = np.pad(planar[0, :, ::-1], ((0, 0), (0, 1)))
    theta, estimate = np.pad(planar[1:], ((0, 0), (0, 0), (1, 0)))
    # Negating a row and its label changes nothing, so the label can be +1.
    X, y = X[:, None], np.ones((len(X), 1))

    def h(u: np.ndarray | None, v: np.ndarray) -> np.ndarray:
        signs = y if u is None else sign(np.einsum("pij,pj->pi", X, u))
        return row_steps(X, signs, v).mean(axis=1)

    def deviation(u: np.ndarray | None, v: np.ndarray) -> np.ndarray:
        return norm(h(u, v) - ((shrinkage * star if u is None else u) - v), axis=1)

    first = deviation(None if noisy_first else star, theta)
    total = first + deviation(theta, estimate) + deviation(None, star)
    return norm(star - unit(estimate + h(None, estimate)), axis=1), 2 * total / shrinkage


@claim(
    "lemma-c.3",
    "The deviation of h is at most √(δ·distance), beyond distance τ",
    reading="Eq. 61 has h_J, as in the proof; our text has h_{f;J}.",
    erratum=Erratum(
        "The proof needs s, t < 1 in Eq. 110–111, which holds only beyond the distance "
        "r = 27π·log(12|𝒥||𝒞|/ρ₁)/n, and r is far above τ. Close to τ, a single row that differs "
        "breaks Eq. 61. The counterexample takes a₂, and so τ, at about their largest.",
        "Put max(distance, r) for the distance on the right of Eq. 61.",
        "None: r ≤ γ²δ/16, so this adds at most δ/5 to Eq. 57, and only constants change.",
    ),
    uses_link=True,
)
def global_deviation(run: Run) -> Iterator[Measurement]:
    """Draws that are exact in law, at the n of Eq. 60, for distances from τ upward. The
    counterexample once by the exact law of the orthogonal part, and once by 20,000 draws."""
    delta, rho = 0.5, 0.05
    for link, d in product(run.sloped_links(*_LINKS), (2, 160)):
        n = affordable(global_size(link, delta, math.log(12 / rho), d), 10**15)
        near = 27 * np.pi * math.log(12 / rho) / n
        found = []
        # A draw costs as much as the number of rows that differ.
        farthest = min(1.9, 50_000 / n)
        for distance in (theory.tau(link, delta=delta), near / 10, near, farthest):
            deviations = laws.mismatch_deviations(run.rng, n, _angle(distance), d, 150)
            limit = math.sqrt(delta * max(distance, near))
            values, where = 2 * deviations / _shrinkage(link), {"n": n, "d": d}
            found.append(usually_at_most(f"{link}", values, limit, rho, distance=distance, **where))
        yield from found
        yield found[-1].tightened(0.03 if d == 2 else 0.25)
    yield from _one_row(run.rng)


def _angle(distance: float) -> float:
    return 2 * math.asin(distance / 2)


def _one_row(rng: np.random.Generator) -> Iterator[Measurement]:
    delta, rho, d, draws = 1e-6, 0.01, 160, 20_000
    tau = theory.tau(Sign(), delta=delta, constants=theory.Constants(c=1e-3, a2=0.17))
    n, distance = math.ceil(global_size(Sign(), delta, math.log(12 / rho), d)), 1.2 * tau
    largest = math.sqrt(delta * distance) / 2
    counts = laws.binomial_law(n, _angle(distance) / np.pi)
    chance = laws.off_plane_tail(counts, d - 2, n * largest / STEP)
    where = {"n": n, "d = k": d, "δ": delta, "τ": tau, "distance": distance}
    label = "the chance that Eq. 61 fails without noise ≤ ρ₁, by the exact law"
    yield tail_bound(label, chance, rho, **where).counterexample()
    failures = np.sum(laws.mismatch_deviations(rng, n, _angle(distance), d, draws) > largest)
    allowed = excusable(draws, rho)
    label = "failures of Eq. 61 in draws ≤ the most that ρ₁ could explain"
    found = at_most(label, failures, allowed, draws=draws, **where)
    yield found.counterexample(stats.binom.cdf(allowed, draws, chance))


@claim(
    "lemma-c.4",
    "The deviation of h within 2τ of a net point is at most c′δ",
    reading="Eq. 63 has h_{J′}, as in the proof; our text has h_{f;J′}. Eq. 62 has log(e/η), as in "
    "Eq. 132.",
    uses_link=True,
)
def local_deviation(run: Run) -> Iterator[Measurement]:
    """The supremum over θ̂ on the circle, at both ends of every arc of fixed signs, in 300 draws at
    the n of Eq. 62. The lemma has over a thousandfold to spare, and the control is that much
    tighter."""
    delta, rho, constants = 0.5, 0.25, theory.DEFAULT_CONSTANTS
    for link in run.sloped_links(*_LINKS):
        n = affordable(
            max(local_terms(link, delta, constants, math.log(6 / rho), 2, 2, rho)), 10**18
        )
        reach, worst = _angle(2 * theory.tau(link, delta=delta)), []
        for count in run.rng.binomial(n, 2 * reach / np.pi, 300):
            rows = (
                1j
                * run.rng.rayleigh(size=count)
                * np.exp(1j * run.rng.uniform(-reach, reach, count))
            )
            low, high, h = arcs(rows, n, cuts=[reach, np.pi - reach])
            inside = np.abs(low + high) / 2 < reach
            worst.append(np.abs(h + np.expm1(1j * np.array([low, high])))[:, inside].max())
        values = 2 * np.array(worst) / _shrinkage(link)
        found = usually_at_most(f"{link}", values, constants.c_prime * delta, rho, n=n, δ=delta)
        yield found
        yield found.tightened(5e-5)


@claim("lemma-c.5", "The deviation of the noise term is at most cδ", uses_link=True)
def noise_deviation(run: Run) -> Iterator[Measurement]:
    """150 draws that are exact in law, at the n of Eq. 64, in 2 and 20 dimensions."""
    c, delta, rho = 0.9, 0.3, 0.1
    for link, d in product(run.sloped_links(Logistic(1)), (2, 20)):
        n = affordable(noise_size(link, delta, c, math.log(6 / rho), d))
        values = 2 * laws.noise_deviations(run.rng, link, n, d, 150) / _shrinkage(link)
        found = usually_at_most(f"{link}", values, c * delta, rho, n=n, d=d, δ=delta)
        yield found
        yield found.tightened(0.1 if d == 2 else 0.3)


@claim(
    "lemma-c.9",
    "Tails and means of h and h_f",
    reading="In Eq. 96 and 97 the root covers only the first term, as in their proofs; the smaller "
    "of the two readings is checked. The net has one point, as θ is free on the right of Eq. 96.",
    uses_link=True,
)
def concentration(run: Run) -> Iterator[Measurement]:
    """Eq. 96 and 97 on draws that are exact in law, where the failure bounds are near 0.1.
    Eq. 98–100 by z-scores on 400,000 drawn rows."""
    s, t = 0.3, 0.9
    for angle, d in product((0.1, 2.0), (3, 30)):
        share = angle / np.pi
        n = math.ceil(130 / share)
        m = n * share
        rho = 4 * math.exp(-m * t * t / 27) + math.exp(-m * t * t / (18 * (1 + s)))
        rho += math.exp(-m * s * s / 3)
        values = laws.mismatch_deviations(run.rng, n, angle, d, 2000) / STEP
        limit = _either_root((1 + s) * (d - 2) * share / n, t * share)
        found = usually_at_most("Eq. 96", values, limit, rho, n=n, φ=angle, d=d)
        yield found
        yield found.tightened(0.15 if d == 3 else 0.35)
    for link in run.links(Logistic(1)):
        cap = max(link.alpha, 0.05)
        n = math.ceil(70 / cap)
        m = n * cap
        rho = 2 * math.exp(-m * t * t / 12) + math.exp(-m * t * t / (8 * (1 + s)))
        rho += math.exp(-m * s * s / 3)
        for d in (2, 30):
            values = laws.noise_deviations(run.rng, link, n, d, 2000) / STEP
            limit = _either_root(cap * (1 + s) * (d - 1) / n, cap * t)
            yield usually_at_most(f"{link}, Eq. 97", values, limit, rho, n=n, d=d)
        yield from _means(run.rng, link)


def _either_root(first: float, second: float) -> float:
    return min(math.sqrt(first) + second, math.sqrt(first + second))


def _means(rng: np.random.Generator, link: Link) -> Iterator[Measurement]:
    star, theta = unit(np.array([[3.0, -1, 0, 0], [0, -2, 1, 0]]))
    X = rng.standard_normal((400_000, 4))
    y, shrunk = laws.labels(rng, link, X @ star), _shrinkage(link) * star
    yield expectation("Eq. 98", row_steps(X, sign(X @ star), theta), star - theta, STEP)
    yield expectation(f"{link}, Eq. 99", row_steps(X, y, star), shrunk - star, STEP)
    stepped = theta + row_steps(X, y, theta)
    yield expectation(f"{link}, Eq. 100", stepped, shrunk, STEP)
    yield expectation(f"{link}, Eq. 100 with γ alone", stepped, link.gamma * star, STEP).control()
