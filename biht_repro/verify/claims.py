"""What a claim is, what its check is given, and how its status follows from the measurements."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from biht_repro.links import Link
from biht_repro.verify.measurements import Measurement

Status = Literal["holds", "erratum", "failed"]


class OutOfReach(ValueError):
    """A check says nothing about the link that was asked for, or would need too many samples."""


@dataclass(frozen=True)
class Run:
    """What a check is given: its own random stream, and the link asked for, if any."""

    rng: np.random.Generator
    link: Link | None = None
    notes: list[str] = field(default_factory=list)

    def links(self, *defaults: Link) -> tuple[Link, ...]:
        return defaults if self.link is None else (self.link,)

    def sloped_links(self, *defaults: Link) -> tuple[Link, ...]:
        """As `links`, for a statement that divides by γ."""
        if self.link is not None and self.link.gamma < 1e-12:
            raise OutOfReach(f"it needs a slope γ above 0, and γ = {self.link.gamma:.3g}")
        return self.links(*defaults)

    def noisy_links(self, *defaults: Link) -> tuple[Link, ...]:
        """As `links`, for a statement that divides by α."""
        if self.link is not None and self.link.alpha < 1e-9:
            raise OutOfReach(f"it needs noise α of 1e-9 or more, and α = {self.link.alpha:.3g}")
        return self.links(*defaults)


def affordable(n: float, most: int = 1_000_000) -> int:
    """Round a sample size up, if it is small enough to simulate."""
    if n > most:
        raise OutOfReach(f"the link is so noisy that it would take trials of n = {n:.1e}")
    return int(np.ceil(n))


@dataclass(frozen=True)
class Erratum:
    """What is false as printed, what is true, and what that means for Theorem 4.1."""

    problem: str
    correction: str
    consequence: str
    changes_rate: bool = False


Check = Callable[[Run], Iterable[Measurement]]


@dataclass(frozen=True)
class Claim:
    """A statement of the paper with its check. `reading` is how we read a doubtful passage."""

    id: str
    statement: str
    method: str
    check: Check
    reading: str = ""
    erratum: Erratum | None = None
    uses_link: bool = False


def claim(
    id: str,
    statement: str,
    *,
    reading: str = "",
    erratum: Erratum | None = None,
    uses_link: bool = False,
) -> Callable[[Check], Claim]:
    """Turn a check into a claim. The check's docstring is published as its method."""

    def define(check: Check) -> Claim:
        method = " ".join((check.__doc__ or "").split())
        return Claim(id, statement, method, check, reading, erratum, uses_link)

    return define


def status(claim: Claim, measurements: Sequence[Measurement]) -> Status:
    """An erratum needs its corrected statement to hold and two counterexamples to be reproduced."""
    statements = [m.passed for m in measurements if m.role == "statement"]
    printed = [m.passed for m in measurements if m.role == "counterexample"]
    if not statements or not all(statements):
        return "failed"
    if not printed:
        return "holds"
    return "erratum" if claim.erratum and len(printed) >= 2 and not any(printed) else "failed"
