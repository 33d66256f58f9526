"""`Atlas.library`: what a database holds, and under which names."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

from atlas_core.errors import ConfirmationNeeded, UsageError
from atlas_core.ingest.finding import File, Paths
from atlas_core.ingest.options import LOG_KEYWORDS, ImportOptions
from atlas_core.ingest.parsing import is_table_file
from atlas_core.ingest.preview import Preview, preview_paths
from atlas_core.ingest.progress import Progress, no_progress
from atlas_core.ingest.relabelling import follow_passing_patches, follow_procedures
from atlas_core.ingest.summary import ImportSummary
from atlas_core.ingest.uploads import Upload, uploaded
from atlas_core.ingest.workspace import PathLike, Workspace
from atlas_core.paths import path_list
from atlas_core.procedure import Procedure
from atlas_core.scoring.symbols import save_symbols
from atlas_core.store import catalogue, library_collections, library_listings, library_names
from atlas_core.store.figure_names import figures_following
from atlas_core.store.library_collections import Removal
from atlas_core.store.library_names import FIELDS
from atlas_core.text import counted, one_line

__all__ = ["ImportSummary", "Library", "Preview"]


def _name(typed: str) -> str:
    if not (name := one_line(typed).strip()):
        raise UsageError("A name cannot be empty. Give one.")
    return name


class Library:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def _table(self, query: Callable[[Connection], pd.DataFrame]) -> pd.DataFrame:
        with self._workspace.ready().read() as connection:
            return query(connection)

    def preview(
        self,
        paths: PathLike | Paths,
        *,
        relative_to: PathLike | None = None,
        progress: Progress = no_progress,
        **options: Any,
    ) -> Preview:
        """What `Atlas.import_runs` would read with these options, apart from those for tables. Nothing is stored."""
        self._workspace.database.check_writable()  # a read-only Atlas reads no file
        checked = ImportOptions.of(self._workspace, options, LOG_KEYWORDS)
        return preview_paths(path_list(paths), checked, progress, relative_to)

    def preview_uploads(self, files: Sequence[Upload], **options: Any) -> Preview:
        """Like `preview`, for files in memory."""
        self._workspace.database.check_writable()
        with uploaded(files) as (folder, target):
            return self.preview(target, relative_to=folder, **options)

    def table_uploads(self, files: Sequence[Upload], encoding: str | None = None) -> list[bool]:
        """For each file, whether an import takes it for a table of results or labels."""
        options = ImportOptions.of(self._workspace, {"encoding": encoding})
        return [is_table_file(File(name, PurePath(name), content), options) for name, content in files]

    def filters_for(self, summary: ImportSummary) -> dict[str, list[str]]:
        """The collections, benchmarks and suites of the runs that an upload brought, as they were stored."""
        with self._workspace.ready().read() as connection:
            suites = catalogue.suites_of(connection, summary.run_keys)
        names = {name: sorted({pair[n] for pair in suites}) for n, name in enumerate(("benchmark", "suite"))}
        return {"collection": sorted(summary.collections), **names}

    def formats(self) -> list[str]:
        """The names of the log formats, the plugins' included."""
        return [importer.name for importer in ImportOptions.of(self._workspace, {}).importers]

    def procedures(self) -> list[Procedure]:
        """The user's own, the latest first."""
        return self._workspace.own_procedures()

    def collections(self) -> pd.DataFrame:
        return self._table(library_listings.collections)

    def rename_collection(self, old: str, new: str) -> None:
        with self._workspace.ready().write() as connection, figures_following(connection, {old: _name(new)}):
            library_collections.rename_collection(connection, old, _name(new))

    def removal(self, collection: str) -> Removal:
        """What `remove_collection` would take."""
        with self._workspace.ready().read() as connection:
            removal = library_collections.removal(connection, collection)
        return replace(removal, backups=self._workspace.database.backups())

    def remove_collection(self, collection: str) -> Removal:
        """Removes it for good, with the runs that no other collection holds and their labels and reviews."""
        with self._workspace.ready().rewrite() as connection:
            save_symbols(connection)
            removed = library_collections.remove_collection(connection, collection)
        follow_passing_patches(self._workspace)
        return replace(removed, backups=self._workspace.database.backups())

    def systems(self) -> pd.DataFrame:
        return self._table(library_listings.systems)

    def suites(self) -> pd.DataFrame:
        return self._table(library_listings.suites)

    def aliases(self) -> pd.DataFrame:
        """The corrections that later imports follow."""
        return self._table(library_listings.aliases)

    def _rename(
        self, kind: str, name: str, part: str | None, new_name: str | None, new_part: str | None, yes: bool
    ) -> int:
        first, second = FIELDS[kind]
        if new_name is None and new_part is None:
            raise UsageError(f"Give a new {first} name, a new {second} name, or both.")
        with self._workspace.ready().write() as connection:
            save_symbols(connection)
            stored = library_names.runs_by_pair(connection, kind)
            chosen = [pair for pair in stored if pair[0] == name and part in (None, pair[1])]
            if not chosen:
                wanted = f"{first} {name!r}" + (f" and {second} {part!r}" if part else "")
                raise UsageError(f"No run has the {wanted}. `atlas names` lists what is stored.")
            if new_part is not None and len(chosen) > 1:
                parts = ", ".join(pair[1] for pair in chosen)
                raise UsageError(f"{name!r} has more than one {second} ({parts}). Say which with --{second}.")
            new = [None if typed is None else _name(typed) for typed in (new_name, new_part)]
            renames = {old: (new[0] or old[0], new[1] or old[1]) for old in chosen}
            merges = [
                f"{counted(stored[old], 'run')} of {' · '.join(old)} would join the {stored[to]:,} of {' · '.join(to)}."
                for old, to in renames.items()
                if to != old and to in stored
            ]
            if merges and not yes:
                raise ConfirmationNeeded(
                    f"{' '.join(merges)} They become trials of the same tasks, and cannot be separated afterwards."
                )
            with figures_following(connection):
                renamed = sum(library_names.rename(connection, kind, old, to) for old, to in renames.items())
        follow_passing_patches(self._workspace)
        return renamed

    def rename_system(
        self,
        model: str,
        new_model: str | None = None,
        *,
        agent: str | None = None,
        new_agent: str | None = None,
        yes: bool = False,
    ) -> int:
        """Under every agent, unless one is named. Merging with another system needs `yes`. Counts the runs."""
        return self._rename("system", model, agent, new_model, new_agent, yes)

    def rename_benchmark(
        self,
        benchmark: str,
        new_benchmark: str | None = None,
        *,
        suite: str | None = None,
        new_suite: str | None = None,
        yes: bool = False,
    ) -> int:
        """Flawed tasks stay flawed, and the runs are labelled under the procedure that the new names choose."""
        renamed = self._rename("suite", benchmark, suite, new_benchmark, new_suite, yes)
        follow_procedures(self._workspace)
        return renamed

    def forget_alias(self, name: str, part: str | None = None) -> None:
        """Later files with this old model (and agent), or benchmark (and suite), keep it. Stored runs do not change."""
        with self._workspace.ready().write() as connection:
            known = library_names.stored_aliases(connection).pairs
            if not (found := [(kind, old) for kind, old in known if old[0] == name and part in (None, old[1])]):
                raise UsageError(f"{name!r} is not an old name. `atlas names` lists them.")
            for kind, old in found:
                library_names.forget_alias(connection, kind, old)
