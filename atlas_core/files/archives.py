"""Zip and tar archives, read a member at a time. No member's name is ever used as a path on disk."""

import gzip
import io
import lzma
import os
import posixpath
import shutil
import sys
import tarfile
import tempfile
import weakref
import zlib
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from typing import IO, Any

from atlas_core.errors import InputError

# Inspect packs its logs with Zstandard.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

MAX_IN_MEMORY_BYTES = 4 * 2**30
UNPACK_ERRORS = (
    *(OSError, EOFError, RuntimeError, ValueError),
    *(zlib.error, lzma.LZMAError, ZstdError, tarfile.TarError, zipfile.BadZipFile),
)


def is_archive(head: bytes) -> bool:
    return head.startswith(b"PK\x03\x04") or head[257:262] == b"ustar"


def gunzip(raw: bytes, limit: int = MAX_IN_MEMORY_BYTES) -> bytes:
    """The content of a gzip file. Any other file is returned unchanged."""
    if not raw.startswith(b"\x1f\x8b"):
        return raw
    unpacked = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(raw)) as stream:
            while unpacked.write(stream.read(2**20)):
                if unpacked.tell() > limit:
                    raise InputError(f"it unpacks to over {limit // 2**30} GB. Split it")
    except UNPACK_ERRORS as error:
        raise InputError(f"it is damaged or cut short ({error}). Copy or download it again") from None
    return unpacked.getvalue()


def _remove(path: str) -> None:
    with suppress(OSError):
        os.remove(path)


class Archive:
    """An archive file on disk. It is pickled as its path, so a worker process opens it again."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __reduce__(self) -> tuple[Any, ...]:
        return Archive, (self.path,)

    @classmethod
    def spooled(cls, stream: IO[bytes]) -> "Archive":
        """Copies a nested archive to a temporary file, which is deleted with this object."""
        descriptor, path = tempfile.mkstemp(prefix="atlas-archive-")
        archive = cls(path)
        weakref.finalize(archive, _remove, path)
        with open(descriptor, "wb") as copy:
            shutil.copyfileobj(stream, copy, 2**20)
        return archive

    @cached_property
    def _opened(self) -> zipfile.ZipFile | tarfile.TarFile:
        with open(self.path, "rb") as stream:
            zipped = stream.read(2) == b"PK"
        opened = zipfile.ZipFile(self.path) if zipped else tarfile.TarFile(self.path)
        weakref.finalize(self, opened.close)
        return opened

    @cached_property
    def _entries(self) -> dict[str, Any]:
        """Regular files only, so links are never followed. Of two with one name the later wins, as when unpacking."""
        if isinstance(self._opened, tarfile.TarFile):
            found: list[tuple[str, Any]] = [(m.name, m) for m in self._opened.getmembers() if m.isfile()]
        else:
            found = [(entry.filename, entry) for entry in self._opened.infolist() if not entry.is_dir()]
        return {posixpath.normpath(valid_unicode(name).replace("\\", "/")).lstrip("/"): entry for name, entry in found}

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Each member's unpacked size."""
        return {n: e.size if isinstance(e, tarfile.TarInfo) else e.file_size for n, e in self._entries.items()}

    @cached_property
    def folders(self) -> dict[str, set[str]]:
        """What each folder holds, the top one being `.`. The names of folders end in `/`."""
        held: dict[str, set[str]] = defaultdict(set)
        for name in self._entries:
            parts = name.split("/")
            for n, part in enumerate(parts):
                held["/".join(parts[:n]) or "."].add(f"{part}/" if n < len(parts) - 1 else part)
        return dict(held)

    def read(self, name: str, limit: int = MAX_IN_MEMORY_BYTES) -> bytes:
        if self.sizes[name] > limit:
            raise InputError(f"it unpacks to over {limit // 2**30} GB. Split it")
        try:
            with self.open(name) as stream:
                return stream.read()
        except UNPACK_ERRORS as error:
            raise InputError(f"it is damaged or cut short ({error}). Copy or download it again") from None

    def open(self, name: str) -> IO[bytes]:
        if not isinstance(self._opened, tarfile.TarFile):
            return self._opened.open(self._entries[name])
        stream = self._opened.extractfile(self._entries[name])
        assert stream, "only plain files are listed"
        return stream


def valid_unicode(name: str) -> str:
    """A file name with its undecodable bytes replaced, so that it can be stored."""
    return name.encode("utf-8", "replace").decode()
