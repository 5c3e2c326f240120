"""Definitions C.1 and C.2, and the arithmetic that joins Lemmas C.3–C.5 into Theorem C.1."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import mpmath
import numpy as np

from biht_repro import theory
from biht_repro.links import GAMMA_MAX, Link, Logistic, Sign
from biht_repro.theory import C4, DEFAULT_CONSTANTS, Constants
from biht_repro.verify.claims import Erratum, Run, claim
from biht_repro.verify.measurements import Measurement, agree, at_most, below

_MP = mpmath.mp.clone()
_MP.dps = 50
_CHOICES = (DEFAULT_CONSTANTS, Constants(0.86, 0.02), Constants(0.2, 0.13), Constants(0.5, 0.005))
_LINKS = (Logistic(1), Sign())
_RHO = 0.25


def global_size(link: Link, delta: float, entropy: float, k0: int) -> float:
    """Eq. 60, where `entropy` is its logarithm."""
    return 16 / (link.gamma**2 * delta) * max(27 * math.pi * entropy, 4 * (k0 - 2))


def local_terms(
    link: Link, delta: float, constants: Constants, entropy: float, d: int, k: int, rho: float
) -> list[float]:
    """The four terms of Eq. 62, where `entropy` is the logarithm in the first."""
    eta, room = theory.eta(link, delta=delta, constants=constants), _room(link, delta, constants)
    return [
        200 * eta * entropy / (room - _drift(eta)) ** 2,
        25 * eta * min(2 * k, d) / room**2,
        64 / eta * (math.log(6 / rho) + math.log(math.comb(d, k))),
        C4 * k / eta * math.log(1 / eta),
    ]


def noise_size(link: Link, delta: float, c: float, entropy: float, k0: int) -> float:
    """Eq. 64, where `entropy` is its logarithm."""
    alpha0 = max(link.alpha, delta)
    scale = 64 * alpha0 / (link.gamma * c * delta) ** 2
    return max(scale * max(3 * entropy, 2 * (k0 - 1)), 4 / alpha0 * entropy)


def _room(link: Link, delta: float, constants: Constants) -> float:
    """√(π/8)·γc′δ: the deviation that Lemma C.4 allows."""
    return math.sqrt(math.pi / 8) * link.gamma * constants.c_prime * delta


def _drift(eta: float) -> float:
    """η√(8 log(e/η)): the part of Lemma C.4's bound that no n reduces."""
    return eta * math.sqrt(8 * (1 - math.log(eta)))


def exact_eta(link: Link, delta: float, a2: float) -> Any:
    """The smaller solution of Eq. 53 at 50 digits, from Lambert's W."""
    square = _MP.pi / 2 * (_MP.mpf(link.gamma) * a2 * delta / (4 * _MP.e)) ** 2
    return 4 * _MP.e * _MP.exp(_MP.lambertw(-2 * square, -1).real / 2)


def exact_sample_size(
    d: int, k: int, link: Link, epsilon: float, rho: float, constants: Constants = DEFAULT_CONSTANTS
) -> tuple[Any, Any]:
    """Eq. 56 and its long logarithm at 50 digits, with every binomial coefficient exact."""
    delta = theory.delta(epsilon)
    eta, scale = exact_eta(link, delta, constants.a2), _MP.mpf(link.gamma) * delta
    tau = eta / (256 * _MP.log(2 * _MP.e / eta))
    binomials = [math.comb(d, size) for size in range(k + 1)]
    net = sum(count * (3 / tau) ** size for size, count in enumerate(binomials))
    entropy = _MP.log(24 / rho * net * sum(binomials))
    n = max(
        constants.c1 * max(link.alpha, delta) / scale**2 * entropy,
        constants.c2 / (scale * _MP.sqrt(_MP.log(4 * _MP.e / eta))) * entropy,
        64 / eta * _MP.log(24 / rho),
        256 * k / eta * _MP.log(1 / eta),
    )
    return n, entropy


@claim(
    "definition-c.1",
    "The constants exist, and c₁ and c₂ give the terms of Eq. 64 and 62",
    reading="Our text has c₁ = 192/c where Eq. 64 and n₂ need 192/c². That may be a lost exponent, "
    "so it is not counted as an erratum.",
    erratum=Erratum(
        "Putting η into Eq. 62 gives a larger c₂ than √(800/π)·a₁. A lost exponent on a₃ would "
        "still leave a factor 10.",
        "Take c₂ = 200·√(2/π)·a₂/a₃², as n₃ in the proof of Corollary 5.2 does.",
        "None: c₂ is an absolute constant.",
    ),
)
def constants_exist(run: Run) -> Iterator[Measurement]:
    """The constraints at four choices of (c, a₂), and c₁ and c₂ against the terms that they stand
    for. The counterexample once from Eq. 62 and once from the paper's own n₃."""
    c, a2, c_prime, a1 = np.array([(x.c, x.a2, x.c_prime, x.a1) for x in _CHOICES]).T
    where = {"c": c, "a₂": a2}
    yield at_most("1/50 ≤ a₁", 1 / 50, a1, **where)
    yield below("√8·a₂ < c′/2", math.sqrt(8) * a2, c_prime / 2, **where)
    yield below("c < 1 − √(2a₂/c₄)", c, 1 - np.sqrt(2 * a2 / C4), **where)
    link, delta = Logistic(1), theory.delta(0.25)
    first = [noise_size(link, delta, x, 1.0, 1) * (link.gamma * delta) ** 2 / link.alpha for x in c]
    yield agree("c₁ = 192/c² is what Eq. 64 needs", first, 192 / c**2, **where)
    yield at_most("c₁ = 192/c is enough for Eq. 64", first, 192 / c, **where).control()

    def needed(constants: Constants) -> float:
        eta = theory.eta(link, delta=delta, constants=constants)
        term = local_terms(link, delta, constants, 1.0, 1, 1, _RHO)[0]
        return term * link.gamma * delta * math.sqrt(math.log(4 * math.e / eta))

    second = [needed(x) for x in _CHOICES]
    corrected = [replace(x, corrected=True).c2 for x in _CHOICES]
    found = at_most("what Eq. 62 needs ≤ the corrected c₂", second, corrected, **where)
    yield found
    yield found.tightened(0.9)
    x = DEFAULT_CONSTANTS
    chosen = {"c": x.c, "a₂": x.a2}
    yield at_most("what Eq. 62 needs ≤ c₂", needed(x), x.c2, **chosen).counterexample()
    in_n3 = 200 * x.a2 / x.a3**2 * GAMMA_MAX
    yield at_most("the constant in n₃ ≤ c₂", in_n3, x.c2, **chosen).counterexample()


@claim(
    "definition-c.2",
    "η and τ exist, and are as small as the proofs need",
    reading="Eq. 53 has two solutions; η is the smaller one, as the other is near 4e.",
    uses_link=True,
)
def radii(run: Run) -> Iterator[Measurement]:
    """η by iteration against Lambert's W at 50 digits, for δ from 1e-12 to 0.99; then the two
    inequalities on τ that the proofs of Theorem 5.1 and Lemma C.11 use."""
    delta = np.geomspace(1e-12, 0.99, 13)
    for link, constants in product(run.sloped_links(*_LINKS), _CHOICES[::2]):
        eta = np.array([theory.eta(link, delta=x, constants=constants) for x in delta])
        tau = np.array([theory.tau(link, delta=x, constants=constants) for x in delta])
        where = {"δ": delta, "a₂": constants.a2}
        right = link.gamma * constants.a2 * delta / np.sqrt(2 / np.pi * np.log(4 * np.e / eta))
        yield agree(f"{link}: Eq. 53", eta, right, **where)
        lambert = [float(exact_eta(link, x, constants.a2)) for x in delta]
        yield agree(f"{link}: η from Lambert's W", eta, lambert, **where)
        yield at_most(f"{link}: τ/δ ≤ a₂/c₄", tau / delta, constants.a2 / C4, **where)
        radius = eta / (C4 * np.sqrt(-np.log(eta)))
        yield at_most(f"{link}: 2τ ≤ the radius of Lemma C.12", 2 * tau, radius, **where)
        yield at_most(f"{link}: 4τ ≤ that radius", 4 * tau, radius, **where).control()


def order_of_n(d: int, k: int, link: Link, epsilon: float, rho: float, error: float) -> float:
    """The expression inside O(·): Eq. 12's if `error` is ε, and Eq. 20's if it is δ."""
    inverse = math.log(1 / error)
    scale = theory.alpha0(link, epsilon) / (link.gamma * error) ** 2
    return max(
        scale * (k * math.log(d / (error * k)) + math.log(1 / rho)),
        k / error * inverse**1.5,
        math.sqrt(inverse) * math.log(1 / rho) / error,
    )


@claim(
    "eq-56",
    "Theorem C.1's explicit n has the order stated",
    reading="In the last term of Eq. 12 and 20 the root covers only the first logarithm, as in "
    "Eq. 56. Eq. 26 has 4e where our text has 4ε.",
    erratum=Erratum(
        "τ shrinks with γ, so the explicit n has a factor log(1/γ) that the stated order lacks. "
        "Their ratio passes any constant as γ → 0; the counterexample shows it doubling.",
        "Put log(d/(γδk)) for log(d/(δk)), here and in Eq. 12 and 20.",
        "A logarithm: the proof gives Theorem 4.1 with log(1/γ) more. Corollary 4.3 hides "
        "logarithms, and stands.",
        changes_rate=True,
    ),
)
def order(run: Run) -> Iterator[Measurement]:
    """The ratio of the explicit n to the stated order, for logistic β down to 1e-48: it must stay
    within twice its value at β = 1. Once in logarithms, and once at 50 digits."""
    d, k, epsilon = 2000, 5, 0.25
    betas, delta = 10.0 ** -np.array([0, 1, 3, 6, 12, 24, 48]), theory.delta(epsilon)
    links = [Logistic(beta) for beta in betas]
    explicit = np.array([theory.sample_size(d, k, link, epsilon, _RHO).n for link in links])
    exact = np.array([float(exact_sample_size(d, k, link, epsilon, _RHO)[0]) for link in links])
    yield agree("n in logarithms and at 50 digits", explicit, exact, β=betas)
    stated = np.array([order_of_n(d, k, link, epsilon, _RHO, delta) for link in links])
    alpha, gamma = np.array([(link.alpha, link.gamma) for link in links]).T
    scale, missing = k * alpha / (gamma * delta) ** 2, np.log(1 / gamma)
    ratio = explicit / (stated + scale * missing)
    yield at_most("n over the corrected order", ratio, 2 * ratio[0], β=betas)
    ratio = explicit / (stated + scale * np.log1p(missing))
    yield at_most("with log log(1/γ) for log(1/γ)", ratio, 2 * ratio[0], β=betas).control()
    for method, n in (("in logarithms", explicit), ("at 50 digits", exact)):
        label = f"n over the stated order ≤ twice that ratio at β = 1, {method}"
        yield at_most(label, n / stated, 2 * n[0] / stated[0], β=betas).counterexample()


@claim(
    "proof-5.1",
    "Theorem C.1's n meets the conditions of Lemmas C.3–C.5",
    erratum=Erratum(
        "Eq. 56 leaves out Eq. 60, and the factor C(d, k) in the third term of Eq. 62. This is a "
        "gap in the proof, not a counterexample to the theorem.",
        "Take c₁ = max(192/c², 432π), the corrected c₂, and (c₃/η)·log(C(d, k)·a/ρ) as the third "
        "term.",
        "A logarithm, at low noise only: the term restored is of order "
        "(k/ε)·log(d/k)·√log(1/ε), which is √log(1/ε) more than Eq. 12 has.",
        changes_rate=True,
    ),
)
def conditions(run: Run) -> Iterator[Measurement]:
    """Eq. 60, 62 and 64, with the proof's net, against the corrected n for d up to 10¹⁰⁰ and ε
    down to 1e-12. Each omission has its own counterexample, computed once with exact binomial
    coefficients and once in logarithms."""
    sizes = ((2, 1), (2000, 5), (50, 50), (10**100, 3))
    cases = list(product(sizes, _LINKS, (0.9, 0.25, 1e-12), _CHOICES))
    needs, offers, places = [], [], []
    for (d, k), link, epsilon, choice in cases:
        constants, delta = replace(choice, corrected=True), theory.delta(epsilon)
        entropy = float(exact_sample_size(d, k, link, epsilon, _RHO, constants)[1])
        needs.append(
            max(
                global_size(link, delta, entropy, min(3 * k, d)),
                *local_terms(link, delta, constants, entropy, d, k, _RHO / 4),
                noise_size(link, delta, constants.c, entropy, min(3 * k, d)),
            )
        )
        offers.append(theory.sample_size(d, k, link, epsilon, _RHO, constants).n)
        places.append(f"{link}, d = {d:.3g}, k = {k}, ε = {epsilon:g}, c = {choice.c}")
    found = at_most("what the lemmas need ≤ the corrected n", needs, offers, case=places)
    yield found
    yield found.tightened(0.99)
    yield from _omissions(10**30, 5, 0.25)


def _omissions(d: int, k: int, epsilon: float) -> Iterator[Measurement]:
    link, delta = Sign(), theory.delta(epsilon)
    for name, constants in (
        ("the third term of Eq. 62", Constants(0.55, 0.01)),
        ("Eq. 60", Constants(0.55, 0.07)),
    ):
        n, entropy = map(float, exact_sample_size(d, k, link, epsilon, _RHO, constants))
        log_terms = theory.sample_size(d, k, link, epsilon, _RHO, constants).log_terms
        if name == "Eq. 60":
            need = global_size(link, delta, entropy, 3 * k)
            # Without noise, Eq. 60 is the first term of Eq. 56 with 432π for c₁.
            log_need = log_terms[0] + math.log(432 * math.pi / constants.c1)
        else:
            need = local_terms(link, delta, constants, entropy, d, k, _RHO / 4)[2]
            restored = replace(constants, corrected=True)
            log_need = theory.sample_size(d, k, link, epsilon, _RHO, restored).log_terms[2]
        where = {"d": float(d), "k": k, "ε": epsilon, "c": constants.c, "a₂": constants.a2}
        label = f"{name} ≤ n without noise"
        yield at_most(f"{label}, with exact binomials", need, n, **where).counterexample()
        left, right = np.exp([log_need, max(log_terms)])
        yield at_most(f"{label}, in logarithms", left, right, **where).counterexample()


@claim(
    "proof-c.4",
    "Eq. 132's n makes the bound of Eq. 130 at most √(π/8)·γc′δ",
    erratum=Erratum(
        "Eq. 132 drops the factor 5 on the term η√(8 log(e/η)), which no n reduces. This is a gap "
        "in the proof; the lemma itself has room to spare.",
        "Put 5η for η in the denominator of Eq. 132, and require a₂ < c′/(10√8).",
        "None: a₂ is an absolute constant, and Definition C.1 allows it to be that small.",
    ),
)
def last_step(run: Run) -> Iterator[Measurement]:
    """The last step of the proof, evaluated at the corrected n for δ from 1e-12 to 0.9. The
    counterexample once at Eq. 132's n, and once as n → ∞ at 50 digits."""
    link, entropy, k = Logistic(1), 100.0, 5

    def bound(eta: float, n: float) -> float:
        return 5 * max(math.sqrt(2 * k * eta / n), math.sqrt(8 * eta * entropy / n) + _drift(eta))

    deltas, constants, lefts = np.geomspace(1e-12, 0.9, 13), Constants(0.5, 0.015), []
    rooms = [_room(link, delta, constants) for delta in deltas]
    for delta, room in zip(deltas, rooms, strict=True):
        eta = theory.eta(link, delta=delta, constants=constants)
        lefts.append(bound(eta, 200 * eta * entropy / (room - 5 * _drift(eta)) ** 2))
    yield below("a₂ < c′/(10√8)", constants.a2, constants.c_prime / (10 * math.sqrt(8)))
    found = at_most("the last step at the corrected n", lefts, rooms, δ=deltas)
    yield found
    yield found.tightened(0.99)

    delta, constants = theory.delta(0.25), DEFAULT_CONSTANTS
    room, where = _room(link, delta, constants), {"ε": 0.25, "c": constants.c, "a₂": constants.a2}
    n = max(local_terms(link, delta, constants, entropy, 2000, k, _RHO))
    left = bound(theory.eta(link, delta=delta), n)
    label = "the last step for logistic β = 1, at Eq. 132's n"
    yield at_most(label, left, room, n=n, **where).counterexample()
    root = exact_eta(link, delta, constants.a2)
    left = float(5 * root * _MP.sqrt(8 * _MP.log(_MP.e / root)))
    yield at_most("the same as n → ∞, at 50 digits", left, room, **where).counterexample()
