"""Tables that are planned but not yet stored. Storing costs about the same for one small table as for fifty."""

from collections import defaultdict
from collections.abc import Callable, Collection

from duckdb import DuckDBPyConnection as Connection

from atlas_core.ingest.tables.changes import TableChanges
from atlas_core.ingest.tables.matching import RowKey, task_key
from atlas_core.records import RunName
from atlas_core.store import table_runs
from atlas_core.store.identity import provenance
from atlas_core.store.imported_samples import record_unrecorded
from atlas_core.store.library_names import stored_aliases
from atlas_core.store.rows import Row
from atlas_core.store.writer import RunBatch, WriteResult, write_batches
from atlas_core.text import folded

_NAMES: tuple[RunName, ...] = ("benchmark", "suite", "condition", "model", "agent", "variant", "trial")


def _names(named: object) -> set[tuple[str, str]]:
    return {(name, folded(str(value))) for name in _NAMES if (value := getattr(named, name)) is not None}


class Unstored:
    """A table that only adds runs waits here until a later one could refer to them.

    So each table is planned as it would be if all those before it were stored.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.aliases = stored_aliases(connection)
        self._waiting: list[tuple[TableChanges, Callable[[WriteResult], None]]] = []
        self._runs: dict[str, list[tuple[set[tuple[str, str]], Row]]] = defaultdict(list)  # by task

    def add(self, changes: TableChanges, on_stored: Callable[[WriteResult], None]) -> None:
        """The result that `on_stored` is given counts only the new runs."""
        self._waiting.append((changes, on_stored))
        if not changes.only_adds:
            self.store()
            return
        for run in changes.new:
            row = {"placeholder": True, "outcome": run.outcome, "source": run.source}
            self._runs[task_key(run.task_id)].append((_names(run), row | {"file_digest": provenance(run).file_digest}))

    def store_if_fitting(self, keys: Collection[RowKey], counts: Callable[[Row], bool] = lambda run: True) -> bool:
        """Stores all, and returns True, if a waiting run that `counts` has all the names of one of these rows."""
        for key in keys if self._runs else ():
            wanted = _names(key)
            if any(wanted <= names and counts(run) for names, run in self._runs.get(task_key(key.task_id), ())):
                self.store()
                return True
        return False

    def store(self) -> None:
        waiting, self._waiting = self._waiting, []
        self._runs.clear()
        batches = [RunBatch(each.new, each.taxonomies, each.labellers) for each, _ in waiting if not each.is_empty]
        results = iter(write_batches(self._connection, batches, {}) if batches else ())
        for changes, on_stored in waiting:
            result = WriteResult() if changes.is_empty else next(results)
            if not (result.refusal or changes.is_empty or changes.only_adds):
                table_runs.replace_runs(self._connection, changes.changed)
                table_runs.save_outcomes(self._connection, changes.outcomes)
                record_unrecorded(self._connection, sizes=changes.frame_sizes)
            on_stored(result)
