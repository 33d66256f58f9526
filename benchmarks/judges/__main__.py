"""python -m benchmarks.judges export|bundle|relabel|score SHARED_DIR [WORK_DIR]

`export` writes the requests still unanswered into WORK_DIR/bundled and WORK_DIR/gold. Their replies go in with
`atlas judge --import-batch FILE --db FOLDER/judges.duckdb`; export again until none is left. `bundle` then writes the
verdicts without their text: those that ship under data/measurements, and the others beside this file.
`relabel` applies today's rules to AgentRx's bundled runs, and `score` prints how the stored verdicts measure up.
"""

import argparse
from pathlib import Path

from msgspec.structs import replace

from atlas_core.annotation.judges.redaction import redacted_judgements
from atlas_core.api.atlas import Atlas
from atlas_core.ingest.bundled import JUDGED_LABELS, JUDGED_RUNS, without_text, write_measurements
from atlas_core.store.judged_runs import JudgedRun, JudgedRuns, read_judged_runs, write_judged_runs
from benchmarks.gaming.measure import READERS
from benchmarks.judges import design, scoring


def _database(work: Path, part: str) -> Atlas:
    (work / part).mkdir(parents=True, exist_ok=True)
    return Atlas(work / part / "judges.duckdb", plugins=[READERS])


def _export(shared: Path, work: Path, retry_failed: bool) -> None:
    bundled, gold = _database(work, "bundled"), _database(work, "gold")
    if not bundled.database.exists():
        design.import_bundled(bundled, shared)
        design.import_gold(gold, shared)
    for atlas, draws in ((bundled, design.bundled_draws(bundled)), (gold, design.gold_draws(gold, shared))):
        for judge, count in design.export(atlas, draws, atlas.path.parent, retry_failed).items():
            print(f"{atlas.path.parent / judge}.jsonl: {count} requests")


def _with_earlier(new: JudgedRuns, old: JudgedRuns) -> JudgedRuns:
    """Keeps the verdicts of the judges that were not asked again."""
    kept = {x.name: x for x in old.labellers if x.name not in {each.name for each in new.labellers}}
    runs = {(run.base_id, run.fingerprint): run for run in new.runs}
    for run in old.runs:
        own = runs.get((run.base_id, run.fingerprint), JudgedRun(run.base_id, run.fingerprint, [], [], [], []))
        runs[run.base_id, run.fingerprint] = replace(
            own,
            checks=[x for x in run.checks if x.labeller in kept] + own.checks,
            labels=[x for x in run.labels if x.labeller in kept] + own.labels,
            unmapped=[x for x in run.unmapped if x["labeller"] in kept] + own.unmapped,
            failures=[x for x in run.failures if x["labeller"] in kept] + own.failures,
        )
    taxonomies = {x.name: x for x in (*old.taxonomies, *new.taxonomies)}
    judged = sorted((run for run in runs.values() if run.checks), key=lambda run: run.fingerprint)
    return JudgedRuns([*kept.values(), *new.labellers], list(taxonomies.values()), judged)


def _bundle(work: Path) -> None:
    for part, file in (("bundled", JUDGED_LABELS), ("gold", scoring.GOLD_LABELS)):
        with _database(work, part).scope() as scope:
            judged = redacted_judgements(scope.connection)
        write_judged_runs(_with_earlier(judged, read_judged_runs(file)) if file.exists() else judged, file)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("step", choices=("export", "bundle", "relabel", "score"))
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path, nargs="?")
    parser.add_argument("--retry-failed", action="store_true")
    asked = parser.parse_args()
    if asked.step == "score":
        runs, gold = scoring.gold_runs(asked.shared), asked.shared / "gold"
        print(*scoring.rows([*scoring.estimates(runs, gold), *scoring.other_estimates(runs, gold)]), sep="\n")
    elif asked.step == "relabel":
        write_measurements([without_text(run, run.source) for run in design.agentrx_runs(asked.shared)], JUDGED_RUNS)
    elif not asked.work:
        parser.error(f"{asked.step} needs a WORK_DIR")
    elif asked.step == "export":
        _export(asked.shared, asked.work, asked.retry_failed)
    else:
        _bundle(asked.work)


if __name__ == "__main__":
    main()
