"""From table files to what they would change, and from there to the store."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from duckdb import DuckDBPyConnection as Connection

from atlas_core.errors import InputError
from atlas_core.importers.table_file import TableFile, head_text, is_swe_bench_report
from atlas_core.ingest.tables import swe_bench
from atlas_core.ingest.tables.labels import plan_labels
from atlas_core.ingest.tables.mapping import Table, read_table
from atlas_core.ingest.tables.options import Options
from atlas_core.ingest.tables.plan import Plan
from atlas_core.ingest.tables.results import plan_results
from atlas_core.store import table_runs
from atlas_core.store.imported_samples import record_unrecorded
from atlas_core.store.writer import RunBatch, WriteResult, write_batches


def read_tables(files: Sequence[TableFile], options: Options) -> Iterator[tuple[str, int, Table | InputError | None]]:
    """Each table's name, how many files it came from, and the table. None: it is unrelated."""
    reports: dict[str, list[tuple[list[dict[str, Any]], list[str]]]] = defaultdict(list)
    for file in files:
        try:
            if is_swe_bench_report(head_text(file.content, options.encoding)):
                name, rows, notes = swe_bench.report_rows(file, options.encoding)
                reports[name].append((rows, notes))
            else:
                yield file.name, 1, read_table(file, options)
        except InputError as error:
            yield file.name, 1, error
    for name, parts in reports.items():
        try:
            yield (
                name,
                len(parts),
                swe_bench.report_table(name, [r for rows, _ in parts for r in rows], parts[0][1], options),
            )
        except InputError as error:
            yield name, len(parts), error


def plan_table(connection: Connection, table: Table, options: Options, collection: str | None) -> Plan:
    if cause := table.why_not_importable():
        raise InputError(cause)
    digested = hashlib.sha256(table.rows.to_csv(index=False).encode()).hexdigest()[:16]
    plan = (plan_labels if table.kind == "labels" else plan_results)(connection, table, options, digested, collection)
    plan.notes[:0] = table.notes
    plan.problems.sort(key=lambda problem: problem.line or 0)
    return plan


def store_plan(connection: Connection, plan: Plan) -> WriteResult:
    """The receipt is of the new runs."""
    (receipt,) = write_batches(connection, [RunBatch(plan.new, plan.taxonomies, plan.labellers)], {})
    if receipt.refusal:
        raise InputError(receipt.refusal)
    table_runs.replace_runs(connection, plan.changed)
    table_runs.keep_outcomes(connection, plan.outcomes)
    record_unrecorded(connection)
    return receipt
