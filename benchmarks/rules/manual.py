"""Writes the tables into docs/accuracy.md, each between its pair of comments, and the figures that captions quote.

python -m benchmarks.rules.manual SHARED_DIR
"""

import argparse
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from atlas_core.scoring.precision import ACCURACY
from benchmarks.gaming import measure as gaming
from benchmarks.judges import scoring as judges
from benchmarks.rules import agentrx, audits, close_reading, injection, people, summary, trajectory_judge, unexplained
from benchmarks.rules.estimates import table_rows
from benchmarks.rules.packets import public_runs, write_table
from benchmarks.rules.recall import recall_rows

MANUAL = Path(__file__).parents[2] / "docs" / "accuracy.md"


def with_table(text: str, name: str, rows: Iterable[str]) -> str:
    start, end = f"<!-- {name} -->\n", f"\n<!-- end of {name} -->"
    return text[: text.index(start) + len(start)] + "\n".join(["", *rows, ""]) + text[text.index(end) :]


def tables(shared: Path) -> tuple[dict[str, Iterable[str]], summary.Measured]:
    """Each table's rows by its name, and the estimates behind the first two."""
    gold, runs, judged = shared / "gold", public_runs(shared), judges.gold_runs(shared)
    measured = [
        *(("rules", found) for found in chain(people.measure(gold), close_reading.measure(runs, "rules"))),
        *judges.estimates(judged, gold),
    ]
    others = injection.measure(runs), trajectory_judge.measure(gold), agentrx.measure(gold), unexplained.measure(runs)
    return {
        "people": summary.rows(measured, summary.PEOPLE),
        "close reading": summary.rows(measured, summary.CLOSE_READING),
        "judges": judges.rows(judges.other_estimates(judged, gold)),
        "sets": table_rows(chain(*others, audits.decisions(runs))),
        "rules": audits.precision_rows(runs),
        "precision": audits.coding_rows(),
        "recall": recall_rows(),
        "gaming": table_rows(gaming.estimates(judged.gamed, "rules")),
    }, measured


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.rules.manual", usage=__doc__)
    parser.add_argument("shared", type=Path)
    found, measured = tables(parser.parse_args().shared)
    text = MANUAL.read_text(encoding="utf-8")
    for name, rows in found.items():
        text = with_table(text, name, rows)
    MANUAL.write_text(text, encoding="utf-8")
    write_table(ACCURACY, summary.quoted(measured))


if __name__ == "__main__":
    main()
