"""The document of `run_checks` as text for a terminal."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from biht_repro.verify.claims import Claim
from biht_repro.verify.suite import Record

_WIDTH = 100


def listing(claims: Iterable[Claim]) -> str:
    """Each id with its statement; a star marks the checks that `--link` changes."""
    rows = [(claim.id, "*" * claim.uses_link, claim.statement) for claim in claims]
    return f"{_columns(rows)}\n\n* depends on the link"


def table(document: Record) -> str:
    """A row for each claim, and what the run as a whole shows."""
    records = document["claims"]
    rows = [(x["id"], x["statement"], x["status"], f"{x['margin']:.2g}") for x in records]
    counts = Counter(record["status"] for record in records)
    lines = [
        f"{counts['holds']} holds, {counts['erratum']} erratum, {counts['failed']} failed; "
        f"link: {document['link']}; seed {document['seed']}.",
        f"The chance of a false alarm in this run is at most {document['false_alarm']:.1e}.",
        "The margin is the share of the tightest bound left unused: 0 is tight, and below 0 is a "
        "violation. For an erratum it is that of the corrected statement.",
        *(f"Skipped {x['id']}: {x['reason']}." for x in document["skipped"]),
        *(f"Failed {x['id']}: {_reason(x)}." for x in records if x["status"] == "failed"),
    ]
    if any(record["id"] in ("theorem-4.1", "theorem-c.1") for record in records):
        first = document["sample_sizes"][0]
        lines.append(
            f"Theorem C.1 asks for n = {first['n_theorem']:.1e} where Figure 1 uses "
            f"{first['n_used']}, so the figure illustrates the theorem and does not test it."
        )
    header = ("id", "statement", "status", "margin")
    return "\n".join([_columns([header, *rows]), "", *map(_wrapped, lines)])


def details(record: Record) -> str:
    """Everything that one check measured."""
    return "\n".join(_detail_lines(record))


def _detail_lines(record: Record) -> Iterator[str]:
    yield f"{record['id']}: {record['statement']} [{record['status']}]"
    erratum = record["erratum"] or {}
    sections = {
        "Method": [record["method"]],
        "Reading": [record["reading"]],
        "False as printed": [erratum.get("problem")],
        "Counterexamples": _marked(erratum.get("confirmations", []), "NOT REPRODUCED: ", ""),
        "Correction": [erratum.get("correction")],
        "Effect on Theorem 4.1's rate": [erratum.get("consequence")],
        "Measured": _marked(record["details"], "", "VIOLATED: "),
        "Controls (wrong versions)": _marked(record["controls"], "not rejected: ", "rejected: "),
        "Notes": record["notes"],
    }
    for title, items in sections.items():
        if any(items):
            yield f"  {title}"
            yield from (_wrapped(item, "    ") for item in items)


def _marked(measurements: Sequence[Record], passed: str, rejected: str) -> list[str]:
    return [(passed if x["passed"] else rejected) + x["text"] for x in measurements]


def _reason(record: Record) -> str:
    violated = [x["text"] for x in record["details"] if not x["passed"]]
    return violated[0] if violated else "its counterexample was not reproduced"


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=indent, subsequent_indent=f"{indent}  ")


def _columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
