"""`Atlas.tables`."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from atlas_core.errors import InputError
from atlas_core.importers.table_file import TableFile
from atlas_core.ingest.summary import ImportSummary
from atlas_core.ingest.tables.options import Options
from atlas_core.ingest.workspace import PathLike, Workspace
from atlas_core.request import RUN_FILTERS, Request
from atlas_core.store import table_runs
from atlas_core.text import counted

if TYPE_CHECKING:
    import pandas as pd

    from atlas_core.ingest.tables.mapping import Table
    from atlas_core.ingest.tables.plan import Plan

_NAME_FLAGS = ("model", "agent", "benchmark", "suite")


@dataclass(frozen=True)
class Preview:
    """What importing would do. Where it would be refused, `refusal` says why, and the later parts may be missing."""

    table: "Table | None"
    plan: "Plan | None"
    refusal: str | None = None
    headline: str = ""
    brings_anything: bool = False

    def abridged(self, rows: int) -> "Preview":
        """Small enough for a page to keep: the first rows, and no runs."""
        table, plan = self.table, self.plan and replace(self.plan, new=[], changed={}, outcomes=[])
        if table:
            named = sorted(set(table.rows["labeller"]) - {""}) if "labeller" in table.rows else []
            table = replace(table, rows=table.rows.head(rows), labellers=named)
        return replace(self, table=table, plan=plan)

    def problems(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.plan.problems if self.plan else [], columns=["line", "problem", "run", "detail"])


def _options(given: Mapping[str, Any]) -> Options:
    names = {name: given[name] for name in _NAME_FLAGS if given.get(name)}
    return Options.of(names, **{name: value for name, value in given.items() if name not in _NAME_FLAGS})


def _unpacked(name: str, content: bytes) -> TableFile:
    from atlas_core.files.archives import gunzip

    return TableFile(name, gunzip(content), named=True)


class Tables:
    """Tables come in through `Atlas.import_runs`. `**options` are its keywords, which docs/tables.md lists."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def import_files(
        self, summary: ImportSummary, names: Mapping[str, str], collection: str | None, **options: Any
    ) -> None:
        """Reads `summary.tables`, and adds what came of them to the summary."""
        chosen, files, after_logs = Options.of(names, **options), list(summary.tables), bool(summary.runs)
        summary.tables.clear()
        if after_logs:
            self._join_late_logs(summary)
        if not files:
            return
        from atlas_core.ingest.tables.importing import read_tables

        tables = []
        for name, count, table in read_tables(files, chosen):
            if table is None:
                summary.skipped.append(name)
            elif isinstance(table, InputError):
                summary.refused.append((name, str(table)))
            else:
                tables.append((table, count))
        # Results first, since labels may be of their runs.
        for table, count in sorted(tables, key=lambda pair: pair[0].kind == "labels"):
            try:
                self._import(summary, table, chosen, collection, after_logs)
                summary.files += count
            except InputError as error:
                summary.refused.append((table.file, str(error)))

    def _import(
        self, summary: ImportSummary, table: "Table", options: Options, collection: str | None, after_logs: bool
    ) -> None:
        from atlas_core.ingest.tables.importing import plan_table, store_plan

        if cause := table.lacks():
            raise InputError(cause)
        with self._workspace.ready(bundled=False).write() as connection:
            plan = plan_table(connection, table, options, collection)
            summary.notes |= {(table.file, note): None for note in (table.guess(), *plan.notes)}
            if plan.is_empty:
                summary.said += [f"{table.file}:", *plan.listed()] if plan.problems else []
                kinds = " or ".join(dict.fromkeys(problem.problem for problem in plan.problems))
                raise InputError(f"no row could be applied ({kinds})" if kinds else "no row has a code. Fill some in")
            receipt = store_plan(connection, plan)
        summary.changes += receipt.changes
        if not after_logs:  # or the logs' runs would be counted twice
            summary.changes += Counter({"updated": len(plan.changed), "unchanged": plan.unchanged})
        summary.collections |= receipt.collections | plan.collections
        summary.said += [f"{table.file}: {plan.headline()}.", *plan.listed()]

    def _join_late_logs(self, summary: ImportSummary) -> None:
        database = self._workspace.ready(bundled=False)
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
            summary.said.append(f"Joined {counted(len(plan.successors), 'run')} to the rows of earlier tables.")
        summary.notes |= {("earlier tables", note): None for note in plan.notes}
        summary.said += plan.listed()

    def import_table(self, name: str, content: bytes, collection: str | None = None, **options: Any) -> ImportSummary:
        """Imports an upload."""
        self._workspace.database.check_writable()
        summary = ImportSummary()
        names = {flag: value for flag in _NAME_FLAGS if (value := options.pop(flag, None))}
        try:
            summary.tables.append(_unpacked(name, content))
        except InputError as error:
            summary.refused.append((name, str(error)))
        self.import_files(summary, names, collection, **options)
        return summary

    def preview(self, path: PathLike, content: bytes | None = None, **options: Any) -> Preview:
        """The guessed columns and the matches. Nothing is stored. With `content`, `path` is only a name."""
        from atlas_core.files.tables import read_bytes
        from atlas_core.ingest.tables.importing import plan_table, read_tables

        if content is None:
            self._workspace.database.check_writable()  # a read-only Atlas reads no file
        chosen, table = _options(options), None
        try:
            file = _unpacked(str(path), read_bytes(Path(path)) if content is None else content)
            ((_, _, found),) = read_tables([file], chosen)
            if isinstance(found, InputError):
                raise found
            assert found, "a table that the user names is never unrelated"
            table = found
            with self._workspace.ready(bundled=False).read() as connection:
                plan = plan_table(connection, table, chosen, None)
            return Preview(table, plan, None, plan.headline(), not plan.is_empty)
        except InputError as error:
            return Preview(table, None, str(error).rstrip("."))

    def labels(self, taxonomy: str | None = None, **options: Any) -> "pd.DataFrame":
        """The selected runs' labels. By default of every taxonomy, and of all but the built-in labellers."""
        from atlas_core.scoring.label_tables import label_table

        with self._workspace.scope(Request.of(**{**options, "include_flawed": True})) as scope:
            return label_table(scope, taxonomy)

    def sample(self, size: int, seed: int = 0, labeller: str = "", **options: Any) -> "pd.DataFrame":
        """A label table to fill in: a random sample of the selected runs with transcripts. The draw is recorded."""
        from atlas_core.annotation.spreadsheets import sample_sheet

        request = Request.checked("a sample", [*RUN_FILTERS, "taxonomy", "among", "include_flawed"], options)
        return sample_sheet(self._workspace, request, size, seed, labeller)

    def save(self, table: "pd.DataFrame", path: PathLike, format: str | None = None) -> None:
        """Any table, as .csv, .parquet, .json, .md or .tex by the ending of `path`."""
        from atlas_core.reports.formats import file_content, format_of

        content = file_content(table, format or format_of(Path(path)))
        with self._workspace.writing(Path(path)) as draft:
            draft.write_bytes(content)
