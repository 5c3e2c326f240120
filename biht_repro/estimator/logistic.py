"""Ridge-logistic regression on a few columns, by Newton's method."""

import math
from typing import NamedTuple

import numpy as np

from biht_repro import parallel
from biht_repro.estimator.columns import Columns, combine, diagonal, dots, gram
from biht_repro.kernels.caching import entry
from biht_repro.kernels.compiling import inner, reordering
from biht_repro.kernels.instructions import atomic_load
from biht_repro.kernels.products import copy, fill

MAX_HESSIAN = 64
"""The most columns whose Hessian is formed. With more, time and memory are linear in the entries."""

LEAST_RIDGE = 1e-12
"""The ridge, for each unit of weight, that keeps every Hessian invertible."""

# The rows of `Model.rows`: weighted y − p, weighted p(1 − p), and room for a third vector.
RESIDUAL, CURVATURE, SPARE = range(3)

_MAX_STEPS, _MAX_HALVINGS, _MAX_CONJUGATES = 100, 60, 250
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(9, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(25, 0, -2))


class Labels(NamedTuple):
    """The labels of n rows, and their positive weights."""

    positive: np.ndarray
    weights: np.ndarray
    total: float
    """The sum of the weights."""
    share: float
    """The part of it that is on positive rows."""


class Model(NamedTuple):
    """A fit on some columns of a working set."""

    members: np.ndarray
    """Their places in it, the intercept's first."""
    coef: np.ndarray
    ridge: float
    loss: float
    """The weighted sum of log losses, plus ridge/2 times the squared norm of the slopes."""
    rows: np.ndarray


def fit_logistic(
    Z: Columns,
    labels: Labels,
    members: np.ndarray,
    start: np.ndarray,
    ridge: float,
    tolerance: float,
    to_beat: float = math.inf,
) -> Model:
    """Minimise the loss from `start`, until a step promises less than `tolerance`.

    It gives up early once the loss is clearly not going to fall below `to_beat`.
    """
    size, stop = len(members), parallel.stop_flag()
    coef, rows = start.copy(), np.empty((3, Z.n))
    work = np.empty((8 + (size + 1 if size <= MAX_HESSIAN + 1 else 0), size + 1))
    loss = _newton(Z, labels, members, ridge, tolerance, to_beat, stop, coef, rows, work)
    if stop[0]:
        parallel.raise_if_stopped()
    return Model(members, coef, ridge, loss, rows)


@entry
def _newton(
    Z: Columns,
    labels: Labels,
    members: np.ndarray,
    ridge: float,
    tolerance: float,
    to_beat: float,
    stop: np.ndarray,
    coef: np.ndarray,
    rows: np.ndarray,
    work: np.ndarray,
) -> float:
    """Improve `coef` in place and return its loss. `work` is eight vectors, then any Hessian."""
    size, hessian = len(members), work[8:]
    slope, step, origin, penalty = work[0, :size], work[1, :size], work[2, :size], work[3, :size]
    fill_penalty(ridge, labels.total, penalty)
    loss = _evaluate(Z, labels, members, ridge, coef, rows)
    for _ in range(_MAX_STEPS):
        dots(Z, members, rows[RESIDUAL], slope)
        for a in range(1, size):
            slope[a] -= ridge * coef[a]
        if len(hessian):
            gram(Z, members, size, rows[CURVATURE], rows[SPARE], hessian)
            _solve(penalty, slope, hessian, step)
        else:
            _conjugate_gradients(Z, members, penalty, slope, stop, rows, work[4:], step)
        promise = _inner_product(slope, step) / 2
        if atomic_load(stop, 0) or loss - 3 * promise > to_beat:
            break
        copy(coef, origin)
        before, length = loss, 1.0
        for _ in range(_MAX_HALVINGS):
            for a in range(size):
                coef[a] = origin[a] + length * step[a]
            loss = _evaluate(Z, labels, members, ridge, coef, rows)
            if loss <= before * (1 + 1e-12) - 0.1 * length * promise or atomic_load(stop, 0):
                break
            length /= 2
        if promise <= tolerance + 1e-13 * loss:
            break
    return loss


@inner
def fill_penalty(ridge: float, total: float, out: np.ndarray) -> None:
    """What the ridge adds to the Hessian's diagonal. The intercept's part only guards against 0."""
    fill(out, ridge)
    out[0] = 1e-3 * LEAST_RIDGE * total


@reordering
def _inner_product(u: np.ndarray, v: np.ndarray) -> float:
    total = 0.0
    for a in range(len(u)):
        total += u[a] * v[a]
    return total


@reordering
def _evaluate(
    Z: Columns,
    labels: Labels,
    members: np.ndarray,
    ridge: float,
    coef: np.ndarray,
    rows: np.ndarray,
) -> float:
    """The loss of `coef`; also writes its residuals and curvatures."""
    margins, residual, curvature = rows[SPARE], rows[RESIDUAL], rows[CURVATURE]
    combine(Z, members, coef, 0, margins)
    loss, positive, weights = 0.0, labels.positive, labels.weights
    for i in range(len(margins)):
        sign = 1.0 if positive[i] else -1.0
        margin, weight = sign * margins[i], weights[i]
        odds = _exp_of_minus(abs(margin))
        likelier = 1 / (1 + odds)
        residual[i] = sign * weight * likelier * (1.0 if margin < 0 else odds)
        curvature[i] = weight * odds * likelier * likelier
        loss += weight * (_log1p(odds) - (margin if margin < 0 else 0.0))
    return loss + ridge / 2 * _inner_product(coef[1:], coef[1:])


# Calls of libm's exp and log1p would keep the loop above from vectorising, and be most of a fit.
@reordering
def _exp_of_minus(x: float) -> float:
    """exp(−x) for x ≥ 0, to within 1e-13."""
    x, value = -(x if x < 50.0 else 50.0) / 64, 0.0
    for term in range(10):
        value = value * x + _EXP_SERIES[term]
    for _ in range(6):
        value *= value
    return value


@reordering
def _log1p(x: float) -> float:
    """log(1 + x) for x from 0 to 1, to within 1e-13."""
    s, value = x / (2 + x), 0.0
    square = s * s
    for term in range(13):
        value = value * square + _ATANH_SERIES[term]
    return value * s


@inner
def sweep(A: np.ndarray, p: int) -> None:
    """Apply the sweep operator to the symmetric A at pivot p, or undo it if it has been applied.

    Let A be [[H, b], [bᵀ, ·]], swept on a set S. Then its S block is −H_SS⁻¹, its last column is
    H_SS⁻¹b_S on S, and outside S it holds what remains of H and b after regression on S.
    """
    row, inverse = A[p], 1 / A[p, p]
    for a in range(len(A)):
        if a != p:
            other = A[a]
            factor = other[p] * inverse
            for b in range(len(other)):
                other[b] -= factor * row[b]
    for a in range(len(A)):
        row[a] *= abs(inverse)
        A[a, p] = row[a]
    row[p] = -inverse


@inner
def border(penalty: np.ndarray, b: np.ndarray, A: np.ndarray) -> None:
    """Turn A, with H in its top left, into [[H + diag(penalty), b], [bᵀ, 0]]."""
    last = len(b)
    for a in range(last):
        A[a, a] += penalty[a]
        A[a, last] = A[last, a] = b[a]
    A[last, last] = 0.0


@inner
def _solve(penalty: np.ndarray, slope: np.ndarray, A: np.ndarray, step: np.ndarray) -> None:
    border(penalty, slope, A)
    for a in range(len(step)):
        sweep(A, a)
    copy(A[len(step)], step)


@inner
def _conjugate_gradients(
    Z: Columns,
    members: np.ndarray,
    penalty: np.ndarray,
    slope: np.ndarray,
    stop: np.ndarray,
    rows: np.ndarray,
    work: np.ndarray,
    step: np.ndarray,
) -> None:
    """Approximate the Newton step, with the Hessian's diagonal as a preconditioner."""
    size, h, image = len(step), rows[CURVATURE], rows[SPARE]
    scale, direction, product = work[0, :size], work[1, :size], work[2, :size]
    left = work[3, :size]
    diagonal(Z, members, h, scale)
    for a in range(size):
        scale[a] = 1 / (scale[a] + penalty[a])
        step[a] = direction[a] = 0.0
    copy(slope, left)
    first = previous = 0.0
    for count in range(_MAX_CONJUGATES):
        remaining = 0.0
        for a in range(size):
            remaining += left[a] * left[a] * scale[a]
        if count == 0:
            first = previous = remaining
        if remaining <= 1e-3 * first or atomic_load(stop, 0):
            return
        for a in range(size):
            direction[a] = left[a] * scale[a] + remaining / previous * direction[a]
        combine(Z, members, direction, 0, image)
        for i in range(len(image)):
            image[i] *= h[i]
        dots(Z, members, image, product)
        for a in range(size):
            product[a] += penalty[a] * direction[a]
        length, previous = remaining / _inner_product(direction, product), remaining
        for a in range(size):
            step[a] += length * direction[a]
            left[a] -= length * product[a]
