"""The chance of reaching ε over n and β."""

import numpy as np
from matplotlib.figure import Figure

from biht_repro import links
from biht_repro.experiments.trials import Experiment
from biht_repro.figures import slopes, style
from biht_repro.figures.spec import FigureSpec, Parameters, Row, Runner, Table
from biht_repro.problems import Setting

_RANGES = {"high noise": (0, 1.5), "low noise": (16, np.inf)}


def compute(p: Parameters, run: Runner) -> Table:
    """The share of trials that end within ε, and for each β the n at which that passes one half."""
    points = [(beta, n) for beta in p["betas"] for n in p["sizes"]]
    settings = [Setting(n, p["d"], p["k"], links.Logistic(beta)) for beta, n in points]
    results = run(
        [
            Experiment(each, p["trials"], p["seed"], n_iter=p["n_iter"], engine="lazy")
            for each in settings
        ]
    )
    rows = [
        {"beta": beta, "n": n} | _share(outcomes.errors[:, -1] <= p["epsilon"])
        for (beta, n), [outcomes] in zip(points, results, strict=True)
    ]
    table = Table(rows, {})
    boundary = [{"beta": beta} | _crossing(table.where(beta=beta)) for beta in p["betas"]]
    columns = Table(boundary, {}).where()
    fits = [
        {"regime": name} | slopes.fit(columns["beta"], columns, *ends)
        for name, ends in _RANGES.items()
    ]
    return Table(rows, {"boundary": boundary, "slopes": fits})


def _share(reached: np.ndarray) -> Row:
    """Agresti and Coull's standard error, which is not zero when every trial agrees."""
    trials = len(reached)
    centre = (reached.sum() + 2) / (trials + 4)
    return {
        "mean": reached.mean(),
        "se": np.sqrt(centre * (1 - centre) / (trials + 4)),
        "trials": trials,
    }


def _crossing(rows: dict[str, np.ndarray]) -> Row:
    """Spearman and Kärber's estimate of the middle of a rise from 0 to 1, on a logarithmic grid."""
    log_n, share, trials = np.log(rows["n"]), rows["mean"], rows["trials"]
    widths = np.gradient(log_n)
    middle = np.exp(log_n[-1] + widths[-1] / 2 - np.sum(widths * share))
    variances = np.maximum(share * (1 - share), 1 / trials**2) / (trials - 1)
    return {"mean": middle, "se": middle * np.sqrt(np.sum(widths**2 * variances))}


def draw(p: Parameters, table: Table) -> Figure:
    """The map with its boundary, and a few of its columns with their intervals."""
    figure, (plane, cuts) = style.panels(1, 2, 2.9, width_ratios=[1.15, 1])
    shares = table.where()["mean"].reshape(len(p["betas"]), -1).T
    edges = (_edges(p["betas"]), _edges(p["sizes"]))
    mesh = plane.pcolormesh(*edges, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="face", lw=0.1)
    bar = figure.colorbar(mesh, ax=plane, label=rf"chance of an error $\leq {p['epsilon']:g}$")
    bar.solids.set(rasterized=False, edgecolor="face")  # type: ignore[union-attr]
    boundary = Table(table.findings["boundary"], {}).where()
    look = {"color": style.COLOURS[4], "marker": "o", "mec": "black", "mew": 0.4, "ecolor": "black"}
    style.plot_means(plane, boundary["beta"], boundary, linestyle="none", **look)
    lines = ["Midpoint's slope"]
    for law in table.findings["slopes"]:
        slopes.draw(plane, law, "black")
        lines.append(rf"${law['start']:g} \leq \beta \leq {law['stop']:g}$: {slopes.describe(law)}")
    box = {"facecolor": "white", "edgecolor": "none", "pad": 3}
    corner = {"transform": plane.transAxes, "ha": "right", "va": "top", "fontsize": 8}
    plane.text(0.96, 0.95, "\n".join(lines), bbox=box, **corner)
    plane.set(xscale="log", yscale="log", xlabel=r"$\beta$", ylabel="samples $n$")
    plane.set_title("(a) The chance, and its midpoint")
    plane.grid(False)

    for index, beta in enumerate(b for b in p["betas"] if b in (0.5, 1, 4, 64)):
        rows = table.where(beta=beta)
        style.plot_means(cuts, rows["n"], rows, label=rf"$\beta={beta:g}$", **style.series(index))
    cuts.set(
        xscale="log", xlabel="samples $n$", ylim=(-0.02, 1.02), title="(b) Four columns of (a)"
    )
    style.legend_below(cuts, None, columns=4)
    sizes = f"$d={p['d']}$, $k={p['k']}$, {p['trials']} trials a cell"
    style.headline(figure, f"Logistic, {sizes}; 95% intervals")
    return figure


def _edges(centres: list[float]) -> np.ndarray:
    logs = np.log(centres)
    padded = np.r_[2 * logs[0] - logs[1], logs, 2 * logs[-1] - logs[-2]]
    return np.exp((padded[:-1] + padded[1:]) / 2)


FIGURE = FigureSpec(
    name="phase",
    title="The chance of reaching ε over n and β",
    defaults={
        "sizes": [round(25 * 2 ** (i / 2)) for i in range(22)],
        "betas": [0.5, 0.71, 1.0, 1.4, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0],
        "epsilon": 0.25,
        "d": 2000,
        "k": 5,
        "trials": 50,
        "n_iter": 20,
    },
    full={"trials": 500},
    keys=("beta", "n"),
    compute=compute,
    draw=draw,
)
