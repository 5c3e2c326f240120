import numpy as np
from scipy import integrate, stats

from biht_repro.figures import results
from biht_repro.figures.catalog import find
from biht_repro.figures.spec import Runner, Table


def test_the_curves_are_the_definitions_and_lie_on_the_right_side_of_their_bounds():
    spec = find("links")
    result = results.compute(spec, {**spec.defaults, "points": 7, "seed": 0}, Runner())
    table, z = Table(result.rows, result.findings), np.linspace(0, 10, 100_001)
    for model, law in (("logistic", stats.logistic), ("probit", stats.norm)):
        alpha, gamma = (table.where(model=model, quantity=name) for name in ("alpha", "gamma"))
        flip, weight = law.sf(alpha["beta"][:, None] * z), 2 * stats.norm.pdf(z)
        expected = integrate.simpson([flip * weight, z * (1 - 2 * flip) * weight], x=z)
        np.testing.assert_allclose([alpha["mean"], gamma["mean"]], expected, rtol=1e-7)
        assert np.all(alpha["mean"] <= alpha["bound"])
        assert np.all(gamma["mean"] >= gamma["bound"] * (1 - 1e-12))
    assert results.render(spec, result, ["png"])["png"].startswith(b"\x89PNG")
