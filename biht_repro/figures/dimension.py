"""The n needed to reach ε against k, against d, and in the dense regime of Corollary 4.2."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from biht_repro import links
from biht_repro.experiments.rates import samples_needed
from biht_repro.experiments.trials import Experiment
from biht_repro.figures import slopes, style
from biht_repro.figures.spec import FigureSpec, Parameters, Runner, Table
from biht_repro.problems import Setting

_LINKS = ("logistic", "noiseless")
# Each panel's swept column, and what the theorem's n is about proportional to.
_PANELS = {"sparsity": ("k", "k"), "dimension": ("d", "log(d/k)"), "dense": ("d", "d")}


def compute(p: Parameters, run: Runner) -> Table:
    """The n needed at each size, and its exponent in what the theorem says it grows with."""
    sizes = [("sparsity", p["d"], k) for k in p["sparsities"]]
    sizes += [("dimension", d, p["k"]) for d in p["dimensions"]]
    sizes += [("dense", d, d) for d in p["dense_dimensions"]]
    rows = [
        {"panel": panel, "link": name, "d": d, "k": k} for panel, d, k in sizes for name in _LINKS
    ]
    experiments = [
        Experiment(
            Setting(1, row["d"], row["k"], links.from_name(row["link"], p["beta"])),
            p["trials"],
            p["seed"],
            n_iter=p["n_iter"],
            engine="dense" if row["panel"] == "dense" else "lazy",
        )
        for row in rows
    ]
    needed = samples_needed(experiments, p["epsilon"], run)
    table = Table([row | n for row, n in zip(rows, needed, strict=True)], {"slopes": []})
    for panel, (swept, against) in _PANELS.items():
        for name in _LINKS:
            columns = table.where(panel=panel, link=name)
            x = np.log(columns["d"] / columns["k"]) if panel == "dimension" else columns[swept]
            law = slopes.fit(x, columns, 1e-9, np.inf)
            table.findings["slopes"].append(
                {"panel": panel, "link": name, "against": against} | law
            )
    return table


def draw(p: Parameters, table: Table) -> Figure:
    """A panel a sweep."""
    figure, all_axes = style.panels(1, 3, 2.9, sharey=True)
    titles = (f"(a) $d={p['d']}$", f"(b) $k={p['k']}$", "(c) Dense, $k=d$")
    for axes, title, (panel, (swept, against)) in zip(
        all_axes, titles, _PANELS.items(), strict=True
    ):
        laws = [law for law in table.findings["slopes"] if law["panel"] == panel]
        for index, law in enumerate(laws):
            rows, look = table.where(panel=panel, link=law["link"]), style.series(index)
            name = rf"logistic, $\beta={p['beta']:g}$" if index == 0 else "noiseless"
            label = f"{name}: {slopes.describe(law)}"
            style.plot_means(axes, rows[swept], rows, linestyle="none", label=label, **look)
            to_axis = partial(_dimension, p["k"]) if panel == "dimension" else np.asarray
            slopes.draw(axes, law, look["color"], to_axis)
        axes.set(xscale="log", yscale="log", title=title)
        if panel != "dimension":
            axes.set_xticks(rows[swept], rows[swept])
            axes.set_xticks([], minor=True)
        axes.set_xlabel("sparsity $k$" if swept == "k" else "dimension $d$")
        style.legend_below(axes, f"exponent of ${against}$".replace("log", r"\log"))
    all_axes[0].set_ylabel(rf"$n$ for a median error of ${p['epsilon']:g}$")
    style.headline(figure, "Points and exponents with 95% intervals")
    return figure


def _dimension(k: int, log_ratio: np.ndarray) -> np.ndarray:
    return k * np.exp(log_ratio)


FIGURE = FigureSpec(
    name="dimension",
    title="The n needed against k, against d up to a million, and with k = d",
    defaults={
        "sparsities": [4, 8, 16, 32, 64],
        "dimensions": [100, 1000, 10_000, 100_000, 1_000_000],
        "dense_dimensions": [4, 8, 16, 32, 64, 128],
        "epsilon": 0.25,
        "beta": 4.0,
        "d": 10_000,
        "k": 5,
        "trials": 150,
        "n_iter": 20,
    },
    full={"trials": 1500},
    keys=("panel", "link", "d", "k"),
    compute=compute,
    draw=draw,
)
