"""Comparing a figure's fresh results with its reference results."""

import math
from typing import NamedTuple

from scipy.special import stdtrit

from biht_repro.figures.results import Result
from biht_repro.figures.spec import FigureSpec, Row

FALSE_ALARM = 1e-5
"""The chance, for each figure, that correct code fails the statistical comparison."""

# Logarithms and exponentials may differ in their last bits from one CPU to the next.
_ROUNDING = 1e-9
_PLATFORM = ("platform", "numba", "numpy", "scipy")


class Verdict(NamedTuple):
    """The outcome for one figure."""

    status: str
    """"identical", "consistent" or "MISMATCH"."""
    reason: str

    @property
    def passed(self) -> bool:
        """Whether the figure is reproduced."""
        return self.status != "MISMATCH"


def compare(spec: FigureSpec, fresh: Result, reference: Result) -> Verdict:
    """Demand the same numbers where the seed and platform allow it, and else the same means."""
    new, old = ({_point(spec, row): row for row in result.rows} for result in (fresh, reference))
    if new.keys() != old.keys():
        return Verdict(
            "MISMATCH", f"{len(new.keys() ^ old.keys())} points are in only one of the two"
        )

    differing = [point for point in old if not _same(new[point], old[point])]
    if not differing:
        return Verdict("identical", f"all {len(old)} points")
    if spec.exact and _repeatable(fresh, reference):
        point = max(differing, key=lambda point: _distance(new[point], old[point]))
        where = _describe(point, new[point], old[point])
        return Verdict("MISMATCH", f"same seed and platform, but {where}")

    limits = {point: limit(new[point], old[point], len(old)) for point in differing}
    point = max(differing, key=lambda point: _distance(new[point], old[point]) / limits[point])
    distance = _distance(new[point], old[point])
    reason = (
        f"furthest of {len(old)} points: {_describe(point, new[point], old[point])}, "
        f"{distance:.1f} standard errors apart (limit {limits[point]:.1f})"
    )
    return Verdict("consistent" if distance <= limits[point] else "MISMATCH", reason)


def _point(spec: FigureSpec, row: Row) -> str:
    values = {key: row[key] for key in spec.keys if row.get(key) is not None}
    return " ".join(
        f"{key}={value:.6g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in values.items()
    )


def _same(new: Row, old: Row) -> bool:
    return math.isclose(new["mean"], old["mean"], rel_tol=_ROUNDING)


def _repeatable(fresh: Result, reference: Result) -> bool:
    same_platform = all(fresh.versions[name] == reference.versions[name] for name in _PLATFORM)
    return same_platform and fresh.parameters == reference.parameters


def _distance(new: Row, old: Row) -> float:
    error = math.hypot(new["se"], old["se"])
    return abs(new["mean"] - old["mean"]) / error if error else math.inf


def limit(new: Row, old: Row, points: int) -> float:
    """Student's quantile with Bonferroni's correction, on the smaller sample's freedom."""
    freedom = max(1, min(new["trials"], old["trials"]) - 1)
    return float(-stdtrit(freedom, FALSE_ALARM / (2 * points)))


def _describe(point: str, new: Row, old: Row) -> str:
    return f"{point} gives {new['mean']:.4g} against {old['mean']:.4g}"
