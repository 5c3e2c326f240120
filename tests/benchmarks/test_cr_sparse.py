"""Against cr-sparse's BIHT, which needs an environment of its own: `tox -e bench-cr-sparse`."""

import pytest

from biht_repro import biht, links, make_problem

cs1bit = pytest.importorskip("cr.sparse.cs.cs1bit")
jnp = pytest.importorskip("jax.numpy")


@pytest.mark.parametrize("contender", ["ours", "cr-sparse"])
def test_figure_1_in_float32(timed, contender):
    X, y, _ = make_problem(3000, 2000, 5, links.Logistic(1), seed=1)
    X, y = X.astype("float32"), y.astype("float32")
    Phi, signs = jnp.asarray(X), jnp.asarray(y)

    def theirs():
        state = cs1bit.biht_jit(Phi, signs, 5, 1.0, max_iters=30)
        return state.x_I.block_until_ready(), int(state.iterations)

    def ours():
        fit = biht(X, y, 5)
        return fit.theta, len(fit.values) - 1

    run = ours if contender == "ours" else theirs
    assert timed("cr-sparse", "3000 × 2000, k = 5, float32", contender, run)[1] == 30
