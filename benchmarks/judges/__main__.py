"""python -m benchmarks.judges export|score|bundle|relabel SHARED_DIR [WORK_DIR]

`export` writes the requests still unanswered into WORK_DIR. Their replies go in with
`atlas judge --import-batch FILE --db WORK_DIR/judges.duckdb`; export again for the blind judge's second round.
`bundle` writes the judges' labels under data/measurements. `relabel` needs no WORK_DIR: it applies today's rules to
AgentRx's bundled runs. `score` with no WORK_DIR scores the bundled labels.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from atlas_core.annotation.judges.redaction import redacted_judgements
from atlas_core.api.atlas import Atlas
from atlas_core.ingest.bundled import JUDGED_LABELS, JUDGED_RUNS, without_text, write_measurements
from atlas_core.store.judged_runs import write_judged_runs
from benchmarks.judges import design, scoring


def _step(step: str, shared: Path, work: Path, retry_failed: bool) -> None:
    atlas = Atlas(work / "judges.duckdb")
    if not atlas.database.exists():
        design.import_runs(atlas, shared)
    if step == "export":
        for judge, count in design.export(atlas, work, retry_failed).items():
            print(f"{work / judge}.jsonl: {count} requests")
    elif step == "score":
        print("\n\n".join(scoring.scores(atlas, shared / "gold")))
    elif step == "bundle":
        with atlas.scope() as scope:
            write_judged_runs(redacted_judgements(scope.connection), JUDGED_LABELS)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("step", choices=("export", "score", "bundle", "relabel"))
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path, nargs="?")
    parser.add_argument("--retry-failed", action="store_true")
    asked = parser.parse_args()
    if asked.work:
        _step(asked.step, asked.shared, asked.work, asked.retry_failed)
    elif asked.step == "score":
        with TemporaryDirectory() as folder:
            print("\n\n".join(scoring.scores(Atlas(Path(folder) / "bundled.duckdb"), asked.shared / "gold")))
    elif asked.step != "relabel":
        parser.error(f"{asked.step} needs a WORK_DIR")
    if asked.step in ("bundle", "relabel"):
        write_measurements([without_text(run, run.source) for run in design.agentrx_runs(asked.shared)], JUDGED_RUNS)


if __name__ == "__main__":
    main()
