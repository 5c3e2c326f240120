import doctest
import math

import mpmath
import numpy as np
import pytest
from scipy import special, stats

from biht_repro.links import Custom, Link, Logistic, Probit, RandomFlip, Sign
from biht_repro.verify import assumption, check_assumption

SATURATING = {
    "expit": special.expit,
    "naive logistic": lambda z: 1 / (1 + np.exp(-z)),
    "overflowing logistic": lambda z: np.exp(z) / (1 + np.exp(z)),
    "scalar logistic": lambda z: 1 / (1 + math.exp(-z)),
    "single-precision logistic": lambda z: special.expit(z).astype(np.float32),
    "tanh": lambda z: (1 + np.tanh(z)) / 2,
    "erf": lambda z: (1 + special.erf(z)) / 2,
    "Laplace, where part ii is an equality": stats.laplace.cdf,
    "ramp": lambda z: np.clip(0.5 + z / 4, 0, 1),
    "constant": lambda z: 0.5,
}
# Each link, and the same in mpmath.
OUTSIDERS = {
    "cauchit": (stats.cauchy.cdf, lambda z: 0.5 + mpmath.atan(z) / mpmath.pi),
    "cloglog": (lambda z: 1 - np.exp(-np.exp(z)), lambda z: 1 - mpmath.exp(-mpmath.exp(z))),
    "lapses": (
        lambda z: 1e-9 + (1 - 2e-9) * special.expit(z),
        lambda z: 1e-9 + (1 - mpmath.mpf(2e-9)) * mpmath.sigmoid(z),
    ),
}


def test_docstring_examples():
    assert doctest.testmod(assumption).failed == 0


@pytest.mark.parametrize("family", [Logistic, Probit])
@pytest.mark.parametrize("beta", [1e-6, 0.37, 1e9])
def test_the_papers_models_pass_into_the_far_tail(family, beta):
    result = check_assumption(family(beta))
    assert result
    assert result.witness is None
    assert result.checked_up_to > 1e9


@pytest.mark.parametrize("name", SATURATING)
@pytest.mark.parametrize("beta", [0.01, 1, 7.3])
def test_rounding_is_not_a_violation(name, beta):
    result = check_assumption(Custom(SATURATING[name], beta))
    assert result.holds, str(result)


@pytest.mark.parametrize("name", OUTSIDERS)
@pytest.mark.parametrize("beta", [1e-3, 1, 1e4])
def test_witnesses_of_part_ii_survive_high_precision(name, beta):
    p, exact = OUTSIDERS[name]
    result = check_assumption(Custom(p, beta))
    assert not result.holds_for_positive_z
    witness = result.witness
    assert witness.part == "ii"
    assert 0 < witness.z < witness.z_later

    def nu(z):
        return 1 - exact(beta * mpmath.mpf(z)) + exact(-beta * mpmath.mpf(z))

    with mpmath.workdps(50):
        before, after = (float(nu(z + witness.w) / nu(z)) for z in (witness.z, witness.z_later))
    assert before < after
    assert (witness.before, witness.after) == pytest.approx((before, after), rel=1e-4)


@pytest.mark.parametrize(
    "p",
    [
        lambda z: (1 + np.sin(z)) / 2,
        lambda z: special.expit(-z),
        lambda z: special.expit(z) - 0.02 * np.exp(-(((z - 1) / 0.02) ** 2)),
    ],
)
def test_a_fall_in_p_is_a_witness_of_part_i(p):
    witness = check_assumption(Custom(p)).witness
    assert witness.part == "i"
    assert witness.z < witness.z_later
    assert p(witness.z) == witness.before > witness.after == p(witness.z_later)
    assert str(witness).startswith("part i: p goes from")


def test_a_violation_far_below_rounding_is_found_from_logarithms():
    class SlowsAtOneHundred(Link):
        def p(self, z):
            return np.exp(self.log_p(z))

        def log_p(self, z):
            return special.log_expit(z / 2 + np.clip(z, -100, 100) / 2)

        def log_q(self, z):
            return self.log_p(-z)

    link = SlowsAtOneHundred()
    witness = check_assumption(link).witness
    assert witness.z < 100 < witness.z_later + witness.w
    hidden = check_assumption(Custom(link.p))
    assert hidden.holds
    assert 30 < hidden.checked_up_to < 37


def test_the_noiseless_link_holds_because_nu_vanishes():
    result = check_assumption(Sign())
    assert result.holds
    assert "ν = 0" in str(result)


@pytest.mark.parametrize("rate", [1e-6, 0.1, 0.25, 0.499])
def test_random_flips_fail_only_at_zero(rate):
    result = check_assumption(RandomFlip(rate))
    assert not result
    assert result.holds_for_positive_z
    assert result.witness.z == 0
    assert (result.witness.before, result.witness.after) == pytest.approx((2 * rate, 1))
    assert "only at z = 0" in str(result)


def test_a_bare_function_is_refused():
    with pytest.raises(ValueError, match="Custom"):
        check_assumption(special.expit)
