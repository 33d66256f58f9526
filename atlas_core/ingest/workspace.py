"""A database that is created, with its reference tables and bundled runs, or upgraded on first use."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection as Connection

from atlas_core.errors import ConfirmationNeeded, UsageError
from atlas_core.files.output import Output
from atlas_core.paths import default_database
from atlas_core.procedure import Procedure
from atlas_core.records import Run
from atlas_core.request import Request
from atlas_core.store import bundled_tables, catalogue, input_files
from atlas_core.store.database import Database
from atlas_core.store.imported_samples import any_unrecorded, record_unrecorded
from atlas_core.store.reference import add_taxonomies, load_reference_tables
from atlas_core.store.run_rows import load_runs
from atlas_core.store.search.labelling import apply_kept_searches
from atlas_core.text import counted

if TYPE_CHECKING:
    from atlas_core.scoring.scope import Scope
    from atlas_core.store.writer import RunBatch, WriteResult

PathLike = str | os.PathLike[str]
RUNS_PER_TRANSACTION = 500
_SIDE_FILES = r"\.(lock|gate|new|copy|(new\.|copy\.)?wal(\.\w+)?|format-\d+\.bak)"


def in_batches(keys: list[int]) -> list[list[int]]:
    """Each batch of runs fits one transaction."""
    return [keys[n : n + RUNS_PER_TRANSACTION] for n in range(0, len(keys), RUNS_PER_TRANSACTION)]


def _fill(connection: Connection, bundled: bool) -> None:
    load_reference_tables(connection)
    if bundled:
        bundled_tables.load_tables(connection)
    else:
        add_built_in_names(connection)


def add_built_in_names(connection: Connection) -> None:
    """The taxonomies and labellers that every database has before its first run."""
    from atlas_core.labellers import LABELLERS

    add_taxonomies(connection)
    catalogue.put_labellers(connection, LABELLERS)


def _after_upgrade(connection: Connection) -> None:
    """Adds new taxonomies and bundled labels, and records the imported files and the samples that had no frame."""
    from atlas_core.ingest.bundled import update_bundled
    from atlas_core.ingest.relabelling import add_diagnoses

    add_taxonomies(connection)
    input_files.record_earlier(connection)
    record_unrecorded(connection, of_stored_runs=False)
    update_bundled(connection)
    add_diagnoses(connection)


class Workspace:
    def __init__(
        self, path: PathLike | None = None, read_only: bool | None = None, plugins: Sequence[PathLike] = ()
    ) -> None:
        if read_only is None:
            read_only = os.environ.get("ATLAS_READ_ONLY", "").lower() not in ("", "0", "false", "no")
        self.database = Database(path or default_database(), read_only)
        self.plugin_files = plugins
        self._prepared = False

    def ready(self, bundled: bool = True) -> Database:
        """The database, created or upgraded if needed. A new one gets the bundled runs if `bundled` is true."""
        if not (self._prepared and self.database.exists()):
            self.database.prepare(partial(_fill, bundled=bundled), _after_upgrade)
            self._prepared = True
        return self.database

    @contextmanager
    def scope(self, request: Request | None = None) -> Iterator["Scope"]:
        """A read of the selected runs. Writers wait until it ends, so keep it short and open nothing inside it."""
        from atlas_core.scoring.scope import Scope

        with self.ready().read() as connection:
            yield Scope(connection, request or Request(), query_cache=self.database.query_cache())

    def own_procedures(self) -> list[Procedure]:
        if not self.database.exists():
            return []
        with self.ready().read() as connection:
            return catalogue.stored_procedures(connection)

    def store(
        self, batches: Sequence["RunBatch"], overrides: Mapping[str, str], bundled: bool = False
    ) -> list["WriteResult"]:
        from atlas_core.store.writer import write_batches

        with self.ready(bundled).write() as connection:
            return write_batches(connection, batches, overrides, bundled)

    def record_samples(self) -> None:
        """Records what newly imported random checks were drawn from. Call it once all their runs are stored."""
        if not self.database.exists():
            return
        with self.ready().read() as connection:
            if not any_unrecorded(connection):
                return
        with self.ready().write() as connection:
            record_unrecorded(connection)

    def apply_kept_searches(self, progress: Callable[[float, str], None]) -> int:
        """Labels the runs that kept searches have not seen yet, and returns how many. It creates no database."""
        return apply_kept_searches(self.ready(), progress) if self.database.exists() else 0

    def key_batches(self, options: Mapping[str, Any]) -> list[list[int]]:
        """The selected runs' keys, flawed tasks included, in batches that fit one transaction."""
        from atlas_core.scoring import browse

        with self.scope(Request.of(**{**options, "include_flawed": True})) as scope:
            return in_batches(browse.run_keys(scope))

    def load(self, keys: Sequence[int]) -> dict[int, Run]:
        with self.ready().read() as connection:
            return self._load(connection, keys)

    def _load(self, connection: Connection, keys: Sequence[int]) -> dict[int, Run]:
        from atlas_core.importers.masking import without_paths

        runs = load_runs(connection, keys)
        return {key: without_paths(run) for key, run in runs.items()} if self.database.read_only else runs

    def runs(self, options: Mapping[str, Any]) -> Iterator[Run]:
        for keys in self.key_batches(options):
            yield from self.load(keys).values()

    def run(self, run_id: str) -> Run:
        with self.ready().read() as connection:
            key = catalogue.run_key(connection, run_id)
            return self._load(connection, [key])[key]

    def exported_runs(self, options: Mapping[str, Any], keep_secrets: bool = False) -> Iterator[Run]:
        """Without this machine's paths. `keep_secrets` puts back what an upgrade of the database masked."""
        from atlas_core.importers.masking import unmasked, without_paths
        from atlas_core.store.original_secrets import original_secrets

        if keep_secrets and self.database.read_only:
            raise UsageError("This database is open read-only, so its secrets stay masked. Leave out --keep-secrets.")

        def batch(keys: Sequence[int]) -> list[Run]:
            with self.ready().read() as connection:
                runs, secrets = load_runs(connection, keys), original_secrets(connection, keys) if keep_secrets else {}
            return [without_paths(unmasked(run, secrets[key]) if key in secrets else run) for key, run in runs.items()]

        return (run for keys in self.key_batches(options) for run in batch(keys))

    def check_selection(self, request: Request) -> None:
        """Raises UsageError if the request's filters select no run."""
        from atlas_core.scoring.selection import check_selection

        with self.scope(request) as scope:
            check_selection(scope)

    def kinds_in(self, collections: Iterable[str]) -> set[str]:
        with self.ready().read() as connection:
            return catalogue.kinds_in(connection, collections)

    def record_inputs(self, paths: Sequence[PathLike]) -> None:
        """Notes that these files were imported. Inside a transaction, call `input_files.record`."""
        if paths and self.database.exists():
            with self.ready().write() as connection:
                input_files.record(connection, paths)

    @contextmanager
    def output(self, yes: bool = False) -> Iterator[Output]:
        """The one way to write a user's files. It never replaces a database, and an imported file only with `yes`."""
        with Output(self._check_not_database) as output:
            yield output
            imported: set[Path] = set()
            if output.changes and self.database.exists():
                with self.ready().read() as connection:
                    imported = input_files.imported(connection, [change.target for change in output.changes])
            replaced = [each for each in output.changes if each.target in imported and not each.is_identical]
            lost = [each.name for each in replaced if each.target.exists()]
            if lost and not yes:
                more = f" So were {counted(len(lost) - 1, 'more file')} to be replaced." if lost[1:] else ""
                raise ConfirmationNeeded(f"{lost[0]} was imported, and writing there replaces it for good.{more}")
        if replaced and not self.database.read_only:
            with self.ready().write() as connection:
                input_files.record_replaced(connection, [each.target for each in replaced])

    def _check_not_database(self, name: Path, target: Path) -> None:
        if target == self.database.path:
            raise UsageError(f"{name} is the database itself. Name another file.")
        if re.fullmatch(re.escape(str(self.database.path)) + _SIDE_FILES, str(target), re.IGNORECASE):
            raise UsageError(f"{name} belongs to the database. Name another file.")
        if target.is_file():
            with suppress(PermissionError), target.open("rb") as old:
                if old.read(12)[8:] == b"DUCK":
                    raise UsageError(f"{name} is a database. Name another file.")
