"""Which columns of a working set to add or exchange, by the quadratic model of the loss at a fit."""

from typing import NamedTuple

import numpy as np

from biht_repro import parallel
from biht_repro.estimator.columns import TIE, Columns, diagonal, dots, gram
from biht_repro.estimator.logistic import (
    CURVATURE,
    RESIDUAL,
    SPARE,
    Labels,
    Model,
    border,
    fill_penalty,
    sweep,
)
from biht_repro.kernels.caching import entry
from biht_repro.kernels.compiling import inner
from biht_repro.kernels.products import copy


class Proposal(NamedTuple):
    """Another support, a start for fitting it, and how many exchanges away it is."""

    members: np.ndarray
    coef: np.ndarray
    exchanges: int


class FullModel:
    """Uses the whole Hessian, so it sees how the other coefficients would make up for a change."""

    def __init__(self, Z: Columns, labels: Labels, fit: Model) -> None:
        size = len(Z.offsets)
        self._size = len(fit.members)
        self._order, self._A = np.empty(size, np.int64), np.empty((2, size + 1, size + 1))
        model = (fit.members, fit.coef, fit.ridge, fit.rows)
        _expand(Z, labels.total, *model, parallel.stop_flag(), self._order, self._A)

    def propose(self, k: int, limit: int, least_gain: float) -> Proposal:
        """Add columns until there are k, then make up to `limit` exchanges, each the best one."""
        members, coef = np.empty(k + 1, np.int64), np.empty(k + 1)
        places = np.arange(len(self._order))
        arguments = (self._size, limit, least_gain, self._order, self._A, places, members, coef)
        return Proposal(members, coef, _propose(*arguments))


class DiagonalModel:
    """Treats the columns as uncorrelated, so that its cost is linear in their number."""

    def __init__(self, Z: Columns, labels: Labels, fit: Model) -> None:
        m = len(Z.offsets) - 1
        slope, curvature = np.empty((2, m))
        _derivatives(Z, np.arange(m), fit.rows, slope, curvature)
        curvature += fit.ridge
        self._fit, self._coef = fit, np.zeros(m + 1)
        self._coef[fit.members] = fit.coef
        inside = fit.members[1:]
        outside = np.setdiff1d(np.arange(m), inside, assume_unique=True)
        worth = slope**2 / curvature / 2
        worth[inside] = fit.coef[1:] ** 2 * curvature[inside] / 2
        self._worth = worth = worth.clip(min=1e-20) * np.linspace(1, 1 - TIE, m)
        self._weakest = inside[worth[inside].argsort()]
        self._strongest = outside[(-worth[outside]).argsort()]

    def propose(self, k: int, limit: int, least_gain: float) -> Proposal:
        """Add columns until there are k, then exchange up to `limit` of the weakest."""
        added = k - len(self._weakest)
        pairs = min(limit, len(self._weakest), len(self._strongest) - added)
        gains = self._worth[self._strongest[added:][:pairs]] - self._worth[self._weakest[:pairs]]
        exchanges = int(np.count_nonzero(gains > least_gain))
        chosen = np.concatenate((self._weakest[exchanges:], self._strongest[: added + exchanges]))
        members = np.concatenate((self._fit.members[:1], np.sort(chosen)))
        return Proposal(members, self._coef[members], exchanges)


@entry
def _derivatives(
    Z: Columns, members: np.ndarray, rows: np.ndarray, slope: np.ndarray, curvature: np.ndarray
) -> None:
    dots(Z, members, rows[RESIDUAL], slope)
    diagonal(Z, members, rows[CURVATURE], curvature)


@entry
def _expand(
    Z: Columns,
    total: float,
    members: np.ndarray,
    coef: np.ndarray,
    ridge: float,
    rows: np.ndarray,
    stop: np.ndarray,
    order: np.ndarray,
    matrices: np.ndarray,
) -> None:
    """List all columns in `order`, `members` first, and sweep the model on those in matrices[0].

    The model is ½βᵀ(H + ridge)β − bᵀβ, where b = H·coef + Zᵀ·residual.
    """
    A, size, count = matrices[0], len(members), len(members)
    b, penalty = matrices[1, 0, :-1], matrices[1, 1, :-1]
    copy(members, order[:size])
    for j in range(len(order)):
        absent = True
        for member in members:
            absent &= member != j
        if absent:
            order[count] = j
            count += 1
    gram(Z, order, rows[CURVATURE], rows[SPARE], stop, A)
    dots(Z, order, rows[RESIDUAL], b)
    for a in range(size):
        for c in range(len(b)):
            b[c] += A[a, c] * coef[a]
    fill_penalty(ridge, total, penalty)
    border(penalty, b, A)
    for a in range(size):
        sweep(A, a)


@entry
def _propose(
    size: int,
    limit: int,
    least_gain: float,
    order: np.ndarray,
    matrices: np.ndarray,
    places: np.ndarray,
    members: np.ndarray,
    coef: np.ndarray,
) -> int:
    """Fill `members` and `coef`, and return the number of exchanges.

    `places` comes as 0, 1, …; its first `size` entries are always the pivots that are swept.
    """
    A = matrices[1]
    for a in range(len(A)):
        copy(matrices[0, a], A[a])
    while size < len(members):
        _enter(A, places, size, _best_entrant(A, places, size, 0)[0])
        size += 1
    exchanges = 0
    while exchanges < limit and size < len(places):
        leaver, entrant, most = 0, 0, least_gain
        for inside in range(1, size):
            outside, gain = _best_entrant(A, places, size, places[inside])
            if gain > most * (1 + TIE):
                leaver, entrant, most = inside, outside, gain
        if leaver == 0:
            break
        sweep(A, places[leaver])
        _enter(A, places, leaver, entrant)
        exchanges += 1
    for a in range(size):
        members[a], coef[a] = order[places[a]], A[-1, places[a]]
    return exchanges


@inner
def _enter(A: np.ndarray, places: np.ndarray, at: int, entrant: int) -> None:
    sweep(A, places[entrant])
    places[at], places[entrant] = places[entrant], places[at]


@inner
def _best_entrant(A: np.ndarray, places: np.ndarray, size: int, leaver: int) -> tuple[int, float]:
    """The best of places[size:] to replace pivot `leaver`, and the fall in loss; 0 only adds."""
    b, link = A[len(A) - 1], A[leaver]
    inverse = -1 / link[leaver] if leaver else 0.0
    best, most = size, 0.0
    for at in range(size, len(places)):
        j = np.uint64(places[at])
        slope = b[j] + link[j] * b[leaver] * inverse
        curvature = A[j, j] + link[j] * link[j] * inverse
        if slope * slope > (most * (1 + TIE) + 1e-20) * curvature > 0:
            best, most = at, slope * slope / curvature
    return best, (most - b[leaver] * b[leaver] * inverse) / 2
