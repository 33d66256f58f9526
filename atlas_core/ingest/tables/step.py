"""The import pipeline's step for tables. It loads pandas only when there is a table to read or join."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from atlas_core.errors import InputError
from atlas_core.importers.table_file import TableFile
from atlas_core.ingest.options import ImportOptions
from atlas_core.ingest.summary import ImportSummary, short_path
from atlas_core.ingest.workspace import Workspace
from atlas_core.store import table_runs
from atlas_core.store.writer import WriteResult
from atlas_core.text import counted

if TYPE_CHECKING:
    from atlas_core.ingest.tables.changes import TableChanges
    from atlas_core.ingest.tables.mapping import Table

# Readers wait for a transaction, and each costs about 0.1 s whatever it holds.
_TRANSACTION_ROWS, _TRANSACTION_TABLES = 2000, 50


def import_tables(
    workspace: Workspace, files: Sequence[TableFile], options: ImportOptions, summary: ImportSummary
) -> None:
    """Joins the logs just stored to the rows of earlier tables, then imports `files`. Adds both to the summary."""
    after_logs = bool(summary.runs)
    if after_logs:
        _join_late_logs(workspace, options, summary)
    if not files:
        return
    from atlas_core.ingest.tables.planning import plan_table, read_tables
    from atlas_core.ingest.tables.unstored import Unstored

    tables, unclear = [], dict[str, list[str]]()
    # One that only lies among logs, and is not clearly their results, must not fail their import.
    by_chance = {file.name for file in files if after_logs and not (file.named or options.tables.describes_columns)}
    for name, table in read_tables(files, options.tables):
        if table is None:
            summary.skipped.append(name)
        elif isinstance(table, InputError):
            summary.refused.append((name, str(table)))
        else:
            tables.append(table)

    def refuse(table: "Table", cause: str) -> None:
        if table.file in by_chance and not _is_clearly_results(table):
            unclear.setdefault(cause, []).append(table.file)
        else:
            summary.refused.append((table.file, cause))

    def report(table: "Table", changes: "TableChanges", result: WriteResult) -> None:
        if cause := _add_to_summary(summary, table, changes, result, after_logs):
            refuse(table, cause)

    # Results first, since labels may belong to the runs that they create.
    for group in _transactions(sorted(tables, key=lambda table: table.kind == "labels")):
        if cause := group[0].why_not_importable():  # which must not create a database
            refuse(group[0], cause)
            continue
        with workspace.ready(bundled=False).write() as connection:
            unstored = Unstored(connection)
            for table in group:
                try:
                    changes = plan_table(connection, table, options, unstored)
                except InputError as error:
                    refuse(table, str(error))
                else:
                    unstored.add(changes, partial(report, table, changes))
            unstored.store()
    for cause, names in unclear.items():
        listed = ", ".join(map(short_path, names[:3])) + ", ..." * (len(names) > 3)
        summary.lines.append(f"Left out {counted(len(names), 'table')} ({listed}). Import one by itself: {cause}.")


def _is_clearly_results(table: "Table") -> bool:
    """A `status` may only say how the harness ended."""
    return table.kind == "results" and not table.rows.empty and table.sources.get("success", "").lower() != "status"


def _transactions(tables: Iterable["Table"]) -> Iterator[list["Table"]]:
    """The tables in order, in groups that are stored together. One that cannot be imported leads no others."""
    group: list[Table] = []
    for table in tables:
        group.append(table)
        rows = sum(len(each.rows) for each in group)
        if rows >= _TRANSACTION_ROWS or len(group) == _TRANSACTION_TABLES or group[0].why_not_importable():
            yield group
            group = []
    if group:
        yield group


def _add_to_summary(
    summary: ImportSummary, table: "Table", changes: "TableChanges", result: WriteResult, after_logs: bool
) -> str | None:
    """Returns the cause if the table was refused."""
    summary.notes |= {(table.file, note): None for note in (table.describe_columns(), *changes.notes)}
    if changes.is_empty:
        if changes.problems:
            summary.lines += [f"{table.file}:", *changes.problem_lines()]
        kinds = " or ".join(dict.fromkeys(problem.problem for problem in changes.problems))
        return f"no row could be applied ({kinds})" if kinds else "no row has a code. Fill some in"
    if result.refusal:
        return result.refusal
    summary.files += 1
    summary.notes |= {(table.file, note): None for note in result.notes}
    summary.changes += result.changes
    summary.run_keys |= {*result.keys, *changes.matched}
    summary.secrets |= changes.secrets
    if table.kind == "results":
        summary.results_left_out += len(changes.problems)
    if not after_logs:  # or the logs' runs would be counted twice
        summary.changes += Counter({"updated": len(changes.changed), "unchanged": changes.unchanged})
    summary.collections |= result.collections | changes.collections
    summary.lines += [f"{short_path(table.file)}: {changes.headline()}.", *changes.problem_lines()]
    return None


def _join_late_logs(workspace: Workspace, options: ImportOptions, summary: ImportSummary) -> None:
    database = workspace.ready(bundled=False)
    with database.read() as connection:
        if not (table_runs.replaced_outcomes(connection) or table_runs.placeholders_and_logs(connection)):
            return
    from atlas_core.ingest.tables.late_logs import plan_late_joins, store_late_joins

    with database.write() as connection:
        changes = plan_late_joins(connection, options)
        store_late_joins(connection, changes)
    if changes.successors:
        completed = min(len(changes.successors), summary.changes["added"])
        summary.changes.update({"added": -completed, "completed": completed})
        summary.changes = +summary.changes
        summary.lines.append(f"Joined {counted(len(changes.successors), 'run')} to the rows of earlier tables.")
    summary.notes |= {("earlier tables", note): None for note in changes.notes}
    summary.lines += changes.problem_lines()
