"""Designs: the only place that looks at how X is stored, and plans how the loop will read it."""

import sys
from typing import Any, NamedTuple

import numpy as np

from biht_repro import parallel
from biht_repro.kernels.dense import ColumnMajor, RowMajor
from biht_repro.kernels.lazy import LazyGaussian, reveal_margins
from biht_repro.kernels.sparse import CompressedRows
from biht_repro.kernels.transpose import count_rows, deal_into_rows
from biht_repro.kernels.workspace import MAX_PARTS, Plan

MAX_SIDE = 2**31 - 1
"""The most rows, and the most columns, that a design can have."""

_FLOAT64 = np.dtype(np.float64)
_FLOATS = (_FLOAT64, np.dtype(np.float32))
_ENTRIES_A_THREAD = 200_000
_SMALL_CACHE_BYTES = 2**21


class Design(NamedTuple):
    """An (n, d) matrix in a form that the kernels read."""

    storage: Any
    n: int
    d: int
    entries: int
    """How many numbers one pass over it reads."""


def as_design(X: Any) -> Design:
    """View X as a design, copying only if it is not contiguous float32 or float64, or not CSR.

    Finiteness is left to the loop's first pass, or to `require_finite`.
    """
    sparse = sys.modules.get("scipy.sparse")
    if type(X) is not np.ndarray and sparse and sparse.issparse(X):
        return _sparse_design(X)
    X = real_array("X", X)
    n, d = _shape(X)
    if X.dtype not in _FLOATS or not (X.flags.forc and X.flags.aligned):
        X = _as_floats(X, order="F" if X.strides[0] < X.strides[1] else "C")
    storage = RowMajor(read_only(X)) if X.flags.c_contiguous else ColumnMajor(read_only(X.T))
    return Design(storage, n, d, n * d)


def real_array(name: str, value: Any) -> np.ndarray:
    """`value` as an array of booleans, integers or floats."""
    if type(value) is not np.ndarray and isinstance(value, np.ma.MaskedArray):
        raise ValueError(f"{name} is a masked array; fill or drop its masked entries first")
    try:
        array = np.asarray(value)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from error
    _require_real(name, array.dtype)
    return array


def require_finite(design: Design) -> None:
    """Name the first NaN or infinity in X, if there is one."""
    storage = design.storage
    if isinstance(storage, LazyGaussian):
        return
    numbers = storage[0].reshape(-1)
    for start in range(0, len(numbers), 2**20):
        finite = np.isfinite(numbers[start : start + 2**20])
        if finite.all():
            continue
        at = start + int(finite.argmin())
        if isinstance(storage, CompressedRows):
            i, j = int(np.searchsorted(storage.indptr, at, "right")) - 1, storage.indices[at]
        else:
            i, j = (
                divmod(at, design.d)
                if isinstance(storage, RowMajor)
                else divmod(at, design.n)[::-1]
            )
        found = "NaN" if np.isnan(numbers[at]) else "infinity"
        raise ValueError(f"X must be finite, but has {found} in row {i}, column {j}")


def take_columns(design: Design, chosen: np.ndarray) -> Any:
    """A float64 copy of X[:, chosen], which is sparse if X is."""
    storage, n, d, _ = design
    if isinstance(storage, CompressedRows):
        from scipy.sparse import csr_array

        return csr_array(tuple(storage), shape=(n, d))[:, chosen].astype(np.float64)
    by_rows = isinstance(storage, RowMajor)
    block = storage[0].take(chosen, axis=1) if by_rows else storage[0][chosen].T
    return block.astype(np.float64, copy=False)


def plan(design: Design, k: int, cores: int) -> Plan:
    """Choose the cache, the task sizes and the number of threads for a run."""
    storage, n, d, entries = design
    # Waking a thread costs as much as one pass over a million entries stored by rows.
    passes = 1 + 60 * k // d if isinstance(storage, RowMajor) else 5
    threads = max(1, min(cores, MAX_PARTS, passes * entries // (5 * _ENTRIES_A_THREAD)))
    block = 64 * min(32, 1 + n // (64 if threads == 1 else 256 * threads))
    if isinstance(storage, LazyGaussian):
        # Each operation conditions on the last, so none can be split.
        return Plan(0, False, _FLOAT64, min(2048, n + 63) // 64 * 64, d, 1, 1, False)

    numbers = storage[0]
    parts = max(1, min(MAX_PARTS, 2**15 // d, n // 64))
    if isinstance(storage, ColumnMajor):
        # The rows that change are scattered over the column, which matters once X outgrows L2.
        cached = n // 4 if entries > _ENTRIES_A_THREAD else 0
        return Plan(
            cached, True, numbers.dtype, block, 16 * min(32, 1 + d // 64), parts, threads, True
        )

    if isinstance(storage, CompressedRows):
        # A cached column is dense, so it pays only while k is well below the entries of a row.
        cached = min(d, entries // n, 4 * k + 32)
        return Plan(
            cached if cached >= 2 * k else 0, False, _FLOAT64, block, d, parts, threads, True
        )

    # With the ten bytes a row that the loop needs anyway, this stays under a quarter of X.
    room = min(d // 6, d // 4 - 10 // numbers.itemsize - 1)
    room = max(room, _SMALL_CACHE_BYTES // (n * numbers.itemsize))
    cached = min(d, room, 4 * k + 32)
    # Copying a column reads a cache line a row, so a large support that keeps changing is cheaper
    # to read in place.
    cached = cached if cached >= min(d, k + k // 4) and k < 64 + d // 32 else 0
    return Plan(cached, False, numbers.dtype, block, -(-d // (1 + d // 2048)), parts, threads, True)


def lazy_gaussian(n: int, d: int, k: int, n_iter: int, random: np.ndarray) -> Design:
    """A standard normal design with room for θ* and `n_iter` steps of sparsity k."""
    m, c = _lazy_capacity(n, d, k, n_iter)
    storage = LazyGaussian(
        random=random,
        counts=np.zeros(2, np.int64),
        columns=np.empty((c, n)),
        column_ids=np.empty(c, np.uint32),
        slot_of=np.full(d, -1, np.int32),
        slots=np.empty(c, np.uint32),
        W=np.empty((m, d)),
        L=np.empty((m + 1, m + 1)),
        order=np.arange(m, dtype=np.uint32),
        starts=np.zeros(m + 1, np.int64),
        rows=np.empty(m * n, np.uint32),
        weights=np.empty(m * n, np.int8),
        spread=np.zeros(n),
        kept=np.empty(c),
    )
    return Design(storage, n, d, (m + k) * (n + d))


def lazy_product(design: Design, theta: np.ndarray) -> np.ndarray:
    """Xθ for a lazy design, which reveals the columns that θ uses."""
    support, margins = (theta != 0).nonzero()[0].astype(np.uint32), np.zeros(design.n)
    reveal_margins(design.storage, support, theta[support], theta, margins)
    return margins


def lazy_bytes(n: int, d: int, k: int, n_iter: int) -> int:
    """The most memory that a lazy design can come to use."""
    m, c = _lazy_capacity(n, d, k, n_iter)
    return 8 * (c + 1) * n + m * (8 * d + 5 * n + 8 * m) + 4 * d


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that cannot be written: it guards the caller's data, and halves the signatures."""
    view = array.view()
    view.setflags(write=False)
    return view


def _lazy_capacity(n: int, d: int, k: int, n_iter: int) -> tuple[int, int]:
    # θ* and an adversary's decoy take k + 1 columns; a step adds a vector and at most k columns.
    return min(n, n_iter), min(d, k * (n_iter + 1) + 1)


def _sparse_design(X: Any) -> Design:
    n, d = _shape(X)
    _require_real("X", X.dtype)
    X = X if X.format == "csc" else X.tocsr()
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    indices = np.ascontiguousarray(X.indices[: X.nnz], np.int32).view(np.uint32)
    arrays = tuple(
        map(read_only, (_as_floats(X.data[: X.nnz], "C"), indices, X.indptr.astype(np.int64)))
    )
    if X.format == "csc":
        arrays = tuple(map(read_only, _by_rows(n, *arrays)))
    return Design(CompressedRows(*arrays), n, d, X.nnz)


def _by_rows(n: int, data: np.ndarray, rows: np.ndarray, starts: np.ndarray) -> tuple:
    """The CSR arrays of a CSC matrix. Each thread deals out a range of its columns."""
    threads = max(1, min(parallel.cores(), len(data) // _ENTRIES_A_THREAD, len(data) // n))
    cuts = starts.searchsorted(np.arange(threads + 1) * len(data) // threads).tolist()
    pieces = [starts[cuts[t] : cuts[t + 1] + 1] for t in range(threads)]
    places, indptr = np.zeros((threads, n), np.int64), np.zeros(n + 1, np.int64)
    parallel.each(
        lambda t: count_rows(rows[pieces[t][0] : pieces[t][-1]], places[t]), range(threads)
    )
    np.cumsum(places.sum(axis=0), out=indptr[1:])
    ahead = indptr[:-1]
    for counts in places:
        counts[:], ahead = ahead, ahead + counts
    out = np.empty_like(data), np.empty_like(rows)
    parallel.each(
        lambda t: deal_into_rows(data, rows, pieces[t], cuts[t], places[t], *out), range(threads)
    )
    return *out, indptr


def _as_floats(array: np.ndarray, order: Any) -> np.ndarray:
    exact = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
    return np.require(array, exact, [order, "A"])


def _shape(X: Any) -> tuple[int, int]:
    if X.ndim != 2:
        raise ValueError(f"X must be two-dimensional, a row a sample, got shape {X.shape}")
    n, d = X.shape
    if n == 0 or d == 0:
        raise ValueError(f"X has no {'rows' if n == 0 else 'columns'}: its shape is {X.shape}")
    if max(n, d) > MAX_SIDE:
        raise ValueError(f"X can have at most {MAX_SIDE} rows and columns, got shape {X.shape}")
    return n, d


def _require_real(name: str, dtype: np.dtype) -> None:
    if dtype.kind not in "biuf":
        found = {"c": "complex numbers", "U": "text", "S": "text"}.get(dtype.kind, dtype)
        raise ValueError(f"{name} must hold real numbers, got {found}")
