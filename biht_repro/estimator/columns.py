"""The working set: a few standardised columns of X, and the products that every stage needs."""

from typing import NamedTuple

import numpy as np

from biht_repro.kernels.caching import entry
from biht_repro.kernels.compiling import inner, reordering
from biht_repro.kernels.products import dot_in_lanes, fill

PROBES = 3
"""How many random projections make the fingerprint of a column."""

TIE = 1e-6
"""How much the first column is favoured over the last, so that rounding never breaks a tie."""

# Projections of unit columns are of order 1; a rescaled float32 copy moves them by about 1e-7.
_SAME = 1e-5
# How many entries of a working set stay in the CPU's cache together.
_BLOCK = 2**15


class Columns(NamedTuple):
    """Z, of shape (n, m + 1): column j is `offsets[j]` plus its stored `values`.

    A column stores either all n rows, or the `rows` where X is not zero, so centring leaves it
    sparse. The last column stores nothing and has offset 1: it is the intercept's.
    """

    starts: np.ndarray  # (m + 2,): where each column begins in `values` and `rows`
    values: np.ndarray
    rows: np.ndarray  # empty if every column of X is stored whole
    offsets: np.ndarray  # (m + 1,)
    n: int


def whole_columns(values: np.ndarray) -> Columns:
    """The working set whose columns are the rows of `values`."""
    m, n = values.shape
    starts = n * np.arange(m + 2).clip(max=m)
    return Columns(starts, values.ravel(), np.empty(0, np.uint32), np.append(np.zeros(m), 1.0), n)


@inner
def _is_whole(Z: Columns, j: int) -> bool:
    return Z.starts[j + 1] - Z.starts[j] == Z.n


@inner
def _stretch(Z: Columns, j: int, start: int, count: int) -> slice:
    return slice(Z.starts[j] + start, Z.starts[j] + start + count)


@reordering
def combine(Z: Columns, members: np.ndarray, coef: np.ndarray, start: int, out: np.ndarray) -> None:
    """out = rows start, start + 1, … of Z[:, members] @ coef. Sparse columns need all the rows."""
    offset = 0.0
    for a in range(len(members)):
        offset += coef[a] * Z.offsets[members[a]]
    fill(out, offset)
    for a in range(len(members)):
        j, weight = members[a], coef[a]
        if _is_whole(Z, j):
            values = Z.values[_stretch(Z, j, start, len(out))]
            for i in range(len(out)):
                out[i] += weight * values[i]
        else:
            for at in range(np.uint64(Z.starts[j]), np.uint64(Z.starts[j + 1])):
                out[Z.rows[at]] += weight * Z.values[at]


@reordering
def add_dots(Z: Columns, members: np.ndarray, v: np.ndarray, start: int, out: np.ndarray) -> None:
    """out += Z[start : start + len(v), members].T @ v. Sparse columns need all the rows."""
    total, count = 0.0, len(v)
    for i in range(count):
        total += v[i]
    a = 0
    while a < len(members):
        j, run = members[a], 0
        while run < 4 and a + run < len(members) and _is_whole(Z, members[a + run]):
            run += 1
        if run == 0:
            first, last = Z.starts[j], Z.starts[j + 1]
            stored = dot_in_lanes(v, Z.rows[first:last], Z.values[first:last])
            out[a] += stored + total * Z.offsets[j]
            a += 1
            continue
        p = Z.values[_stretch(Z, j, start, count)]
        q = Z.values[_stretch(Z, members[a + min(1, run - 1)], start, count)]
        r = Z.values[_stretch(Z, members[a + min(2, run - 1)], start, count)]
        s = Z.values[_stretch(Z, members[a + run - 1], start, count)]
        sp = sq = sr = ss = 0.0
        for i in range(count):
            sp += p[i] * v[i]
            sq += q[i] * v[i]
            sr += r[i] * v[i]
            ss += s[i] * v[i]
        sums = (sp, sq, sr, ss)
        for b in range(run):
            out[a + b] += sums[b]
        a += run


@inner
def dots(Z: Columns, members: np.ndarray, v: np.ndarray, out: np.ndarray) -> None:
    """out = Z[:, members].T @ v."""
    fill(out[: len(members)], 0.0)
    add_dots(Z, members, v, 0, out)


@reordering
def diagonal(Z: Columns, members: np.ndarray, h: np.ndarray, out: np.ndarray) -> None:
    """out = the diagonal of Z[:, members].T @ diag(h) @ Z[:, members]."""
    total = 0.0
    for i in range(len(h)):
        total += h[i]
    for a in range(len(members)):
        j = members[a]
        offset, square = Z.offsets[j], 0.0
        if _is_whole(Z, j):
            values = Z.values[_stretch(Z, j, 0, len(h))]
            for i in range(len(h)):
                square += h[i] * values[i] * values[i]
        else:
            for at in range(Z.starts[j], Z.starts[j + 1]):
                square += h[Z.rows[at]] * Z.values[at] * (Z.values[at] + 2 * offset)
        out[a] = max(0.0, square + total * offset * offset)


@inner
def add_weighted_dots(
    Z: Columns,
    j: int,
    members: np.ndarray,
    h: np.ndarray,
    start: int,
    v: np.ndarray,
    out: np.ndarray,
) -> None:
    """`add_dots` with v set to that stretch of h·Z[:, j]."""
    weights, offset = h[start:], Z.offsets[j]
    if _is_whole(Z, j):
        column = Z.values[_stretch(Z, j, start, len(v))]
        for i in range(len(v)):
            v[i] = column[i] * weights[i]
    else:
        for i in range(len(v)):
            v[i] = offset * weights[i]
        for at in range(Z.starts[j], Z.starts[j + 1]):
            v[Z.rows[at]] += Z.values[at] * weights[Z.rows[at]]
    add_dots(Z, members, v, start, out)


@inner
def gram(
    Z: Columns, members: np.ndarray, size: int, h: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    """Write the first `size` rows and columns of Z[:, members].T @ diag(h) @ Z[:, members].

    The rest of `out` is set to 0, and `scratch`, of shape (n,), is overwritten.
    """
    block = Z.n if len(Z.rows) else 64 * min(32, max(4, _BLOCK // (64 * len(members))))
    for a in range(len(out)):
        fill(out[a], 0.0)
    for start in range(0, Z.n, block):
        weighted = scratch[: min(block, Z.n - start)]
        for a in range(size):
            add_weighted_dots(Z, members[a], members[a:], h, start, weighted, out[a, a:])
    for a in range(size):
        for b in range(a, len(members)):
            out[b, a] = out[a, b]


@entry
def fill_probes(weights: np.ndarray, total: float, probes: np.ndarray) -> None:
    """Fill (PROBES, n) with fixed noise, scaled so that a unit column projects to about 1."""
    state = 1
    for i in range(len(weights)):
        size = np.sqrt(weights[i] / total) / 2**30
        for probe in range(PROBES):
            state = (state * 1103515245 + 12345) & (2**31 - 1)
            probes[probe, i] = (state - 2**30) * size


@inner
def fingerprint(Z: Columns, members: np.ndarray, probes: np.ndarray, out: np.ndarray) -> None:
    """out = |probes @ Z[:, members]|, which a column shares with its copies, negated or not."""
    for probe in range(PROBES):
        dots(Z, members, probes[probe], out[probe])
        for a in range(len(members)):
            out[probe, a] = abs(out[probe, a])


@entry
def strike_copies(prints: np.ndarray, order: np.ndarray, ids: np.ndarray, gain: np.ndarray) -> int:
    """Set gain[ids[a]] = 0 for each column a that copies an earlier one; return how many do.

    `order` sorts the first row of fingerprints, and is overwritten.
    """
    distinct = 0
    for at in range(len(order)):
        a, back, found = order[at], distinct - 1, False
        while back >= 0 and not found and prints[0, a] - prints[0, order[back]] < _SAME:
            b, found = order[back], True
            for probe in range(1, PROBES):
                found &= abs(prints[probe, a] - prints[probe, b]) < _SAME
            if found:
                order[back], gain[ids[max(a, b)]] = min(a, b), 0.0
            back -= 1
        if not found:
            order[distinct] = a
            distinct += 1
    return len(order) - distinct
