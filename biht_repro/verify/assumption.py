"""Assumption 3.1 for any link: p does not decrease, and ν(z + w)/ν(z) does not increase.

Everything is compared in logarithms, on even grids at every scale from 2⁻³⁰ to 2³⁰. Each value is
an interval that allows for rounding, and only intervals that do not overlap count as a violation.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from biht_repro.links import Link, require_link

_POINTS = 1024
_SHIFTS = (1, 4, 16, 64, 256)
_LOG_ZERO = -1e300
_LOG_ROUNDING = 1e-13


@dataclass(frozen=True)
class Witness:
    """Two points z < z′ at which the assumption is tightest, or fails.

    `before` and `after` are p at z and z′ for part i, and ν(· + w)/ν(·) for part ii. `log_excess`
    is the logarithm of the wrong-way change, less its rounding error: above 0 is a violation.
    """

    part: Literal["i", "ii"]
    z: float
    z_later: float
    w: float
    before: float
    after: float
    log_excess: float

    def __str__(self) -> str:
        what = "p" if self.part == "i" else f"ν(z + {self.w:.6g})/ν(z)"
        return (
            f"part {self.part}: {what} goes from {self.before:.6g} at z = {self.z:.6g} "
            f"to {self.after:.6g} at z = {self.z_later:.6g}"
        )


@dataclass(frozen=True)
class AssumptionResult:
    """The worst case of part i, of part ii over z > 0, and of part ii from z = 0.

    `checked_up_to` is the largest z at which ν could be told from rounding error.
    """

    part_i: Witness
    part_ii: Witness
    part_ii_at_zero: Witness
    checked_up_to: float

    @property
    def witness(self) -> Witness | None:
        """A violation, or None if there is none."""
        parts = (self.part_i, self.part_ii, self.part_ii_at_zero)
        return next((part for part in parts if part.log_excess > 0), None)

    @property
    def holds(self) -> bool:
        """Whether the assumption holds as printed."""
        return self.witness is None

    @property
    def holds_for_positive_z(self) -> bool:
        """Whether it holds once z = 0 is left out of part ii, as it does for random flips."""
        return max(self.part_i.log_excess, self.part_ii.log_excess) <= 0

    def __bool__(self) -> bool:
        return self.holds

    def __str__(self) -> str:
        if not self.holds:
            only = " only at z = 0, where ν is 1 for every link" * self.holds_for_positive_z
            return f"fails{only}; {self.witness}"
        if self.checked_up_to == 0:
            return "holds; ν = 0 for z > 0, so part ii asks nothing"
        return f"holds; ν was resolved up to z = {self.checked_up_to:.3g}"


def check_assumption(link: Link) -> AssumptionResult:
    """Search for a violation of Assumption 3.1.

    A link that defines only `p` is trusted to about 1e-15, and so is checked until ν is that
    small. A subclass of `Link` that defines `log_p` and `log_q` is checked in its far tail too.

    >>> from biht_repro import links
    >>> check_assumption(links.Probit(2.0)).holds
    True
    >>> check_assumption(links.Custom(lambda z: 0.5 + np.arctan(z) / np.pi)).witness.part
    'ii'
    """
    require_link(link)
    with np.errstate(all="ignore"):
        z = _grids(link)
        noise = _absolute_error(link, z)
        log_nu = np.maximum(link.log_nu(z.ravel()).reshape(z.shape), _LOG_ZERO)
        low, high = _interval(log_nu, 2 * noise)
        return AssumptionResult(
            _worst(_largest_fall(link, np.append(-row[:0:-1], row), noise) for row in z),
            _worst(_ratio_rises(z[:, 1:], log_nu[:, 1:], low[:, 1:], high[:, 1:])),
            _worst(_ratio_rises(z, log_nu, low, high, from_first=True)),
            float(z[low > _LOG_ZERO].max()),
        )


def _grids(link: Link) -> np.ndarray:
    """A row of even steps for each scale. Steps are powers of two, so z + w is exact."""
    rows = []
    for power in range(-20, 31):
        row = np.arange(_POINTS + 1) * 2.0**power / _POINTS
        try:
            link.p(np.concatenate([-row, row]))
        except (ValueError, OverflowError):
            # A formula such as exp(z)/(1 + exp(z)) breaks down far from where its mass is.
            if row[-1] <= 8:
                raise
            break
        rows.append(row)
    return np.array(rows)


def _absolute_error(link: Link, z: np.ndarray) -> float:
    if type(link).log_p is not Link.log_p and type(link).log_q is not Link.log_q:
        return 0.0
    p = link.p(z.ravel())
    single = np.array_equal(p, p.astype(np.float32))
    return 4 * float(np.finfo(np.float32 if single else np.float64).eps)


def _interval(logs: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Bounds on logarithms of values that may be off by `noise`."""
    logs = np.maximum(logs, _LOG_ZERO)
    low, high = logs, logs
    if noise:
        low = np.maximum(np.log(np.maximum(np.exp(logs) - noise, 0)), _LOG_ZERO)
        high = np.logaddexp(logs, math.log(noise))
    return low - _LOG_ROUNDING * (1 + np.abs(low)), high + _LOG_ROUNDING * (1 + np.abs(high))


def _largest_fall(link: Link, z: np.ndarray, noise: float) -> Witness:
    """A fall in p shows in log p where p is small, and in −log(1 − p) where it is near 1."""
    p_low, p_high = _interval(link.log_p(z), noise)
    q_low, q_high = _interval(link.log_q(z), noise)
    rises = (_largest_rise(-p_high, -p_low), _largest_rise(q_low, q_high))
    excess, first, second = max(rises)
    before, after = link.p(z[[first, second]]).tolist()
    return Witness("i", float(z[first]), float(z[second]), 0.0, before, after, excess)


def _ratio_rises(
    z: np.ndarray, log_nu: np.ndarray, low: np.ndarray, high: np.ndarray, from_first: bool = False
) -> Iterator[Witness]:
    for row, logs, lows, highs in zip(z, log_nu, low, high, strict=True):
        for shift in _SHIFTS:
            least, most = lows[shift:] - highs[:-shift], highs[shift:] - lows[:-shift]
            if from_first:
                most[1:] = np.inf
            excess, first, second = _largest_rise(least, most)
            ratios = np.exp(np.minimum(logs[shift:] - logs[:-shift], 700))
            places = (row[first], row[second], row[shift] - row[0], ratios[first], ratios[second])
            yield Witness("ii", *(*map(float, places), excess))


def _largest_rise(low: np.ndarray, high: np.ndarray) -> tuple[float, int, int]:
    """The most that a later interval lies above an earlier one, and the two positions."""
    rises = low[1:] - np.minimum.accumulate(high)[:-1]
    second = int(np.argmax(rises)) + 1
    return float(rises[second - 1]), int(np.argmin(high[:second])), second


def _worst(witnesses: Iterator[Witness]) -> Witness:
    """The plainest violation, which is the one at the smallest scale that shows it well."""
    found = list(witnesses)
    largest = max(witness.log_excess for witness in found)
    enough = min(largest, 0.05)
    return next(witness for witness in found if witness.log_excess >= enough)
