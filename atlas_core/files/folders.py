"""The files around a log, on disk or in an archive. Some formats spread one run over several."""

import os
import posixpath
import re
import time
from functools import lru_cache
from pathlib import Path
from typing import Any

from atlas_core.errors import InputError
from atlas_core.files.archives import Archive, gunzip
from atlas_core.files.limits import MAX_NEIGHBOUR_BYTES, size_text

# A log may name other files, but only near its own folder.
_MAX_PARENT_LEVELS = 4
_PACKED_LOG = re.compile(r"(\.(?:jsonl?|txt))\.gz$")
Stamp = tuple[int, ...]


class FolderUnavailable(BaseException):
    """This worker cannot see the log's folder. Not an Exception, so that no importer takes it for a missing file."""


def stamp(path: str | os.PathLike[str]) -> Stamp:
    """Size and modification times, to tell whether a file or a folder's listing changed. Empty if it is missing."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _allowed_path(path: str) -> str | None:
    """The normalized path, or None if it is absolute or leads too far up."""
    path = posixpath.normpath(path.replace("\\", "/"))
    far = path.startswith("/") or ":" in path[:2] or "\0" in path or path.split("/").count("..") > _MAX_PARENT_LEVELS
    return None if far else path


def unpacked_name(name: str) -> str:
    """A log's name without `.gz`, so that logs still find each other after `gzip -r`."""
    return _PACKED_LOG.sub(r"\1", name)


@lru_cache(maxsize=16)  # each of a folder's thousands of files may ask for its listing
def _in_order(names: frozenset[str], unpacked: bool) -> tuple[str, ...]:
    return tuple(sorted({unpacked_name(name) if unpacked and name.endswith(".gz") else name for name in names}))


class Folder:
    """A log's folder. Paths are relative to it, with `/`. This base class is empty, as for a download."""

    def __init__(self) -> None:
        self.consulted: dict[str, Stamp] = {}  # the paths that were read or listed, for the import cache

    def read(self, path: str) -> bytes | None:
        """None where there is no such file."""
        near = _allowed_path(path)
        if near is None:
            return None
        try:
            raw, packed = self._read(near), f"{near}.gz"
            if raw is None and unpacked_name(packed) == near and (raw := self._read(packed)) is not None:
                return gunzip(raw, MAX_NEIGHBOUR_BYTES)
        except InputError as error:
            raise InputError(f"{path}, which belongs to it: {error}") from None
        return raw

    def mentions(self, path: str, *words: str) -> bool:
        """Whether a file holds any of these ASCII words, in UTF-8 or UTF-16. Far quicker than parsing it."""
        raw = (self.read(path) or b"").replace(b"\0", b"")
        return any(word.encode() in raw for word in words)

    def log_names(self, path: str = ".") -> tuple[str, ...]:
        """As `names`, with packed logs under the names that `read` takes."""
        near = _allowed_path(path)
        return () if near is None else _in_order(self._names(near), unpacked=True)

    def names(self, path: str = ".") -> list[str]:
        """What a folder holds, sorted. The names of folders end in `/`."""
        near = _allowed_path(path)
        return [] if near is None else list(_in_order(self._names(near), unpacked=False))

    def on_disk(self, path: str = ".") -> Path | None:
        """The path on disk, or None in an archive."""
        return None

    def _read(self, path: str) -> bytes | None:
        return None

    def _names(self, path: str) -> frozenset[str]:
        return frozenset()


class DiskFolder(Folder):
    def __init__(self, log: Path, is_folder: bool = False) -> None:
        """The folder that holds `log`, or `log` itself where a run is a whole folder."""
        super().__init__()
        self._log, self._root = log, log if is_folder else log.parent

    def on_disk(self, path: str = ".") -> Path | None:
        near = _allowed_path(path)
        return None if near is None else Path(os.path.normpath(self._root / near))

    def _consult(self, path: str) -> Path:
        if not os.path.exists(self._log):
            raise FolderUnavailable
        full = os.path.normpath(self._root / path)
        self.consulted.setdefault(full, stamp(full))
        return Path(full)

    def _read(self, path: str) -> bytes | None:
        file = self._consult(path)
        if not os.path.isfile(file):
            return None
        try:
            if file.stat().st_size > MAX_NEIGHBOUR_BYTES:
                raise InputError(f"it is over {size_text(MAX_NEIGHBOUR_BYTES)}. Move it away")
            return file.read_bytes()
        except OSError as error:
            raise InputError(f"it cannot be read ({error.strerror}). Check its permissions") from None

    def _names(self, path: str) -> frozenset[str]:
        folder = self._consult(path)
        # File times are coarse, so a listing is cached only if the folder has not changed in the last 3 seconds.
        found = stamp(folder)
        settled = bool(found) and time.time_ns() - found[1] > 3 * 10**9
        return (_cached_listing if settled else _listing)(folder, found)


def _listing(folder: Path, cache_key: Stamp) -> frozenset[str]:
    try:
        with os.scandir(folder) as entries:
            return frozenset(f"{entry.name}/" if entry.is_dir() else entry.name for entry in entries)
    except OSError:
        return frozenset()


_cached_listing = lru_cache(maxsize=8)(_listing)  # each of a run's thousands of files may ask for it


@lru_cache(maxsize=2)
def _reopened(path: str, cache_key: Stamp) -> Archive:
    return Archive(path)


def _identity(path: str) -> Stamp:
    """With the inode, since a temporary archive's path is used again, and times are coarse."""
    try:
        return os.stat(path).st_ino, *stamp(path)
    except OSError:
        return ()


class ArchiveFolder(Folder):
    """It is pickled as its archive's path and identity. A worker opens the path only if that very file is there."""

    def __init__(self, archive: Archive | tuple[str, Stamp], path: str) -> None:
        super().__init__()
        self._source, self._path = archive, path

    def __reduce__(self) -> tuple[Any, ...]:
        source = self._source
        return ArchiveFolder, (
            (source.path, _identity(source.path)) if isinstance(source, Archive) else source,
            self._path,
        )

    @property
    def _archive(self) -> Archive:
        if isinstance(self._source, Archive):
            return self._source
        path, expected = self._source
        if not expected or _identity(path) != expected:
            raise FolderUnavailable
        return _reopened(path, expected)

    def _member(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._path, path))

    def size_and_version(self, path: str) -> tuple[int, int]:
        name = self._member(path)
        return self._archive.sizes.get(name, 0), self._archive.version(name) if name in self._archive.sizes else 0

    def _read(self, path: str) -> bytes | None:
        archive, name = self._archive, self._member(path)
        return archive.read(name, MAX_NEIGHBOUR_BYTES) if name in archive.sizes else None

    def _names(self, path: str) -> frozenset[str]:
        return self._archive.folders.get(self._member(path), frozenset())
