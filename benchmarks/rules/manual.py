"""Writes the tables on coding runs into docs/accuracy.md, each between its pair of comments.

python -m benchmarks.rules.manual [SHARED_DIR]

With the folder, the table of gamed passes is measured again too.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

from benchmarks.gaming import measure
from benchmarks.rules.audits import coding_rows
from benchmarks.rules.recall import recall_rows

MANUAL = Path(__file__).parents[2] / "docs" / "accuracy.md"


def with_table(text: str, name: str, rows: Iterable[str]) -> str:
    start, end = f"<!-- {name} -->\n", f"\n<!-- end of {name} -->"
    return text[: text.index(start) + len(start)] + "\n".join(["", *rows, ""]) + text[text.index(end) :]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.rules.manual", usage=__doc__)
    parser.add_argument("shared", type=Path, nargs="?")
    shared = parser.parse_args().shared
    text = with_table(MANUAL.read_text(encoding="utf-8"), "precision", coding_rows())
    text = with_table(text, "recall", recall_rows())
    if shared:
        text = with_table(text, "gaming", measure.rows(measure.of_rules(shared / "gold" / "gaming")))
    MANUAL.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
