"""python -m benchmarks.research STEP ...

FOLDER holds the 32 runs' whole folders: a subfolder for each `research/` row of data/measurements/sources.csv.
SHARED_DIR has the people's verdicts and the list of faults, under runs/research.

  export FOLDER DB        writes the unanswered requests beside DB. Their replies go in with
                          `atlas judge --import-batch FILE --db DB`; export again until none is left.
  bundle FOLDER DB        writes the runs and DB's labels, without any text, under data/measurements.
  relabel FOLDER          applies today's importers and rules to the bundled runs, and keeps the judges' labels.
  sheet SHARED_DIR DB     prints each listed fault beside the judges' findings, for a reader to match.
  matched SHARED_DIR FILE writes that reader's answers to faults.csv, beside this file.
  score SHARED_DIR        prints how the bundled labels measure up.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

from benchmarks.research import bundling, design, faults, scoring

_STEPS: dict[str, tuple[Callable[..., list[str]], int]] = {
    "export": (design.export, 2),
    "bundle": (bundling.bundle, 2),
    "relabel": (bundling.relabel, 1),
    "sheet": (faults.sheet, 2),
    "matched": (faults.record_matches, 2),
    "score": (scoring.rows, 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("step", choices=_STEPS)
    parser.add_argument("paths", type=Path, nargs="+")
    asked = parser.parse_args()
    step, paths = _STEPS[asked.step]
    if len(asked.paths) != paths:
        parser.error(f"{asked.step} takes {paths} path(s)")
    print(*step(*asked.paths), sep="\n")


if __name__ == "__main__":
    main()
