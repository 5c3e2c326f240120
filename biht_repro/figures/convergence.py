"""The paper's Figures 1 and 2, and the probit experiment that Appendix A.1 mentions and omits."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from biht_repro import links, theory
from biht_repro.experiments.cells import VARIANTS
from biht_repro.experiments.trials import Experiment
from biht_repro.figures import style
from biht_repro.figures.spec import FigureSpec, Parameters, Runner, Table, summary
from biht_repro.problems import Setting

_TITLES = {"normalized": "(a) With normalisation", "unnormalized": "(b) Without normalisation"}


def compute(link_name: str, p: Parameters, run: Runner) -> Table:
    """The error at each iteration, for both variants on the same problems."""
    setting = Setting(p["n"], p["d"], p["k"], links.from_name(link_name, p.get("beta", 1.0)))
    solvers = list(VARIANTS.values())
    [outcomes] = run(
        [Experiment(setting, p["trials"], p["seed"], solvers, p["n_iter"], p["engine"])]
    )
    bound = theory.error_bound(np.arange(p["n_iter"] + 1), p["epsilon"])
    rows, findings = [], {}
    for variant, (errors, _, _) in zip(VARIANTS, outcomes, strict=True):
        low, high = np.quantile(errors, [0.1, 0.9], axis=0)
        rows += [
            {"variant": variant, "iteration": t}
            | summary(errors[:, t])
            | {"q10": low[t], "q90": high[t], "bound": bound[t]}
            for t in range(len(bound))
        ]
        findings[variant] = {
            "final": summary(errors[:, -1]),
            "share_within_epsilon": np.mean(errors[:, -1] <= p["epsilon"]),
            "share_always_under_bound": np.mean((errors <= bound).all(axis=1)),
        }
    return Table(rows, findings)


def draw(link_name: str, p: Parameters, table: Table) -> Figure:
    """Normalised above and unnormalised below, each against Eq. 14's curve."""
    figure, both = style.panels(2, 1, 4.2, sharex=True, sharey=True)
    for index, (axes, variant) in enumerate(zip(both, VARIANTS, strict=True)):
        rows, look = table.where(variant=variant), style.series(index)
        t = rows["iteration"]
        axes.plot(t, rows["mean"], label=f"mean of {p['trials']} trials", markersize=2.4, **look)
        band = {"color": look["color"], "alpha": 0.2, "linewidth": 0}
        axes.fill_between(t, rows["q10"], rows["q90"], label="10th to 90th percentile", **band)
        axes.plot(t, rows["bound"], label=rf"Eq. 14, $\epsilon={p['epsilon']:g}$", **style.THEORY)
        axes.set(title=_TITLES[variant], ylabel=style.ERROR_LABEL, ylim=(0, 2.05))
        axes.margins(x=0.01)
    both[0].legend()
    both[1].set_xlabel("iteration $t$")
    both[1].xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    model = link_name.capitalize() + (rf", $\beta={p['beta']:g}$" if "beta" in p else "")
    style.headline(figure, f"{model}, $n={p['n']}$, $d={p['d']}$, $k={p['k']}$")
    return figure


def _spec(name: str, title: str, link_name: str, ours: bool, **particular: float) -> FigureSpec:
    shared = {"d": 2000, "k": 5, "trials": 100, "n_iter": 30, "epsilon": 0.25, "engine": "dense"}
    steps = partial(compute, link_name), partial(draw, link_name)
    return FigureSpec(name, title, particular | shared, ("variant", "iteration"), *steps, ours=ours)


FIGURE1 = _spec("figure1", "Figure 1: logistic regression", "logistic", False, n=3000, beta=1.0)
FIGURE2 = _spec("figure2", "Figure 2: the noiseless model", "noiseless", False, n=700)
PROBIT = _spec(
    "probit", "Figure 1's experiment with the probit link", "probit", True, n=3000, beta=1.0
)
