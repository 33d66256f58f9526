"""Finds the files in what a user names: files, folders, `.gz`, `.zip` and `.tar.gz`.

Archives are read in memory and never unpacked to disk.
"""

import gzip
import io
import lzma
import os
import posixpath
import sys
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePath
from typing import IO

from atlas_core.errors import InputError
from atlas_core.importers.folders import ArchiveFolder, DiskFolder, Folder
from atlas_core.importers.table_file import TABLE_SUFFIXES

# Inspect packs its logs with Zstandard.
if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

MAX_FILE_BYTES = 4 * 2**30  # one file, unpacked
MAX_NESTING = 4  # layers of archive and compression
_LOG_SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj")
_MAYBE_LOG_SUFFIXES = (".txt", ".log")
_PACKED_SUFFIXES = (".gz", ".tgz", ".zip", ".tar", ".eval")
_OPENED = (*_LOG_SUFFIXES, *_MAYBE_LOG_SUFFIXES, *TABLE_SUFFIXES, *_PACKED_SUFFIXES)
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, RuntimeError)


@dataclass(frozen=True)
class Input:
    path: Path
    named: bool  # by the user, not found in a folder
    size: int


@dataclass(frozen=True)
class File:
    name: str  # as shown, and stored as a run's source
    path: PurePath  # in full
    content: bytes | None  # None: its name says that it is no log
    share: float  # of its input, for the progress bar
    named: bool = False
    problem: str | None = None
    folder: Folder = field(default_factory=Folder)


def is_log_name(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith(_LOG_SUFFIXES)


def _worth_opening(name: str) -> bool:
    # macOS puts a `._name.json` beside each file that it copies or zips.
    return not PurePath(name).name.startswith("._") and name.lower().endswith(_OPENED)


def find_inputs(paths: Iterable[str | os.PathLike[str]]) -> list[Input]:
    def described(path: Path, named: bool) -> Input:
        return Input(path, named, path.stat().st_size if os.path.isfile(path) else 0)

    def unlisted(error: OSError) -> None:
        found.append(Input(Path(error.filename), True, 0))  # reading it will report why

    found: list[Input] = []
    for path in (Path(path).expanduser() for path in paths):
        if not os.path.isdir(path):
            found.append(described(path, named=True))
            continue
        for folder, subfolders, names in os.walk(path, onerror=unlisted):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            found += [described(Path(folder, name), named=False) for name in sorted(names)]
    return found


def _read_all(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(2**24):
        content.write(chunk)
        if content.tell() > MAX_FILE_BYTES:
            raise InputError(f"it holds a file of over {MAX_FILE_BYTES // 2**30} GB. Split it")
    return content.getvalue()


def _members(content: bytes) -> list[tuple[str, bytes]] | None:
    """Every member, read before any is used, so that a damaged archive gives nothing."""
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            if sum(entry.file_size for entry in entries) > MAX_FILE_BYTES:
                raise InputError(f"it unpacks to over {MAX_FILE_BYTES // 2**30} GB. Unpack it first")
            return [(e.filename, archive.read(e)) for e in entries]
    if content[257:262] == b"ustar":
        with tarfile.open(fileobj=io.BytesIO(content)) as tar:
            streams = [(m.name, tar.extractfile(m)) for m in tar.getmembers() if m.isfile()]
            return [(name, _read_all(s)) for name, s in streams if s]
    return None


def _unpacked(file: File, depth: int = 0) -> Iterator[File]:
    content, members = file.content, None
    try:
        while content and content.startswith(b"\x1f\x8b") and depth <= MAX_NESTING:
            content, depth = _read_all(gzip.GzipFile(fileobj=io.BytesIO(content))), depth + 1
        if depth > MAX_NESTING:
            raise InputError(f"it is packed more than {MAX_NESTING} layers deep. Unpack it first")
        members = _members(content) if content and not file.name.lower().endswith(TABLE_SUFFIXES) else None
    except (InputError, *_DAMAGE) as error:
        damaged = f"the archive is damaged or cut short ({error}). Copy or download it again"
        problem = str(error) if isinstance(error, InputError) else damaged
        yield File(file.name, file.path, None, file.share, file.named, problem)
        return
    if members is None:
        yield replace(file, content=content)
        return
    members = [(posixpath.normpath(name).lstrip("/"), member) for name, member in members]
    readers: dict[str, Callable[[], bytes]] = {name: partial(bytes, member) for name, member in members}
    for name, member in members:
        opened = member if _worth_opening(name) else None
        folder = ArchiveFolder(readers, posixpath.dirname(name))
        inner = File(f"{file.name}/{name}", file.path / name, opened, file.share / len(members), folder=folder)
        yield from _unpacked(inner, depth + 1)


def files_in(source: Input) -> Iterator[File]:
    name = str(source.path).encode("utf-8", "replace").decode()
    path = PurePath(str(source.path.absolute()).encode("utf-8", "replace").decode())
    content = problem = None
    if source.named or _worth_opening(name):
        try:
            with source.path.open("rb") as stream:
                content = _read_all(stream)
        except OSError as error:
            problem = f"{error.strerror}. Check the path"
        except InputError as error:
            problem = str(error)
    file = File(
        name, path, content, 1.0, source.named, problem, DiskFolder(source.path.absolute().parent, Path.read_bytes)
    )
    return iter([file]) if problem else _unpacked(file)
