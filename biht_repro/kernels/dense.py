"""Dense designs, stored by rows or by columns."""

from typing import NamedTuple

import numpy as np

from biht_repro.kernels.compiling import inner, reordering
from biht_repro.kernels.instructions import prefetch
from biht_repro.kernels.operations import add_gradient, add_margins, copy_lines
from biht_repro.kernels.products import combine_rows, dot, dot_rows

# How many terms are summed in X's precision before they join a float64 total.
_RUN = 512


class RowMajor(NamedTuple):
    """X as a C-ordered (n, d) array."""

    X: np.ndarray


class ColumnMajor(NamedTuple):
    """Xᵀ as a C-ordered (d, n) array."""

    XT: np.ndarray


@add_margins.register(RowMajor)
def _row_major_margins(
    design: RowMajor,
    support: np.ndarray,
    values: np.ndarray,
    theta: np.ndarray,
    start: int,
    out: np.ndarray,
) -> None:
    X = design.X
    if len(support) < 16 + len(theta) // 24:
        dot_rows(X, support, values, start, out)
        return
    # A reordered sum in X's own precision is several times as fast, and its sign is certain unless
    # it is within rounding of zero. An overflow leaves it uncertain too.
    d, last, precision = len(theta), len(out) - 1, np.finfo(X.dtype)
    rounding = (min(d, _RUN) + 8) * 0.51 * np.float64(precision.eps) + d * 2.0**-52
    underflow = d * np.float64(precision.tiny)
    for i in range(0, len(out), 4):
        rows = (i, min(i + 1, last), min(i + 2, last), min(i + 3, last))
        size = 0.0
        for j in range(0, d, _RUN):
            sums = _four_dots(X[start:], rows, j, theta[j : j + _RUN])
            size += sums[4]
            for r in range(min(4, len(out) - i)):
                out[i + r] += sums[r]
        for row in range(i, min(i + 4, len(out))):
            if not abs(out[row]) > rounding * size + underflow:
                out[row] = dot(X[start + row], support, values, 0.0)


@reordering
def _four_dots(X: np.ndarray, rows: tuple, first: int, theta: np.ndarray) -> tuple[float, ...]:
    """θ times each of four rows from column `first`, then the sum of all the terms' magnitudes."""
    a, b, c, e = X[rows[0], first:], X[rows[1], first:], X[rows[2], first:], X[rows[3], first:]
    sa = sb = sc = se = size = X.dtype.type(0)
    for j in range(len(theta)):
        weight = theta[j]
        sa += a[j] * weight
        sb += b[j] * weight
        sc += c[j] * weight
        se += e[j] * weight
        size += (abs(a[j]) + abs(b[j]) + abs(c[j]) + abs(e[j])) * abs(weight)
    return sa, sb, sc, se, size


@add_gradient.register(RowMajor)
def _row_major_gradient(
    design: RowMajor, rows: np.ndarray, weights: np.ndarray, start: int, out: np.ndarray
) -> None:
    combine_rows(design.X, rows, weights, start, out)


@copy_lines.register(RowMajor)
def _row_major_columns(
    design: RowMajor,
    lines: np.ndarray,
    slot_of: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    _transpose(design.X, lines, slot_of, start, stop, out)


@copy_lines.register(ColumnMajor)
def _column_major_rows(
    design: ColumnMajor,
    lines: np.ndarray,
    slot_of: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    _transpose(design.XT, lines, slot_of, start, stop, out)


@inner
def _transpose(
    X: np.ndarray, columns: np.ndarray, slot_of: np.ndarray, start: int, stop: int, out: np.ndarray
) -> None:
    # Eight rows at a time, so that neighbouring columns share the cache lines that are loaded.
    for first in range(start, stop, 8):
        for j in columns:
            target = out[np.uint32(slot_of[j])]
            for row in range(8):
                i = np.uint64(min(first + row, stop - 1))
                prefetch(X, i + np.uint64(16), j)
                target[i] = X[i, j]


@add_margins.register(ColumnMajor)
def _column_major_margins(
    design: ColumnMajor,
    support: np.ndarray,
    values: np.ndarray,
    theta: np.ndarray,
    start: int,
    out: np.ndarray,
) -> None:
    combine_rows(design.XT, support, values, start, out)


@add_gradient.register(ColumnMajor)
def _column_major_gradient(
    design: ColumnMajor, rows: np.ndarray, weights: np.ndarray, start: int, out: np.ndarray
) -> None:
    dot_rows(design.XT, rows, weights, start, out)
