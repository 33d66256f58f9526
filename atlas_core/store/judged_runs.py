"""Adds judges' published verdicts to the stored runs that they are about."""

import gzip
from pathlib import Path

import msgspec
from duckdb import DuckDBPyConnection as Connection

from atlas_core.records import Check, Label, Labeller, Record
from atlas_core.store import catalogue
from atlas_core.store.imported_samples import record_unrecorded
from atlas_core.store.rows import Row, insert, select
from atlas_core.store.verdicts import Verdict, replace_verdicts
from atlas_core.taxonomy import Taxonomy


class JudgedRun(Record, frozen=True):
    """Identifies its run by base id and fingerprint, which renaming a model or suite does not change."""

    base_id: str
    fingerprint: str
    checks: list[Check]
    labels: list[Label]
    unmapped: list[Row]
    failures: list[Row]


class JudgedRuns(Record, frozen=True):
    labellers: list[Labeller]
    taxonomies: list[Taxonomy]
    runs: list[JudgedRun]


def add_judged_runs(connection: Connection, judged: JudgedRuns) -> None:
    """A run that one of these judges has already checked is left as it is."""
    by_record = {(run.base_id, run.fingerprint): run for run in judged.runs}
    stored = select(
        connection,
        """SELECT run_key, base_id, fingerprint FROM stored_runs WHERE fingerprint IN ?
           AND run_key NOT IN (SELECT run_key FROM stored_checks WHERE labeller IN ?) ORDER BY run_key""",
        [[run.fingerprint for run in judged.runs], [labeller.name for labeller in judged.labellers]],
    )
    runs = {row["run_key"]: run for row in stored if (run := by_record.get((row["base_id"], row["fingerprint"])))}
    if not runs:
        return
    catalogue.put_labellers(connection, judged.labellers)
    add_missing_taxonomies(connection, judged.taxonomies)
    verdicts = {
        key: [
            Verdict(check, [x for x in run.labels if (x.labeller, x.taxonomy) == (check.labeller, check.taxonomy)])
            for check in run.checks
        ]
        for key, run in runs.items()
    }
    replace_verdicts(connection, verdicts)
    record_unrecorded(connection)
    insert(connection, "judge_unmapped", [row | {"run_key": k} for k, run in runs.items() for row in run.unmapped])
    insert(connection, "judge_failures", [row | {"run_key": k} for k, run in runs.items() for row in run.failures])


def add_missing_taxonomies(connection: Connection, taxonomies: list[Taxonomy]) -> None:
    stored = catalogue.stored_taxonomies(connection)
    for taxonomy in taxonomies:
        if taxonomy.name not in stored:
            catalogue.put_taxonomy(connection, taxonomy)


def write_judged_runs(judged: JudgedRuns, path: Path) -> None:
    path.write_bytes(gzip.compress(msgspec.json.encode(judged), mtime=0))


def read_judged_runs(path: Path) -> JudgedRuns:
    return msgspec.json.decode(gzip.decompress(path.read_bytes()), type=JudgedRuns)
