"""python -m benchmarks.judges export|score|bundle SHARED_DIR WORK_DIR

`export` writes the requests still unanswered into WORK_DIR. Their replies go in with
`atlas judge --import-batch FILE --db WORK_DIR/judges.duckdb`; export again for the blind judge's second round.
"""

import argparse
from pathlib import Path

from atlas_core.api import Atlas
from benchmarks.judges import design, scoring


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("step", choices=("export", "score", "bundle"))
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--retry-failed", action="store_true")
    asked = parser.parse_args()
    atlas = Atlas(asked.work / "judges.duckdb")
    if not atlas.database.exists():
        design.import_runs(atlas, asked.shared)
    if asked.step == "export":
        for judge, count in design.export(atlas, asked.work, asked.retry_failed).items():
            print(f"{asked.work / judge}.jsonl: {count} requests")
    elif asked.step == "score":
        print("\n\n".join(scoring.scores(atlas, asked.shared / "gold")))


if __name__ == "__main__":
    main()
