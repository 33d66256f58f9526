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

# A log may name other files, and must not lead its reader far from where it lies.
_FURTHEST_UP = 4
MAX_NEIGHBOUR_BYTES = 2**30
_PACKED_LOG = re.compile(r"(\.(?:jsonl?|txt))\.gz$")
Stamp = tuple[int, ...]


class OutOfReach(BaseException):
    """This machine does not see the log's folder. No reader may take that for a missing file, so it is no Exception."""


def stamp(path: str | os.PathLike[str]) -> Stamp:
    """Changes whenever the file does, or a folder's list of files. Empty where there is none."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _near(path: str) -> str | None:
    path = posixpath.normpath(path.replace("\\", "/"))
    far = path.startswith("/") or ":" in path[:2] or "\0" in path or path.split("/").count("..") > _FURTHEST_UP
    return None if far else path


def unpacked_name(name: str) -> str:
    """Logs that name each other still do after `gzip -r`."""
    return _PACKED_LOG.sub(r"\1", name)


class Folder:
    """A log's folder. Paths are relative to it, with `/`. This one is empty, as for a download."""

    def __init__(self) -> None:
        self.consulted: dict[str, Stamp] = {}  # a change to any of these may change what the log gives

    def read(self, path: str) -> bytes | None:
        """None where there is no such file."""
        near = _near(path)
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
        """Whether a file holds any of these, in any encoding. It is far quicker than decoding it."""
        raw = (self.read(path) or b"").replace(b"\0", b"")
        return any(word.encode() in raw for word in words)

    def log_names(self, path: str = ".") -> list[str]:
        """As `names`, with packed logs under the names that `read` takes."""
        return list(dict.fromkeys(unpacked_name(n) if n.endswith(".gz") else n for n in self.names(path)))

    def names(self, path: str = ".") -> list[str]:
        """What a folder holds, sorted. The names of folders end in `/`."""
        near = _near(path)
        return [] if near is None else sorted(self._names(near))

    def on_disk(self, path: str = ".") -> Path | None:
        """None in an archive."""
        return None

    def _read(self, path: str) -> bytes | None:
        return None

    def _names(self, path: str) -> set[str]:
        return set()


class DiskFolder(Folder):
    def __init__(self, log: Path) -> None:
        super().__init__()
        self._log = log

    def on_disk(self, path: str = ".") -> Path | None:
        near = _near(path)
        return None if near is None else Path(os.path.normpath(self._log.parent / near))

    def _consult(self, path: str) -> Path:
        if not os.path.exists(self._log):
            raise OutOfReach
        full = os.path.normpath(self._log.parent / path)
        self.consulted.setdefault(full, stamp(full))
        return Path(full)

    def _read(self, path: str) -> bytes | None:
        file = self._consult(path)
        if not os.path.isfile(file):
            return None
        try:
            if file.stat().st_size > MAX_NEIGHBOUR_BYTES:
                raise InputError(f"it is over {MAX_NEIGHBOUR_BYTES // 2**30} GB. Move it away")
            return file.read_bytes()
        except OSError as error:
            raise InputError(f"it cannot be read ({error.strerror}). Check its permissions") from None

    def _names(self, path: str) -> set[str]:
        folder = self._consult(path)
        # A disk's clock is coarse, so only a listing that has stood for a while is known by its stamp.
        found = stamp(folder)
        settled = bool(found) and time.time_ns() - found[1] > 3 * 10**9
        return (_remembered_listing if settled else _listing)(folder, found)


def _listing(folder: Path, unchanged: Stamp) -> set[str]:
    try:
        with os.scandir(folder) as entries:
            return {entry.name + "/" * entry.is_dir() for entry in entries}
    except OSError:
        return set()


_remembered_listing = lru_cache(maxsize=8)(_listing)  # each of a run's thousands of files may ask for it


@lru_cache(maxsize=2)
def _reopened(path: str, unchanged: Stamp) -> Archive:
    return Archive(path)


class ArchiveFolder(Folder):
    def __init__(self, archive: Archive | str, path: str) -> None:
        super().__init__()
        self._source, self._path = archive, path

    def __reduce__(self) -> tuple[Any, ...]:
        return ArchiveFolder, (self._source if isinstance(self._source, str) else self._source.path, self._path)

    @property
    def _archive(self) -> Archive:
        if isinstance(self._source, Archive):
            return self._source
        if not (found := stamp(self._source)):
            raise OutOfReach
        return _reopened(self._source, found)

    def _member(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._path, path))

    def _read(self, path: str) -> bytes | None:
        archive, name = self._archive, self._member(path)
        return archive.read(name, MAX_NEIGHBOUR_BYTES) if name in archive.sizes else None

    def _names(self, path: str) -> set[str]:
        return self._archive.folders.get(self._member(path), set())
