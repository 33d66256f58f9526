"""From log files to stored, labelled runs."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from atlas_core.errors import InputError
from atlas_core.files.finding import files_in, find_inputs
from atlas_core.importers import IMPORTERS, Importer
from atlas_core.importers.base import Reading
from atlas_core.importers.reading import read_file
from atlas_core.importers.table_file import TableFile
from atlas_core.ingest.progress import Progress, no_progress
from atlas_core.ingest.summary import ImportSummary
from atlas_core.ingest.workspace import RUNS_PER_TRANSACTION
from atlas_core.labellers import LABELLERS, labelled
from atlas_core.procedure import Procedure
from atlas_core.records import BUILT_IN_LABELLERS, Run
from atlas_core.store.writer import RunBatch, WriteResult

Paths = Iterable[str | os.PathLike[str]]


@dataclass(frozen=True)
class Arrival:
    name: str
    content: Reading | TableFile | InputError | None  # None: an unrelated file
    within: str = ""  # the file or archive that its assumptions are reported under


def read_runs(paths: Paths) -> Iterator[Run]:
    """Every run under these paths, unlabelled. Raises at the first bad file."""
    for arrival in read_files(paths, IMPORTERS, {}, no_progress):
        if isinstance(arrival.content, InputError):
            raise InputError(f"{arrival.name}: {arrival.content}.")
        yield from arrival.content.runs if isinstance(arrival.content, Reading) else ()


def parcel_of(reading: Reading) -> RunBatch:
    labellers = [*LABELLERS, *(x for x in reading.labellers if x.name not in BUILT_IN_LABELLERS)]
    return RunBatch(reading.runs, reading.taxonomies, labellers)


def read_files(
    paths: Paths, importers: Sequence[Importer], overrides: Mapping[str, str], progress: Progress
) -> Iterator[Arrival]:
    inputs = find_inputs(paths)
    total, done = sum(source.size for source in inputs) or 1, 0.0
    for source in inputs:
        for file in files_in(source):
            progress(done / total, source.path.name)
            try:
                yield Arrival(file.name, read_file(file, importers, overrides), str(source.path))
            except InputError as error:
                yield Arrival(file.name, error)
            done += source.size * file.share
    progress(1.0, "")


def store_arrivals(
    arrivals: Iterable[Arrival],
    store: Callable[[Sequence[RunBatch]], list[WriteResult]],
    collection: str | None,
    procedures: Sequence[Procedure],
) -> ImportSummary:
    """Labels each file's runs and hands them to `store`. A bad file costs only itself."""
    summary = ImportSummary()
    waiting: list[tuple[str, RunBatch]] = []
    waiting_runs = 0

    def flush() -> None:
        if waiting:
            for (name, _), receipt in zip(waiting, store([parcel for _, parcel in waiting]), strict=True):
                summary.count(name, receipt)
            waiting.clear()

    for arrival in arrivals:
        if isinstance(arrival.content, InputError):
            summary.refused.append((arrival.name, str(arrival.content)))
        elif arrival.content is None:
            summary.skipped.append(arrival.name)
        elif isinstance(arrival.content, TableFile):
            summary.tables.append(arrival.content)
        else:
            summary.notes |= {(arrival.within, note.text): None for note in arrival.content.notes if arrival.within}
            runs = [labelled(run, procedures) for run in arrival.content.runs]
            arrival.content.runs = [replace(run, collections=(collection,)) if collection else run for run in runs]
            waiting.append((arrival.name, parcel_of(arrival.content)))
            waiting_runs += len(arrival.content.runs)
        if waiting_runs >= RUNS_PER_TRANSACTION:
            flush()
            waiting_runs = 0
    flush()
    return summary
