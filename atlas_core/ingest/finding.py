"""Step 1 of an import: finds the files in what a user names, be it files, folders, `.gz`, `.zip` and `.tar.gz`."""

import io
import os
import posixpath
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path, PurePath
from typing import IO, NamedTuple

from atlas_core.errors import InputError
from atlas_core.files.archives import (
    UNPACK_ERRORS,
    Archive,
    PrefixedStream,
    gunzipped,
    is_archive,
    read_whole,
    valid_unicode,
)
from atlas_core.files.folders import ArchiveFolder, DiskFolder, Folder, Stamp, stamp
from atlas_core.files.json_parts import Part, split_json
from atlas_core.files.limits import MAX_NESTING, OUT_OF_MEMORY, allowed_unpacked, check_unpacked, check_whole
from atlas_core.importers.arft.layout import artifact_prefixes, holds_artifacts
from atlas_core.importers.table_file import TABLE_SUFFIXES
from atlas_core.ingest.jobs.results import JobPart
from atlas_core.ingest.run_folders import is_run_folder
from atlas_core.records import digest

WHOLE_BYTES = 16 * 2**20  # a larger file is read in parts, where its format allows
WHOLE_FOLDER = "*"  # ends the name of a research run that is a folder, as in `runs/warm-up/*`
_TELLING_BYTES = 2**13
_LOG_SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj")
_MAYBE_LOG_SUFFIXES = (".txt", ".log")
_PACKED_SUFFIXES = (".gz", ".tgz", ".zip", ".tar", ".eval")
_OPENED = (*_LOG_SUFFIXES, *_MAYBE_LOG_SUFFIXES, *TABLE_SUFFIXES, *_PACKED_SUFFIXES)
_DAMAGED = "the archive is damaged or cut short ({}). Copy or download it again"


Paths = Iterable[str | os.PathLike[str]]


@dataclass(frozen=True, eq=False)
class Input:
    """A file on disk, not yet opened, or the folder of a research run."""

    path: Path
    name: str  # as shown
    named: bool  # by the user, not found in a folder
    stamp: Stamp
    temporary: bool = False  # the copy of an upload
    format: str | None = None  # as the user gave it, which decides whether a folder can be a run
    is_run_folder: bool = False

    @property
    def size(self) -> int:
        return self.stamp[0] if self.stamp else 0

    @property
    def full_path(self) -> PurePath:
        return PurePath(valid_unicode(str(self.path.absolute())))


@dataclass(frozen=True)
class File:
    """What an importer reads at one time: an input, a member of an archive, a part of either, or a download."""

    name: str  # as shown, and stored as a run's source
    path: PurePath  # in full
    content: bytes | None  # None: its name says that it is no log
    share: float = 1.0  # of its input, for the progress bar
    named: bool = False
    problem: str | None = None
    folder: Folder = field(default_factory=Folder)
    part: Part | None = None
    input: Input | None = None  # None for a download
    earlier_records: Mapping[str, int] = field(default_factory=dict)  # in the earlier parts, by fingerprint
    job: JobPart | None = None  # what its job's other files say of its runs
    is_run_folder: bool = False

    @property
    def location(self) -> PurePath:
        """Its path, of which an upload's temporary folder is no part."""
        uploaded = self.input and self.input.temporary
        return PurePath("/", self.name) if uploaded else PurePath(os.path.normpath(self.path))

    @property
    def log_name(self) -> str:
        """What the user counts as one file. An Inspect log is an archive, with a member for each sample."""
        return "".join(self.name.partition(".eval/")[:2])


Separable = Callable[[File], bool]  # whether the rest of a file can be read apart from this first part


class Selection(NamedTuple):
    """For a look at only some files, which are then read whole. Both are given a name without its folders."""

    opens: Callable[[str], bool]
    reads: Callable[[str, bytes], bool]  # judged by its first bytes


def is_packed(name: str) -> bool:
    return name.lower().endswith(_PACKED_SUFFIXES) and not name.lower().endswith(".eval")


def is_log_name(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith(_LOG_SUFFIXES)


def _worth_opening(name: str, selection: Selection | None) -> bool:
    # macOS puts a `._name.json` beside each file that it copies or zips.
    # Jupyter keeps older copies, which a folder's walk passes over but an archive lists.
    copy = posixpath.basename(name).startswith("._") or ".ipynb_checkpoints/" in name
    return not copy and (selection.opens(posixpath.basename(name)) if selection else name.lower().endswith(_OPENED))


def find_inputs(
    paths: Paths, relative_to: str | os.PathLike[str] | None = None, format_name: str | None = None
) -> list[Input]:
    """Lists the files, folders in sorted order. `relative_to` is a temporary folder, which is left out of the names."""
    found: list[Input] = []

    def add(path: Path, named: bool, is_run: bool = False) -> None:
        name = valid_unicode(str(path.relative_to(relative_to) if relative_to else path))
        found.append(Input(path, name, named, stamp(path), relative_to is not None, format_name, is_run))

    def add_unlistable(error: OSError) -> None:
        add(Path(error.filename), named=True)  # opening it will report why

    for path in (Path(path).expanduser() for path in paths):
        if not os.path.isdir(path):
            add(path, named=True)
            continue
        for folder, subfolders, names in os.walk(path, onerror=add_unlistable):
            full = Path(os.path.abspath(folder))
            if is_run_folder(DiskFolder(full, is_folder=True), full, format_name):
                add(Path(folder), named=False, is_run=True)
                subfolders.clear()
                continue
            subfolders[:] = sorted(x for x in subfolders if not (x.startswith(".") or holds_artifacts(x, subfolders)))
            for name in sorted(names):
                add(Path(folder, name), named=False)
    return found


def _run_folder(name: str, path: PurePath, share: float, folder: Folder, source: Input | None) -> File:
    name, path = posixpath.normpath(f"{name}/{WHOLE_FOLDER}"), path / WHOLE_FOLDER
    return File(name, path, b"", share, folder=folder, input=source, is_run_folder=True)


def _run_folders_in(archive: Archive, file: File, ignored: Container[str]) -> Iterator[str]:
    """The prefixes of the members of each research run."""
    waiting = [""]
    while waiting:
        prefix = waiting.pop()
        folder = ArchiveFolder(archive, prefix)
        if is_run_folder(folder, file.path / prefix, file.input.format if file.input else None):
            yield prefix
        else:
            inner = (prefix + name for name in reversed(folder.names()) if name.endswith("/") and name[0] != ".")
            waiting += [each for each in inner if each not in ignored and each != "__MACOSX/"]


def _prefix_among(name: str, prefixes: Container[str]) -> str | None:
    """The one of these folders that holds the member. Each ends in `/`, or is empty for the whole archive."""
    folders = accumulate((f"{part}/" for part in name.split("/")[:-1]), initial="")
    return next((folder for folder in folders if folder in prefixes), None)


class _Unpacker:
    """Opens one input through all its layers of packing, and limits how much it may unpack to."""

    def __init__(self, size: int, separable: Separable, selection: Selection | None) -> None:
        self.size, self.separable, self.selection = size, separable, selection
        self.unpacked = 0

    def count(self, size: int) -> None:
        self.unpacked += size
        check_unpacked(self.unpacked, self.size)

    def files(self, file: File, stream: IO[bytes], on_disk: str | None, depth: int) -> Iterator[File]:
        part = None  # the last one read, so that a refusal says that the others are stored
        try:
            for found in self._opened(file, stream, on_disk, depth):
                part = found.part if found.name == file.name else None
                yield found
            return
        except InputError as error:
            if depth and self.unpacked > allowed_unpacked(self.size):
                raise
            problem = str(error)
        except MemoryError:
            problem = OUT_OF_MEMORY
        except UNPACK_ERRORS as error:
            problem = _DAMAGED.format(error)
        yield replace(file, problem=problem, part=part)  # only here has the error let go of what was read

    def _opened(self, file: File, stream: IO[bytes], on_disk: str | None, depth: int) -> Iterator[File]:
        start = stream.read(512)
        while start.startswith(b"\x1f\x8b") and depth <= MAX_NESTING:
            stream = PrefixedStream(b"", gunzipped(PrefixedStream(start, stream)), self.count)
            start, on_disk, depth = stream.read(512), None, depth + 1
        if depth > MAX_NESTING:
            raise InputError(f"it is packed more than {MAX_NESTING} layers deep. Unpack it first")
        if is_archive(start) and not _is_workbook(file.name):
            yield from self._members(
                file, Archive(on_disk) if on_disk else Archive.spooled(PrefixedStream(start, stream)), depth
            )
            return
        if self.selection:
            start += stream.read(_TELLING_BYTES)
            yield (
                replace(file, content=self._whole(start, stream))
                if self.selection.reads(file.path.name, start)
                else file
            )
            return
        start += stream.read(WHOLE_BYTES)
        if len(start) < WHOLE_BYTES:
            yield replace(file, content=start)
        else:
            yield from self._large(file, start, stream)

    def _members(self, file: File, archive: Archive, depth: int) -> Iterator[File]:
        self.count(sum(archive.sizes.values()))
        artifacts = set(artifact_prefixes(archive.sizes))
        runs = dict.fromkeys(_run_folders_in(archive, file, artifacts))
        members = Counter(_prefix_among(name, runs) for name in archive.sizes)
        for prefix in () if self.selection else runs:
            share = file.share * members[prefix] / len(archive.sizes)
            folder = ArchiveFolder(archive, prefix)
            yield _run_folder(f"{file.name}/{prefix}", file.path / prefix, share, folder, file.input)
        left_out = artifacts | runs.keys()
        for name in archive.sizes:
            if _prefix_among(name, left_out) is not None:
                continue
            folder = ArchiveFolder(archive, posixpath.dirname(name))
            share = file.share / len(archive.sizes)
            inner = File(f"{file.name}/{name}", file.path / name, None, share, folder=folder, input=file.input)
            if not _worth_opening(name, self.selection):
                yield inner
                continue
            with archive.open(name) as stream:
                yield from self.files(inner, stream, None, depth + 1)

    def _large(self, file: File, start: bytes, stream: IO[bytes]) -> Iterator[File]:
        file_digest = digest([start[: 2**20].hex(), self.size], 16)

        def parts(source: IO[bytes]) -> Iterator[File]:
            for n, piece in enumerate(split_json(start, source.read)):
                part = Part(file_digest, piece.lines_before, piece.records_before, follows=n > 0)
                yield replace(file, content=piece.content, part=part)

        first = next(parts(io.BytesIO(start)), None)
        if first and self.separable(first):
            yield from parts(PrefixedStream(start, stream))
        elif file.named or not file.name.lower().endswith(_MAYBE_LOG_SUFFIXES) or start.lstrip()[:1] == b"{":
            yield replace(file, content=self._whole(start, stream))
        else:
            yield file

    def _whole(self, start: bytes, stream: IO[bytes]) -> bytes:
        if not self.unpacked:
            check_whole(self.size)
            if self.size and stream.seekable():  # at once, which also fails at once if it does not fit in memory
                stream.seek(0)
                return stream.read()
        return read_whole(PrefixedStream(start, stream))


def _is_workbook(name: str) -> bool:
    return name.lower().endswith(TABLE_SUFFIXES)


def files_in(
    source: Input, separable: Separable = lambda first: False, selection: Selection | None = None
) -> Iterator[File]:
    full = source.path.absolute()
    if source.is_run_folder:
        yield _run_folder(source.name, full, 1.0, DiskFolder(full, is_folder=True), source)
        return
    file = File(source.name, source.full_path, None, 1.0, source.named, folder=DiskFolder(full), input=source)
    # Opening a pipe that merely lies in a folder would wait for ever.
    regular = os.path.isfile(full)
    if not (source.named or (regular and _worth_opening(full.name, selection))):
        yield file
        return
    try:
        stream = full.open("rb")
    except OSError as error:
        yield replace(file, problem=f"{error.strerror}. Check the path")
        return
    with stream:
        read = 0
        for found in _Unpacker(source.size, separable, selection).files(
            file, stream, str(full) if regular else None, 0
        ):
            if found.part:  # its share is as much of the input as it took to read it
                before, read = read, stream.tell() if regular else 0
                found = replace(found, share=(read - before) / max(source.size, 1))
            yield found
