"""Applies the pipeline's per-file steps in worker processes, and returns the results in the files' order."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import msgspec

from atlas_core.errors import InputError, UsageError
from atlas_core.files.folders import Folder, FolderUnavailable, Stamp
from atlas_core.files.limits import OUT_OF_MEMORY
from atlas_core.importers.base import Reading
from atlas_core.importers.table_file import TableFile
from atlas_core.ingest.finding import File
from atlas_core.ingest.options import ImportOptions
from atlas_core.ingest.workers import Workers
from atlas_core.records import Run
from atlas_core.store.identity import provenance

CHUNK_BYTES = 2**20  # small files go to a worker together
_CHUNK_FILES = 200
_MOVED = "it was moved or deleted while it was being read. Import it again"

Content = Reading | TableFile | InputError | None  # None: an unrelated file
Steps = Callable[[File, ImportOptions], Content]
# A worker's reply: the content without its runs, the runs as JSON, and the other files that the importer opened.
_Reply = tuple[Content, bytes, dict[str, Stamp]]


@dataclass(frozen=True)
class FileResult:
    file: File  # without its bytes and its folder, which keeps an archive open
    content: Content
    size: int = 0  # of its runs, as JSON
    consulted: Mapping[str, Stamp] = field(default_factory=dict)  # the other files that its importer opened

    @property
    def paths(self) -> list[str]:
        """The user's files on disk that this came from."""
        source = self.file.input
        return [str(source.path), *self.consulted] if source and not source.temporary else []

    @property
    def fingerprints(self) -> list[str]:
        return [provenance(run).fingerprint for run in self.content.runs] if isinstance(self.content, Reading) else []


def process_files(
    steps: Steps, files: Iterable[File], options: ImportOptions, workers: Workers
) -> Generator[FileResult, None, None]:
    """Calls `steps` on each file. Only a few files are in memory at a time. An error becomes that file's content.

    Close the generator, which stops the workers.
    """
    calls = ((chunk, partial(_process_chunk, steps, chunk, options)) for chunk in _chunks(files))
    earlier: Counter[str] = Counter()  # the records in the earlier parts of a large file, by fingerprint
    for chunk, replies in workers.results(calls):
        for file, reply in zip(chunk, replies, strict=True):
            if not (file.part and file.part.follows):
                earlier.clear()
            result = _decode(file, reply) if reply else None
            # A cluster's worker may not see the file's folder, and no worker sees a file's earlier parts, through
            # which identical records are numbered. Both cases are rare, and are read again in this process.
            if result is None or (earlier and not earlier.keys().isdisjoint(result.fingerprints)):
                reply = _process(steps, replace(file, earlier_records=earlier), options)
                result = _decode(file, reply or (InputError(_MOVED), b"", {}))
            if file.part:
                earlier.update(result.fingerprints)
            yield result


def _chunks(files: Iterable[File]) -> Iterator[list[File]]:
    chunk: list[File] = []
    size = 0
    for file in files:
        if size >= CHUNK_BYTES or (len(chunk) >= _CHUNK_FILES and size):
            yield chunk
            chunk, size = [], 0
        chunk.append(file)
        size += len(file.content or b"")
    if chunk:
        yield chunk


def _process_chunk(steps: Steps, files: Sequence[File], options: ImportOptions) -> list[_Reply | None]:
    return [_process(steps, file, options) for file in files]


def _process(steps: Steps, file: File, options: ImportOptions) -> _Reply | None:
    """None if this machine cannot see a folder that the importer needs."""
    try:
        content = steps(file, options)
        if isinstance(content, Reading):
            return replace(content, runs=[]), encode_runs(content.runs), file.folder.consulted
    except FolderUnavailable:
        return None
    except UsageError:  # a plugin does not load on this worker, which no file is to blame for
        raise
    except InputError as error:
        content = error
    except MemoryError:
        content = InputError(OUT_OF_MEMORY)
    except Exception as error:  # one odd file must not end an import of thousands
        content = _unexpected(error)
    return content, b"", file.folder.consulted


def _decode(file: File, reply: _Reply) -> FileResult:
    content, runs, consulted = reply
    if isinstance(content, Reading):
        try:
            content.runs = decode_runs(runs)
        except ValueError as error:
            content = _unexpected(error)
    job = file.job and replace(file.job, results={})
    return FileResult(replace(file, content=None, folder=Folder(), job=job), content, len(runs), consulted)


def _unexpected(error: Exception) -> InputError:
    cause = f"{type(error).__name__}: {str(error)[:200]}"
    return InputError(f"it holds something that Agent Atlas did not expect ({cause}). Please report this")


def encode_runs(runs: Sequence[Run]) -> bytes:
    """Runs go between processes as JSON, which is ten times quicker than pickling them."""
    return msgspec.json.encode(runs)


def decode_runs(runs: bytes) -> list[Run]:
    return msgspec.json.decode(runs, type=list[Run])
