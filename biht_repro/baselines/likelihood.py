"""The likelihood of a label whose margin is known only up to Gaussian noise, for any link.

Z(y | m) = E P(y | m + width·N(0, 1)) is GAMP's output channel. As the width falls it becomes the
plain likelihood, but it keeps a gradient where the link has a jump, as the noiseless one does.
"""

import math

import numpy as np
from scipy.ndimage import gaussian_filter1d

from biht_repro.links import Link

MIN_WIDTH = 1e-3
"""The narrowest blur that is tabulated; the table's size is inverse to the width."""

_CELLS = 8  # To a width.
_TRUNCATE = 7  # Widths.
_REACH = 6.0  # Beyond this margin, log Z is continued as a straight line.
_FLOOR = 1e-11  # No label is impossible, so that a wrong link gives a finite answer.


class Likelihood:
    """log Z, tabulated once on a grid and read off as a quadratic spline."""

    def __init__(self, link: Link, width: float) -> None:
        self._cell = max(width, MIN_WIDTH) / _CELLS
        half = math.ceil(_REACH / self._cell) + _CELLS * _TRUNCATE + 3
        # Midpoints, so that a jump at zero falls between two cells.
        self._grid = (np.arange(-half, half) + 0.5) * self._cell
        p = link.p(self._grid)
        blurred = gaussian_filter1d(np.stack([1 - p, p]), _CELLS, truncate=_TRUNCATE)
        self._logs = np.log(blurred + _FLOOR)

    def __call__(self, y: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, ...]:
        """log Z(y | m), and its first and second derivatives in m."""
        inside = np.fmax(np.fmin(margins, _REACH), -_REACH)
        place = (inside - self._grid[0]) / self._cell
        nearest = np.rint(place)
        at, offset = nearest.astype(np.intp) + len(self._grid) * (y > 0), place - nearest
        before, here, after = (self._logs.take(at + shift) for shift in (-1, 0, 1))
        slope, bend = (after - before) / 2, after + before - 2 * here
        score = (slope + offset * bend) / self._cell
        value = here + offset * slope + (offset * offset / 2 + 1 / 8) * bend
        # The spline's own second derivative is stepwise, so it is corrected by the third.
        twist = (self._logs.take(at + 2) - self._logs.take(at - 2)) / 2 - 2 * slope
        return value + score * (margins - inside), score, (bend + offset * twist) / self._cell**2

    def information(self) -> float:
        """The Fisher information of one label about its margin, for standard normal margins."""
        scores = np.gradient(self._logs, self._cell, axis=1)
        density = np.exp(self._logs - self._grid**2 / 2) / math.sqrt(2 * math.pi)
        return float((density * scores**2).sum() * self._cell)
