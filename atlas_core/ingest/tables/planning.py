"""Reads table files and works out what each would change."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from duckdb import DuckDBPyConnection as Connection

from atlas_core.errors import InputError
from atlas_core.files.limits import OUT_OF_MEMORY
from atlas_core.importers.masking import Secrets, masked
from atlas_core.importers.table_file import TableFile
from atlas_core.ingest.options import ImportOptions
from atlas_core.ingest.tables.changes import TableChanges
from atlas_core.ingest.tables.labels import plan_labels
from atlas_core.ingest.tables.mapping import Table, read_table
from atlas_core.ingest.tables.options import Options
from atlas_core.ingest.tables.results import plan_results
from atlas_core.ingest.tables.unstored import Unstored


def read_tables(files: Sequence[TableFile], options: Options) -> Iterator[tuple[str, Table | InputError | None]]:
    """Each table's name and the table. None for an unrelated file."""
    for file in files:
        try:
            yield file.name, read_table(file, options)
        except InputError as error:
            yield file.name, error
        except MemoryError:
            yield file.name, InputError(OUT_OF_MEMORY)


def plan_table(
    connection: Connection, table: Table, options: ImportOptions, unstored: Unstored | None = None
) -> TableChanges:
    if cause := table.why_not_importable():
        raise InputError(cause)
    file_digest = hashlib.sha256(table.rows.to_csv(index=False).encode()).hexdigest()[:16]
    found: Secrets = {}
    if not options.keep_secrets:
        texts = {name: list(table.rows[name]) for name in ("note", "evidence", "termination") if name in table.rows}
        table = replace(table, rows=table.rows.assign(**masked(texts, found)))
    unstored = unstored or Unstored(connection)
    if table.kind == "labels":
        unstored.store()
        changes = plan_labels(connection, table, file_digest, options)
    else:
        changes = plan_results(connection, table, file_digest, options, unstored)
    changes.secrets = set(found)
    changes.notes[:0] = table.notes
    changes.problems.sort(key=lambda problem: problem.line or 0)
    return changes
