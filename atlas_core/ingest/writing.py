"""Stores the runs of many files in few transactions, and records in the summary what became of each file."""

from atlas_core.errors import InputError
from atlas_core.importers import atlas_jsonl
from atlas_core.importers.base import Reading
from atlas_core.ingest.extras import collect
from atlas_core.ingest.finding import File, Input
from atlas_core.ingest.options import ImportOptions
from atlas_core.ingest.parallel import FileResult
from atlas_core.ingest.summary import ONLY_A_PART, ImportSummary
from atlas_core.ingest.unchanged import ImportCache
from atlas_core.ingest.workspace import Workspace
from atlas_core.records import Run
from atlas_core.store import input_files
from atlas_core.store.extras.merging import StoredExport
from atlas_core.store.writer import RunBatch, WriteResult, write_batches

# A transaction costs about 0.2 s whatever it holds, and readers wait for at most one.
TRANSACTION_RUNS = 2000
_DOWNLOAD_TRANSACTION_RUNS = 500  # an interrupted fetch has to download its last transaction again
_TRANSACTION_BYTES = 16 * 2**20  # decoded, as rows and in DuckDB, the runs take several times this much memory


class RunWriter:
    """Collects files' results until they fill a transaction. Each file is stored whole or not at all."""

    def __init__(
        self, workspace: Workspace, options: ImportOptions, summary: ImportSummary, cache: ImportCache | None
    ) -> None:
        self._workspace, self._options, self._summary, self._cache = workspace, options, summary, cache
        self._pending: list[FileResult] = []
        self._runs = self._bytes = 0
        self._last_stored: tuple[Input | None, str] | None = None
        self.exports: dict[str, StoredExport] = {}  # by the file's name

    def add(self, result: FileResult) -> None:
        self._pending.append(result)
        if isinstance(result.content, Reading):
            self._workspace.ready(self._options.bundled)  # a new database is built while the workers are still busy
            self._runs += len(result.content.runs)
            self._bytes += result.size
            limit = _DOWNLOAD_TRANSACTION_RUNS if self._options.bundled else TRANSACTION_RUNS
            if self._runs >= limit or self._bytes >= _TRANSACTION_BYTES:
                self._commit(unfinished=result.file.input)

    def finish(self) -> None:
        self._commit(unfinished=None)

    def _commit(self, unfinished: Input | None) -> None:
        """`unfinished` is an input from which more files may come."""
        pending, self._pending, self._runs, self._bytes = self._pending, [], 0, 0
        batches = [self._batch(each.content, each.file) for each in pending if isinstance(each.content, Reading)]
        if not (self._workspace.database.exists() and (pending or (self._cache and self._cache.has_unsaved))):
            for result in pending:  # none holds runs, so no database is created
                self._record(result, None)
            return
        with self._workspace.ready(self._options.bundled).write() as connection:
            written = iter(write_batches(connection, batches, self._options.names, self._options.bundled))
            for result in pending:
                self._record(result, next(written) if isinstance(result.content, Reading) else None)
            logs = (each for each in pending if isinstance(each.content, Reading | InputError))  # refused ones too
            input_files.record(connection, (path for each in logs for path in each.paths))
            if self._cache:
                self._cache.save(connection, unfinished)

    def _batch(self, reading: Reading, file: File) -> RunBatch:
        ours = {labeller.name: labeller for labeller in self._options.labellers}
        others = [labeller for labeller in reading.labellers if labeller.name not in ours]
        label = None if reading.format == atlas_jsonl.IMPORTER.name else self._options.label  # an export may be old
        layout = self._options.layout
        here = layout.names(file.location) if reading.from_path else {}
        task = file.job and file.job.task

        def is_elsewhere(stored: Run) -> bool:
            if task and stored.job and task not in stored.source and stored.task_id in stored.source:
                return stored.task_id != task  # two tasks' logs can read alike, as when both crash at once
            there = layout.names(stored.source) if here else {}
            return any(there.get(name, here[name]) != here[name] for name in reading.from_path)

        corrects = [name for name in reading.from_path if layout.pattern or name != "model"]  # not by a guess
        labellers = [*ours.values(), *others]
        return RunBatch(reading.runs, reading.taxonomies, labellers, label, corrects, is_elsewhere, reading.former)

    def _record(self, result: FileResult, written: WriteResult | None) -> None:
        file, content, of_file = result.file, result.content, ImportSummary()
        if content is None:
            of_file.skipped.append(file.name)
        elif isinstance(content, InputError):
            of_file.refused.append(_refusal(file, str(content)))
        elif isinstance(content, Reading) and written:
            if file.input:
                notes = [*(note.text for note in content.notes), *written.notes]
                of_file.notes = {(file.input.name, note): None for note in notes}
            if written.refusal:
                of_file.refused.append(_refusal(file, written.refusal))
            else:
                of_file.changes, of_file.collections = written.changes, written.collections
                of_file.secrets, of_file.masked_stored = content.secrets, written.masked_stored
                of_file.run_keys = set(written.keys)
                of_file.files = int((file.input, file.log_name) != self._last_stored)
                self._last_stored = file.input, file.log_name
                if content.extras:
                    collect(self.exports.setdefault(file.name, StoredExport()), content, written.keys)
        self._summary.add(of_file)
        if self._cache:
            self._cache.add(result, of_file, written.keys if written else [])


def _refusal(file: File, cause: str) -> tuple[str, str]:
    return file.name, f"{cause} ({ONLY_A_PART})" if file.part else cause
