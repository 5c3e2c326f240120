"""Figures 1 and 2 as a plain NumPy script would make them."""

import numpy as np
from matplotlib.figure import Figure

from biht_repro import links

import naive

rng = np.random.default_rng(0)
for name, n, link in [("figure1", 3000, links.Logistic(1)), ("figure2", 700, links.Sign())]:
    both, threshold = (True, False), naive.partition_top_k
    errors = [naive.trial(rng, n, 2000, 5, link, 30, both, threshold) for _ in range(100)]
    figure = Figure()
    for axes, means in zip(figure.subplots(2), np.mean(errors, axis=0), strict=True):
        axes.plot(means)
    figure.savefig(f"{name}.pdf")
    figure.savefig(f"{name}.png")
