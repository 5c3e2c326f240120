"""The generated part of docs/statements.md. Run this file to rewrite it."""

from pathlib import Path

from biht_repro.verify import run_checks

PAGE = Path(__file__).parents[2] / "docs" / "statements.md"
MARKER = "<!-- tests/verify/statements_page.py writes everything below. -->\n"


def escaped(text):
    return text.replace("|", r"\|").replace("*", r"\*").replace("_", r"\_")


def table_row(record):
    name = f"`{record['id']}`{' †' * record['uses_link']}"
    status = f"[erratum](#{record['id'].replace('.', '')})" if record["erratum"] else "holds"
    return f"| {name} | {escaped(record['statement'])} | {status} | {escaped(record['method'])} |\n"


def reading_row(record):
    return f"| `{record['id']}` | {escaped(record['reading'])} |\n" if record["reading"] else ""


def erratum_section(record):
    if not (erratum := record["erratum"]):
        return ""
    # The counts of a simulation change with the seed, so the page names it and leaves them out.
    found = [
        f"{x['label']}: false; the counts depend on the seed"
        if "draws" in x["where"]
        else x["text"]
        for x in erratum["confirmations"]
    ]
    return escaped(
        f"### {record['id']}\n\n{erratum['problem']}\n\n"
        + "".join(f"- {text}\n" for text in found)
        + f"\nCorrection: {erratum['correction']}\n\n"
        + f"Effect on the rate of Theorem 4.1: {erratum['consequence']}\n\n"
    )


def size_table(sizes):
    rows = (
        f"| {x['figure']} | {x['n_used']} | {x['n_theorem']:.1e} | {x['n_corrected']:.1e} |\n"
        for x in sizes
    )
    header = "| Figure | n used | n of Theorem C.1 | with our corrections |\n|---|---|---|---|\n"
    return header + "".join(rows)


def generated(document):
    records, sizes = document["claims"], document["sample_sizes"]
    return f"""
## The figures illustrate the theorem and do not test it

Theorem C.1's explicit n is far above what the figures use. These are at the figures' d, k, ε and ρ,
with c = {sizes[0]["c"]} and a₂ = {sizes[0]["a2"]}, which the paper leaves free:

{size_table(sizes)}
## Statements

A † marks the checks that `--link` and `--beta` change.

| id | Statement | Status | Method |
|---|---|---|---|
{"".join(map(table_row, records))}
## Errata

Each bullet is an inequality that the printed text implies, followed by the numbers that refute it.
φ is the angle between the two vectors.

{"".join(map(erratum_section, records))}## Readings

Our text of the paper was converted from PDF by machine. What could be a lost bracket, prime or
subscript, or an evident shorthand, is not counted as an erratum. We read it as follows.

| id | Reading |
|---|---|
{"".join(map(reading_row, records))}"""


if __name__ == "__main__":
    written = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    PAGE.write_text(written + MARKER + generated(run_checks()), encoding="utf-8")
