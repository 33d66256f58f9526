"""`Atlas.library`: what a database holds, and under which names."""

import os

import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.importers import IMPORTERS
from atlas_core.ingest.pipeline import Paths, read_files
from atlas_core.ingest.preview import Preview, preview_of
from atlas_core.ingest.progress import Progress, no_progress
from atlas_core.ingest.workspace import PathLike, Workspace
from atlas_core.scoring.symbols import save_symbols
from atlas_core.store import library_collections, library_names
from atlas_core.store.library_collections import Removal
from atlas_core.store.library_names import FIELDS
from atlas_core.text import one_line


def _name(typed: str) -> str:
    if not (name := one_line(typed).strip()):
        raise UsageError("A name cannot be empty. Give one.")
    return name


class Library:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def _table(self, sql: str) -> pd.DataFrame:
        with self._workspace.ready().read() as connection:
            return connection.execute(sql).df()

    def preview(
        self,
        paths: PathLike | Paths,
        *,
        relative_to: PathLike | None = None,
        progress: Progress = no_progress,
        **names: str | None,
    ) -> Preview:
        """What importing would read, with nothing stored. `names` are `model`, `agent`, `benchmark` and `suite`."""
        self._workspace.database.check_writable()
        if unknown := set(names) - {field for pair in FIELDS.values() for field in pair}:
            raise UsageError(f"There is no option {unknown.pop()!r}. Choose from: model, agent, benchmark, suite.")
        aliases = library_names.Aliases({})
        if self._workspace.database.exists():
            with self._workspace.ready().read() as connection:
                aliases = library_names.stored_aliases(connection)
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        overrides = {field: name for field, name in names.items() if name}
        folder = os.path.join(relative_to, "") if relative_to else ""
        return preview_of(read_files(listed, IMPORTERS, overrides, progress), aliases.run, folder)

    def collections(self) -> pd.DataFrame:
        return self._table(
            """WITH human AS (SELECT run_key, count(*) AS labels FROM stored_labels
                              WHERE labeller IN (SELECT name FROM labellers WHERE kind = 'person') GROUP BY 1),
                    members AS (SELECT run_key, has_transcript, unnest(collections) AS name FROM stored_runs)
               SELECT name AS collection, origin, bundled, count(run_key) AS runs,
                      count(*) FILTER (has_transcript) AS transcripts, coalesce(sum(labels), 0)::BIGINT AS human_labels
               FROM collections LEFT JOIN members USING (name) LEFT JOIN human USING (run_key)
               GROUP BY ALL ORDER BY bundled, name"""
        )

    def rename_collection(self, old: str, new: str) -> None:
        with self._workspace.ready().write() as connection:
            library_collections.rename_collection(connection, old, _name(new))

    def removal(self, collection: str) -> Removal:
        """What `remove_collection` would take."""
        with self._workspace.ready().read() as connection:
            return library_collections.removal(connection, collection)

    def remove_collection(self, collection: str) -> Removal:
        """Removes it for good, with the runs that no other collection holds and all that was said of them."""
        with self._workspace.ready().write() as connection:
            save_symbols(connection)
            return library_collections.remove_collection(connection, collection)

    def systems(self) -> pd.DataFrame:
        return self._table(
            """SELECT model, agent, count(*) AS runs,
                      string_agg(DISTINCT benchmark, ', ' ORDER BY benchmark) AS benchmarks
               FROM stored_runs GROUP BY model, agent ORDER BY lower(model), model, agent"""
        )

    def suites(self) -> pd.DataFrame:
        return self._table("SELECT benchmark, suite, count(*) AS runs FROM stored_runs GROUP BY ALL ORDER BY ALL")

    def aliases(self) -> pd.DataFrame:
        """The corrections that later imports follow."""
        return self._table(
            """SELECT kind, old[1] AS old_name, old[2] AS old_part, new[1] AS new_name, new[2] AS new_part
               FROM name_aliases ORDER BY ALL"""
        )

    def _rename(self, kind: str, name: str, part: str | None, new_name: str | None, new_part: str | None) -> int:
        first, second = FIELDS[kind]
        if new_name is None and new_part is None:
            raise UsageError(f"Give a new {first} name, a new {second} name, or both.")
        with self._workspace.ready().write() as connection:
            save_symbols(connection)
            stored = library_names.pairs_in_use(connection, kind)
            chosen = [pair for pair in stored if pair[0] == name and part in (None, pair[1])]
            if not chosen:
                wanted = f"{first} {name!r}" + (f" and {second} {part!r}" if part else "")
                raise UsageError(f"No run has the {wanted}. `atlas names` lists what is stored.")
            if new_part is not None and len(chosen) > 1:
                parts = ", ".join(pair[1] for pair in chosen)
                raise UsageError(f"{name!r} has more than one {second} ({parts}). Say which with --{second}.")
            new = [None if typed is None else _name(typed) for typed in (new_name, new_part)]
            return sum(
                library_names.rename(connection, kind, old, (new[0] or old[0], new[1] or old[1])) for old in chosen
            )

    def rename_system(
        self, model: str, new_model: str | None = None, *, agent: str | None = None, new_agent: str | None = None
    ) -> int:
        """Under every agent, unless one is named. Taking another system's names merges the two. Counts the runs."""
        return self._rename("system", model, agent, new_model, new_agent)

    def rename_benchmark(
        self,
        benchmark: str,
        new_benchmark: str | None = None,
        *,
        suite: str | None = None,
        new_suite: str | None = None,
    ) -> int:
        """Flawed tasks stay flawed. `Atlas.label` then applies any procedure that the new names choose."""
        return self._rename("suite", benchmark, suite, new_benchmark, new_suite)

    def forget_alias(self, name: str, part: str | None = None) -> None:
        """Later files with this old model (and agent), or benchmark (and suite), keep it. Stored runs do not change."""
        with self._workspace.ready().write() as connection:
            known = library_names.stored_aliases(connection).pairs
            if not (found := [(kind, old) for kind, old in known if old[0] == name and part in (None, old[1])]):
                raise UsageError(f"{name!r} is no old name. `atlas names` lists them.")
            for kind, old in found:
                library_names.forget_alias(connection, kind, old)
