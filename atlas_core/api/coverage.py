"""`Atlas.coverage`: builds corpora and edits inventories. The audit's tables are read with `Atlas.report`."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

from atlas_core.coverage.behaviour import BEHAVIOUR, DECISION_MEANS, SCORES, merged_scores
from atlas_core.coverage.build import Build, build
from atlas_core.coverage.hierarchy.discover import Clustering
from atlas_core.coverage.hierarchy.stored import with_hierarchy
from atlas_core.coverage.inventory import FIXED, WORKING, addable_units, benchmarks, inventories, inventory_units
from atlas_core.coverage.inventory_file import INVENTORY, InventoryImport, describe_import, merged_units
from atlas_core.coverage.operations import OperationSet, operation_set, read_operations
from atlas_core.coverage.remake import SHIPPED_CORPUS, write_shipped
from atlas_core.coverage.tiers import by_tier
from atlas_core.coverage.work import chosen_corpus, chosen_operations, selected_work, zones_and_families
from atlas_core.errors import UsageError
from atlas_core.files.sheets import Layout, Sheet, SheetReader, sheet_of
from atlas_core.ingest.progress import Progress, no_progress
from atlas_core.paths import DATA_DIR
from atlas_core.reports import hierarchy_text
from atlas_core.reports.base import Result
from atlas_core.reports.coverage_captions import share_denominator
from atlas_core.reports.registry import report_named
from atlas_core.request import Request
from atlas_core.scoring.scope import Scope
from atlas_core.store import input_files
from atlas_core.store.coverage import corpora as corpus_store
from atlas_core.store.coverage import edits
from atlas_core.store.coverage.queries import (
    corpora,
    operation_sets,
    shipped_scores,
    shipped_units_without_operations,
    stored_scores,
    stored_units,
)
from atlas_core.store.coverage.shipped import load_coverage
from atlas_core.store.database import Database
from atlas_core.store.rows import Row
from atlas_core.text import counted

PathLike = str | os.PathLike[str]
T = TypeVar("T")
Table: TypeAlias = PathLike | pd.DataFrame | tuple[str, bytes]  # a file, a table, or an upload's name and content
OnNote = Callable[[str], object] | None  # told of each file that was not read as UTF-8


def _paths(paths: PathLike | Sequence[PathLike]) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def _files(tables: Sequence[Table | None]) -> list[PathLike]:
    return [table for table in tables if isinstance(table, str | os.PathLike)]


def _files_in(paths: Sequence[Path]) -> list[Path]:
    return [file for path in paths for file in (path.rglob("*") if path.is_dir() else [path])]


def _sheet(table: Table, layout: Layout, reader: SheetReader) -> Sheet:
    if isinstance(table, pd.DataFrame):
        return sheet_of(table, layout)
    return reader.read(table if isinstance(table, tuple) else Path(table), layout)


def _editable(inventory: str | None) -> str:
    if inventory in FIXED:
        raise UsageError(f"The inventory {inventory} stays as published. Edit {WORKING}, or name a new one.")
    return inventory or WORKING


def _resettable(connection: Connection, inventory: str | None) -> str:
    name = _editable(inventory)
    if name not in (known := inventories(connection)):
        raise UsageError(f"There is no inventory {name!r}. Choose from: {', '.join(known)}.")
    return name


class Coverage:
    scores = SCORES  # the behaviour rubric: each score's name, and when it is given
    decisions = DECISION_MEANS  # what an agent must do to show each decision

    def __init__(self, database: Callable[[], Database]) -> None:
        self._database = database

    def _operations(self, name_or_file: PathLike | None, reader: SheetReader) -> tuple[OperationSet, bool]:
        """The set, and whether it comes from a file."""
        name = str(name_or_file or "")
        with self._database().read() as connection:
            if name in operation_sets(connection) or not (Path(name).suffix or Path(name).is_file()):
                return operation_set(connection, name), False
            shipped = {row["operation_set"] for row in corpora(connection) if row["shipped"]}
        if Path(name).stem in shipped:
            raise UsageError(
                f"A set of operations is named after its file, and {Path(name).stem} ships. Rename {name}."
            )
        return read_operations(Path(name), reader), True

    def build(
        self,
        paths: PathLike | Sequence[PathLike],
        *,
        name: str | None = None,
        operations: PathLike | None = None,
        assignment: PathLike | None = None,
        hierarchy: Clustering | None = None,
        progress: Progress = no_progress,
        encoding: str | None = None,
        on_note: OnNote = None,
    ) -> Build:
        """Reads O*NET or ESCO as downloaded and stores it as a corpus, in place of any of yours of that name."""
        self._database().check_writable()
        with self._database().read() as connection:
            if any(row["shipped"] and row["corpus"] == name for row in corpora(connection)):
                raise UsageError(f"The corpus {name} ships with Agent Atlas. Give yours another --name.")
        reader = SheetReader(encoding, on_note)
        chosen, new = self._operations(operations, reader)
        built = build(
            _paths(paths), chosen, Path(assignment) if assignment else None, name, hierarchy, progress, reader
        )
        tasks = {"work_tasks": built.corpus.tasks.drop(columns="count")} if built.corpus.kind == "onet" else {}
        with self._database().write() as connection:
            if new:
                corpus_store.put_operations(connection, chosen.name, chosen.table, built.name)
            corpus_store.put_corpus(connection, built.about(), built.tables() | tasks)
            input_files.record(
                connection, [*_files_in(_paths(paths)), *_files([operations if new else None, assignment])]
            )
        return built

    def remake(
        self, paths: PathLike | Sequence[PathLike], folder: PathLike | None = None, progress: Progress = no_progress
    ) -> Build:
        """Makes the shipped O*NET tables again, by default in place. It needs the `hierarchy` extra."""
        self._database().check_writable()
        reader = SheetReader()
        operations, _ = self._operations(None, reader)
        built = build(_paths(paths), operations, None, SHIPPED_CORPUS, Clustering(), progress, reader)
        write_shipped(built, Path(folder or DATA_DIR / "coverage"))
        return built

    def refresh(self) -> None:
        """Loads this release's shipped tables. Your corpora and edits stay."""
        with self._database().write() as connection:
            load_coverage(connection)

    def remove_corpus(self, name: str) -> None:
        with self._database().write() as connection:
            own = [row["corpus"] for row in corpora(connection) if not row["shipped"]]
            if name not in own:
                raise UsageError(f"You have no corpus {name!r}. Yours are: {', '.join(own) or 'none'}.")
            corpus_store.delete_corpus(connection, name)
            corpus_store.delete_unused_operations(connection)

    def import_inventory(
        self,
        table: Table,
        *,
        inventory: str | None = None,
        operations: str | None = None,
        replace: bool = False,
        encoding: str | None = None,
        on_note: OnNote = None,
    ) -> InventoryImport:
        """Adds or updates units, and with `replace` drops the rest from this set of operations."""
        self._database().check_writable()
        name, sheet = _editable(inventory), _sheet(table, INVENTORY, SheetReader(encoding, on_note))
        with self._database().write() as connection:
            chosen = operation_set(connection, operations or "")
            before = stored_units(connection, name, chosen.name)
            units = merged_units(
                sheet, before, chosen, replace, shipped_units_without_operations(connection, chosen.name)
            )
            edits.put_inventory(connection, name, chosen.name, units)
            input_files.record(connection, _files([table]))
            return describe_import(before, units, stored_units(connection, name, chosen.name))

    def lost_by_reset(self, inventory: str | None = None) -> str:
        """What `reset_inventory` would delete, in words. Empty for `working`, which only loses its edits."""
        with self._database().read() as connection:
            name = _resettable(connection, inventory)
            units = stored_units(connection, name, operation_set(connection).name)
        size = f"{counted(len(units), 'scored unit')} of {counted(len(benchmarks(units)), 'benchmark')}"
        return "" if name == WORKING else f"the inventory {name}, with its {size}"

    def reset_inventory(self, inventory: str | None = None) -> None:
        """Undoes every edit. An inventory of your own is deleted."""
        with self._database().write() as connection:
            edits.reset_inventory(connection, _resettable(connection, inventory))

    def import_behaviour(
        self, table: Table, *, replace: bool = False, encoding: str | None = None, on_note: OnNote = None
    ) -> int:
        """Sets cells of the matrix, and with `replace` drops the rest. Returns how many it then has."""
        self._database().check_writable()
        sheet = _sheet(table, BEHAVIOUR, SheetReader(encoding, on_note))
        with self._database().write() as connection:
            scores = merged_scores(sheet, stored_scores(connection), shipped_scores(connection), replace)
            edits.put_behaviour(connection, scores)
            input_files.record(connection, _files([table]))
        return len(scores)

    def reset_behaviour(self) -> None:
        with self._database().write() as connection:
            edits.reset_behaviour(connection)

    def _query(self, query: Callable[[Scope], T], options: dict[str, Any]) -> T:
        with self._database().read() as connection:
            return query(Scope(connection, Request.of(**options)))

    def _result(self, report: str, **options: Any) -> Result:
        with self._database().read() as connection:
            return report_named(report).run(Scope(connection, report_named(report).request(options)))

    def tree(self, **options: Any) -> str:
        return hierarchy_text.tree(self._result("hierarchy", **options))

    def examples(self, format: str = "markdown", **options: Any) -> str:
        """The table of representative tasks, with colour swatches, as `markdown` or `latex`."""
        return hierarchy_text.examples_table(self._result("examples", **options), format)

    def operation_sets(self) -> list[str]:
        with self._database().read() as connection:
            return operation_sets(connection)

    def inventories(self) -> dict[str, bool]:
        """Each inventory's name, and whether it can be edited."""
        with self._database().read() as connection:
            return {name: name not in FIXED for name in inventories(connection)}

    def corpora(self, operations: str) -> list[str]:
        """The corpora that are sorted into this set of operations, the default first."""
        with self._database().read() as connection:
            return [row["corpus"] for row in corpora(connection) if row["operation_set"] == operations]

    def corpora_with_hierarchy(self) -> list[str]:
        return self._query(with_hierarchy, {})

    def corpus(self, **options: Any) -> Row:
        """The selected corpus's row of the view `corpora`."""
        return self._query(chosen_corpus, options)

    def operations(self, **options: Any) -> OperationSet:
        return self._query(chosen_operations, options)

    def zones_and_families(self, **options: Any) -> tuple[list[str], list[str]]:
        """The values of `job_zone` and of `family` that the selected corpus has."""
        return self._query(zones_and_families, options)

    def benchmarks(self, **options: Any) -> tuple[list[str], list[str]]:
        """The benchmarks of the selected inventory, and those that `add` can take from other inventories."""
        return benchmarks(self._query(inventory_units, options)), benchmarks(self._query(addable_units, options))

    def families(self, **options: Any) -> list[str]:
        """The occupation families of the selected work."""
        return sorted(self._query(selected_work, options).totals.family.dropna().unique())

    def headline(self, **options: Any) -> str:
        """How much of the selected work no benchmark tests, in one sentence."""
        totals = by_tier(self._result("coverage", **options).data)
        missing, operations = totals.loc["missing"], counted(int(totals.operations.sum()), "operation")
        if not missing.operations:
            return "Some benchmark here aims at every operation of this work."
        share = f"{missing.share:.1%} of the {share_denominator(self._query(selected_work, options))}"
        return f"Untested by these benchmarks: {missing.operations:.0f} of {operations}, with {share}."
