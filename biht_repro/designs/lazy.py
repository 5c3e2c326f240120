"""The Gaussian design that is never stored: its state, and the memory that it can take."""

import numpy as np

from biht_repro.designs.stored import Design
from biht_repro.kernels.lazy import LazyGaussian, reveal_margins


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


def _lazy_capacity(n: int, d: int, k: int, n_iter: int) -> tuple[int, int]:
    # θ* and an adversary's decoy take k + 1 columns; a step adds a vector and at most k columns.
    return min(n, n_iter), min(d, k * (n_iter + 1) + 1)
