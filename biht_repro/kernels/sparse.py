"""Sparse designs, in compressed rows."""

from typing import NamedTuple

import numpy as np

from biht_repro.kernels.compiling import inner
from biht_repro.kernels.operations import add_gradient, add_margins, copy_lines
from biht_repro.kernels.products import dot, fill


class CompressedRows(NamedTuple):
    """The arrays of a CSR matrix with sorted, distinct and unsigned `indices`."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray


@inner
def _row(design: CompressedRows, i: int) -> tuple[np.ndarray, np.ndarray]:
    first, last = design.indptr[i], design.indptr[i + 1]
    return design.indices[first:last], design.data[first:last]


@add_margins.register(CompressedRows)
def _sparse_margins(
    design: CompressedRows,
    support: np.ndarray,
    values: np.ndarray,
    theta: np.ndarray,
    start: int,
    out: np.ndarray,
) -> None:
    if 16 * len(support) > len(theta):
        for i in range(len(out)):
            indices, data = _row(design, start + i)
            out[i] = dot(theta, indices, data, 0.0)
        return
    i, stop = start, design.indptr[start + len(out)]
    at = _next_wanted(design.indices, theta.view(np.int64), 0, design.indptr[start], stop)
    while at < stop:
        i = _row_of(design, at, i)
        out[i - start] += theta[design.indices[at]] * design.data[at]
        at = _next_wanted(design.indices, theta.view(np.int64), 0, at + 1, stop)


@add_gradient.register(CompressedRows)
def _sparse_gradient(
    design: CompressedRows, rows: np.ndarray, weights: np.ndarray, start: int, out: np.ndarray
) -> None:
    """`out` is always a whole row here, because a sparse row is slow to split."""
    for i in range(len(rows)):
        indices, data = _row(design, rows[i])
        weight = np.float64(weights[i])
        for j in range(len(indices)):
            out[indices[j]] += weight * data[j]


@copy_lines.register(CompressedRows)
def _sparse_columns(
    design: CompressedRows,
    columns: np.ndarray,
    slot_of: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    for j in columns:
        fill(out[slot_of[j], start:stop], 0.0)
    first, last = design.indptr[start], design.indptr[stop]
    if last - first > 40 * len(columns) * (stop - start):
        for i in range(start, stop):
            indices, data = _row(design, i)
            for j in columns:
                found = _last_not_above(indices, j)
                if len(indices) and indices[found] == j:
                    out[slot_of[j], i] = data[found]
        return
    # This rewrites the columns that `out` already holds, which costs less than telling them apart.
    i, at = start, _next_wanted(design.indices, slot_of, -1, first, last)
    while at < last:
        i = _row_of(design, at, i)
        out[slot_of[design.indices[at]], i] = design.data[at]
        at = _next_wanted(design.indices, slot_of, -1, at + 1, last)


@inner
def _next_wanted(indices: np.ndarray, marks: np.ndarray, blank: int, at: int, stop: int) -> int:
    """The first entry from `at` whose column's mark is not `blank`, or else `stop`.

    Rows are ignored here: their uneven ends would cost a mispredicted branch each.
    """
    while at + 4 <= stop:
        a, b = marks[indices[np.uint64(at)]], marks[indices[np.uint64(at + 1)]]
        c, e = marks[indices[np.uint64(at + 2)]], marks[indices[np.uint64(at + 3)]]
        if (a ^ blank) | (b ^ blank) | (c ^ blank) | (e ^ blank):
            return at + (a == blank) * (1 + (b == blank) * (1 + (c == blank)))
        at += 4
    while at < stop and marks[indices[at]] == blank:
        at += 1
    return at


@inner
def _row_of(design: CompressedRows, at: int, i: int) -> int:
    """The row of entry `at`, which is row i or a later one."""
    while design.indptr[np.uint64(i + 1)] <= at:
        i += 1
    return i


@inner
def _last_not_above(indices: np.ndarray, j: int) -> np.uint64:
    """Binary search with no branch to mispredict."""
    at, size = np.uint64(0), np.uint64(len(indices))
    while size > np.uint64(1):
        half = size >> np.uint64(1)
        at += half * np.uint64(indices[at + half] <= j)
        size -= half
    return at
