"""Compressed columns to compressed rows, by a counting sort that threads can share.

SciPy's conversion takes longer than the whole of the fit that follows it, as each write waits for
memory. These fetch ahead.
"""

import numpy as np

from biht_repro.kernels.caching import entry
from biht_repro.kernels.instructions import prefetch

_AHEAD = 24


@entry
def count_rows(rows: np.ndarray, counts: np.ndarray) -> None:
    """Add to counts[i] the number of times that i is in `rows`."""
    for i in rows:
        counts[i] += 1


@entry
def deal_into_rows(
    data: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    first: int,
    places: np.ndarray,
    out_data: np.ndarray,
    out_columns: np.ndarray,
) -> None:
    """Move the entries of columns first, first + 1, … to their rows' next `places`, which advance.

    `starts` has where each of those columns starts in `data` and `rows`, and where the last ends.
    """
    for j in range(len(starts) - 1):
        for at in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            soon = places[rows[min(at + np.uint64(_AHEAD), np.uint64(len(rows) - 1))]]
            prefetch(out_data, soon)
            prefetch(out_columns, soon)
            place = np.uint64(places[rows[at]])
            places[rows[at]] += 1
            out_data[place], out_columns[place] = data[at], first + j
