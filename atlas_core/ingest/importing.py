"""An import: passes over unchanged files, has the others read and labelled, and stores them in order."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from atlas_core.errors import InputError
from atlas_core.files.archives import storable
from atlas_core.files.finding import File, Input, files_in, find_inputs
from atlas_core.files.folders import OutOfReach, stamp
from atlas_core.importers import importers_for
from atlas_core.importers.base import Reading
from atlas_core.importers.reading import is_separable
from atlas_core.importers.table_file import TableFile
from atlas_core.ingest.jobs import Plan, Prepared, prepare, prepare_all, unexpected, unpacked
from atlas_core.ingest.pipeline import Paths, parcel_of
from atlas_core.ingest.progress import Progress
from atlas_core.ingest.summary import ONLY_A_PART, ImportSummary
from atlas_core.ingest.workers import Workers, code_digest
from atlas_core.ingest.workspace import Workspace
from atlas_core.records import BUILT_IN_LABELLERS, Run, digest
from atlas_core.store import import_cache
from atlas_core.store.identity import Change, provenance
from atlas_core.store.library_names import stored_aliases
from atlas_core.store.writer import RunBatch, write_batches

_JOB_BYTES = 2**20
_JOB_FILES = 200
# A transaction costs about 0.2 s whatever it holds, and readers wait for at most one.
_TRANSACTION_RUNS = 2000
_TRANSACTION_BYTES = 32 * 2**20


@dataclass(eq=False)
class _Source:
    """One input on its way in."""

    input: Input
    shown: str
    entry: import_cache.Entry
    keys: list[int] = field(default_factory=list)
    repeatable: bool = True  # whether importing it again, unchanged, could do nothing

    @property
    def path(self) -> str:
        return storable(os.path.abspath(self.input.path))


_Piece = tuple[_Source, File | None]  # None: the input has no more files


def _may_still_change(source: Input) -> bool:
    """Where a disk keeps whole seconds, a file could change again without its stamp changing."""
    return not source.stamp or (source.stamp[1] % 10**9 == 0 and time.time_ns() - source.stamp[1] < 3 * 10**9)


def _jobs(sources: Sequence[_Source], plan: Plan) -> Iterator[tuple[list[_Piece], Callable[[], list[Prepared] | None]]]:
    separable = partial(is_separable, importers=importers_for(plan.format))
    pieces: list[_Piece] = []
    size = 0

    def job() -> tuple[list[_Piece], Callable[[], list[Prepared] | None]]:
        return pieces, partial(prepare_all, [file for _, file in pieces if file], plan)

    for source in sources:
        for file in files_in(source.input, separable, source.shown):
            if size >= _JOB_BYTES or (len(pieces) >= 2 * _JOB_FILES and size):
                yield job()
                pieces, size = [], 0
            pieces.append((source, file))
            size += len(file.content or b"")
        pieces.append((source, None))
    if pieces:
        yield job()


class _Import:
    def __init__(self, workspace: Workspace, plan: Plan) -> None:
        self.workspace, self.plan, self.summary = workspace, plan, ImportSummary()
        self.waiting: list[tuple[_Source, File, RunBatch]] = []
        self.finished: list[_Source] = []
        self.waiting_runs = self.waiting_bytes = 0
        self.last_stored: tuple[_Source, str] | None = None
        self.earlier_records: Counter[str] = Counter()  # of the file whose parts are coming in

    def pass_over_unchanged(self, sources: Sequence[_Source]) -> list[_Source]:
        if not self.workspace.database.exists():
            return list(sources)
        with self.workspace.ready().read() as connection:
            known = import_cache.entries(connection, [source.path for source in sources])
        changed = []
        for source in sources:
            entry = known.get(source.path)
            if not entry or entry.plan != source.entry.plan or any(stamp(p) != s for p, s in entry.stamps.items()):
                changed.append(source)
                continue
            self.summary.changes += Counter[Change]({"unchanged": entry.runs})
            self.summary.files += entry.files
            self.summary.skipped += entry.skipped
            self.summary.notes |= {(source.shown, note): None for note in entry.notes}
            self.summary.collections |= set(entry.collections)
        return changed

    def here(self, file: File) -> Prepared:
        try:
            return prepare(file, self.plan, self.earlier_records if file.part else None)
        except OutOfReach:
            return Prepared(InputError("it was moved or deleted while it was being read. Import it again"))

    def _runs(self, file: File, prepared: Prepared) -> list[Run]:
        runs = unpacked(prepared.runs)
        if file.part:
            # Records that read alike are numbered through the whole file, which a worker does not see.
            if any(provenance(run).fingerprint in self.earlier_records for run in runs):
                runs = unpacked(self.here(file).runs)
            self.earlier_records.update(provenance(run).fingerprint for run in runs)
        return runs

    def take(self, source: _Source, file: File, prepared: Prepared | None) -> None:
        if not (file.part and file.part.follows):
            self.earlier_records.clear()
        prepared = prepared or self.here(file)
        content = prepared.content
        source.entry.stamps |= prepared.consulted
        if isinstance(content, Reading):
            try:
                content.runs = self._runs(file, prepared)
            except ValueError as error:
                content = unexpected(error)
        if isinstance(content, InputError):
            self._refuse(source, file, str(content))
        elif isinstance(content, TableFile):
            self.summary.tables.append(content)
            source.repeatable = False
        elif content is None:
            self.summary.skipped.append(file.name)
            source.entry.skipped.append(file.name)
        else:
            self._queue(source, file, content, len(prepared.runs))

    def _refuse(self, source: _Source, file: File, cause: str) -> None:
        part = f" ({ONLY_A_PART})" if file.part else ""
        self.summary.refused.append((file.name, cause + part))
        source.repeatable = False

    def _note(self, source: _Source, text: str) -> None:
        self.summary.notes[source.shown, text] = None
        source.entry.notes += [text] * (text not in source.entry.notes)

    def _queue(self, source: _Source, file: File, reading: Reading, size: int) -> None:
        for note in reading.notes:
            self._note(source, note.text)
        checks = (check for run in reading.runs for check in run.checks)
        self.summary.attachments += reading.attachments
        if (
            reading.taxonomies
            or reading.attachments
            or any(check.labeller not in BUILT_IN_LABELLERS for check in checks)
        ):
            source.repeatable = False  # its verdicts replace any that were stored since
        self.waiting.append((source, File(file.name, file.path, None, 0, part=file.part), parcel_of(reading)))
        self.workspace.ready(bundled=False)  # a new database is built now, while the workers are still busy
        self.waiting_runs += len(reading.runs)
        self.waiting_bytes += size
        if self.waiting_runs >= _TRANSACTION_RUNS or self.waiting_bytes >= _TRANSACTION_BYTES:
            self.store()

    def store(self) -> None:
        if not (self.waiting or (self.finished and self.workspace.database.exists())):
            return
        with self.workspace.ready(bundled=False).write() as connection:
            receipts = write_batches(connection, [parcel for _, _, parcel in self.waiting], self.plan.names)
            for (source, file, _), receipt in zip(self.waiting, receipts, strict=True):
                if receipt.refusal:
                    self._refuse(source, file, receipt.refusal)
                    continue
                for note in receipt.notes:
                    self._note(source, note)
                # To its user, an Inspect log is one file, whatever it holds.
                whole = "".join(file.name.partition(".eval/")[:2])
                another_file = not (file.part and file.part.follows) and (source, whole) != self.last_stored
                self.last_stored = source, whole
                self.summary.count(file.name, receipt, another_file)
                source.keys += receipt.keys
                source.entry.runs += receipt.changes.total()
                source.entry.files += another_file
                source.entry.collections = sorted({*source.entry.collections, *receipt.collections})
            import_cache.record(connection, {s.path: (s.entry, s.keys) for s in self.finished if s.repeatable})
        for source in self.finished:
            source.keys = []
        self.waiting, self.finished = [], []
        self.waiting_runs = self.waiting_bytes = 0


def _sources(inputs: Iterable[Input], plan: Plan, relative_to: Path | None) -> Iterator[_Source]:
    planned = digest([code_digest(), plan.format, dict(plan.names), plan.collection, plan.threshold, plan.procedures])
    for found in inputs:
        shown = storable(str(found.path.relative_to(relative_to) if relative_to else found.path))
        source = _Source(found, shown, import_cache.Entry(f"{planned} {found.named}", {}))
        source.entry.stamps[source.path] = found.stamp
        source.repeatable = not (relative_to or _may_still_change(found)) and os.path.isfile(found.path)
        yield source


def import_paths(
    workspace: Workspace, paths: Paths, plan: Plan, workers: Workers, progress: Progress, relative_to: Path | None
) -> ImportSummary:
    """A bad file costs only itself. What is stored is the same whoever does the reading."""
    if workspace.database.exists():
        with workspace.ready().read() as connection:
            if (aliases := stored_aliases(connection)).pairs:
                plan = replace(plan, renamed=aliases.run)
    work = _Import(workspace, plan)
    sources = work.pass_over_unchanged(list(_sources(find_inputs(paths), plan, relative_to)))
    total, done = sum(source.input.size for source in sources) or 1, 0.0
    for pieces, results in workers.results(_jobs(sources, plan)):
        prepared = iter(results or ())
        for source, file in pieces:
            if file is None:
                work.finished.append(source)
                continue
            progress(min(done / total, 1.0), source.input.path.name)
            work.take(source, file, next(prepared, None))
            done += source.input.size * file.share
    work.store()
    progress(1.0, "")
    return work.summary
