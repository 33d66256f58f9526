"""The import pipeline's step for tables. It loads pandas only when there is a table to read or join."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from atlas_core.errors import InputError
from atlas_core.importers.table_file import TableFile
from atlas_core.ingest.summary import ImportSummary
from atlas_core.ingest.tables.options import Options
from atlas_core.ingest.workspace import Workspace
from atlas_core.store import table_runs
from atlas_core.text import counted

if TYPE_CHECKING:
    from atlas_core.ingest.tables.mapping import Table


def import_tables(
    workspace: Workspace, files: Sequence[TableFile], options: Options, collection: str | None, summary: ImportSummary
) -> None:
    """Joins the logs just stored to the rows of earlier tables, then imports `files`. Adds both to the summary."""
    after_logs = bool(summary.runs)
    if after_logs:
        _join_late_logs(workspace, summary)
    if not files:
        return
    from atlas_core.ingest.tables.importing import read_tables

    tables = []
    for name, count, table in read_tables(files, options):
        if table is None:
            summary.skipped.append(name)
        elif isinstance(table, InputError):
            summary.refused.append((name, str(table)))
        else:
            tables.append((table, count))
    # Results first, since labels may be of their runs.
    for table, count in sorted(tables, key=lambda pair: pair[0].kind == "labels"):
        try:
            _import_table(workspace, summary, table, options, collection, after_logs)
            summary.files += count
        except InputError as error:
            summary.refused.append((table.file, str(error)))


def _import_table(
    workspace: Workspace,
    summary: ImportSummary,
    table: "Table",
    options: Options,
    collection: str | None,
    after_logs: bool,
) -> None:
    from atlas_core.ingest.tables.importing import plan_table, store_plan

    if cause := table.why_not_importable():
        raise InputError(cause)
    with workspace.ready(bundled=False).write() as connection:
        plan = plan_table(connection, table, options, collection)
        summary.notes |= {(table.file, note): None for note in (table.describe_columns(), *plan.notes)}
        if plan.is_empty:
            summary.lines += [f"{table.file}:", *plan.listed()] if plan.problems else []
            kinds = " or ".join(dict.fromkeys(problem.problem for problem in plan.problems))
            raise InputError(f"no row could be applied ({kinds})" if kinds else "no row has a code. Fill some in")
        receipt = store_plan(connection, plan)
    summary.changes += receipt.changes
    if not after_logs:  # or the logs' runs would be counted twice
        summary.changes += Counter({"updated": len(plan.changed), "unchanged": plan.unchanged})
    summary.collections |= receipt.collections | plan.collections
    summary.lines += [f"{table.file}: {plan.headline()}.", *plan.listed()]


def _join_late_logs(workspace: Workspace, summary: ImportSummary) -> None:
    database = workspace.ready(bundled=False)
    with database.read() as connection:
        if not (table_runs.lost_outcomes(connection) or table_runs.sharing_a_task_with_a_log(connection)):
            return
    from atlas_core.ingest.tables.late_logs import plan_late_joins

    with database.write() as connection:
        plan = plan_late_joins(connection)
        table_runs.retire(connection, plan.successors)
        table_runs.replace_runs(connection, plan.changed)
        for old, new in plan.renamed:
            table_runs.rename_stand_ins(connection, old, new)
        table_runs.forget_outcomes(connection, plan.forgotten)
        table_runs.keep_outcomes(connection, plan.outcomes)
    if plan.successors:
        completed = min(len(plan.successors), summary.changes["added"])
        summary.changes.update({"added": -completed, "completed": completed})
        summary.changes = +summary.changes
        summary.lines.append(f"Joined {counted(len(plan.successors), 'run')} to the rows of earlier tables.")
    summary.notes |= {("earlier tables", note): None for note in plan.notes}
    summary.lines += plan.listed()
