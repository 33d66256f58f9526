"""Adds judges' published verdicts to the stored runs that they are about."""

import gzip
from pathlib import Path

import msgspec
from duckdb import DuckDBPyConnection as Connection

from atlas_core.records import Check, Label, Labeller, Record
from atlas_core.store import catalogue
from atlas_core.store.imported_samples import record_unrecorded
from atlas_core.store.rows import Row, insert, select
from atlas_core.store.samples import JUDGE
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
    """They replace those of an earlier release. A judge that the user has run under the same name is left alone."""
    by_record = {(run.base_id, run.fingerprint): run for run in judged.runs}
    stored = select(
        connection,
        "SELECT run_key, base_id, fingerprint FROM stored_runs WHERE fingerprint IN ? ORDER BY run_key",
        [[run.fingerprint for run in judged.runs]],
    )
    runs = {row["run_key"]: run for row in stored if (run := by_record.get((row["base_id"], row["fingerprint"])))}
    # A published verdict quotes nothing, and was not drawn here.
    asked = f"""SELECT labeller FROM stored_labels WHERE evidence <> ''
                UNION SELECT labeller FROM sample_members JOIN samples USING (sample) WHERE series = '{JUDGE}'"""
    own = {row["labeller"] for row in select(connection, asked)}
    labellers = [labeller for labeller in judged.labellers if labeller.name not in own]
    if not (runs and labellers):
        return
    names = [labeller.name for labeller in labellers]
    catalogue.put_labellers(connection, labellers)
    add_missing_taxonomies(connection, judged.taxonomies)
    # A larger sample holds the earlier one, so it is inferred afresh.
    for table in ("sample_members", "judge_unmapped", "judge_failures"):
        connection.execute(f"DELETE FROM {table} WHERE labeller IN ? AND run_key IN ?", [names, list(runs)])
    verdicts = {
        key: [
            Verdict(check, [x for x in run.labels if (x.labeller, x.taxonomy) == (check.labeller, check.taxonomy)])
            for check in run.checks
            if check.labeller in names
        ]
        for key, run in runs.items()
    }
    replace_verdicts(connection, verdicts)
    record_unrecorded(connection)
    for table, field in (("judge_unmapped", "unmapped"), ("judge_failures", "failures")):
        rows = [row | {"run_key": key} for key, run in runs.items() for row in getattr(run, field)]
        insert(connection, table, [row for row in rows if row["labeller"] in names])


def add_missing_taxonomies(connection: Connection, taxonomies: list[Taxonomy]) -> None:
    stored = catalogue.stored_taxonomies(connection)
    for taxonomy in taxonomies:
        if taxonomy.name not in stored:
            catalogue.put_taxonomy(connection, taxonomy)


def write_judged_runs(judged: JudgedRuns, path: Path) -> None:
    path.write_bytes(gzip.compress(msgspec.json.encode(judged), mtime=0))


def read_judged_runs(path: Path) -> JudgedRuns:
    return msgspec.json.decode(gzip.decompress(path.read_bytes()), type=JudgedRuns)
