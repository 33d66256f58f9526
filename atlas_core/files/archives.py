"""Zip and tar archives, read a member at a time. No member's name is ever used as a path on disk."""

import errno
import gzip
import io
import lzma
import os
import posixpath
import re
import shutil
import sys
import tarfile
import tempfile
import weakref
import zlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import IO, Any

from atlas_core.errors import InputError
from atlas_core.files.limits import MAX_MEMBER_NAME, check_unpacked, check_whole
from atlas_core.files.temporary import temporary_prefix

# Inspect packs its logs with Zstandard.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

ARCHIVE_ENDING = re.compile(r"(?:\.tar\.gz|\.tgz|\.tar|\.zip)(?=/)|\.gz$")  # in a member's path
UNPACK_ERRORS = (
    *(OSError, EOFError, RuntimeError, ValueError),
    *(zlib.error, lzma.LZMAError, ZstdError, tarfile.TarError, zipfile.BadZipFile),
)


def is_archive(head: bytes) -> bool:
    return head.startswith(b"PK\x03\x04") or head[257:262] == b"ustar"


class PrefixedStream(io.BytesIO):
    """A stream whose start has been read already. `count` is called with the size of each further read."""

    def __init__(self, start: bytes, rest: Any, count: Callable[[int], None] | None = None) -> None:
        super().__init__(start)
        self._rest, self._count = rest, count
        self.bytes_read = 0

    def read(self, size: int | None = -1, /) -> bytes:
        assert size is not None and size >= 0, "a stream of unknown length is read in pieces"
        start = super().read(size)
        more: bytes = self._rest.read(size - len(start)) if len(start) < size else b""
        self.bytes_read += len(start) + len(more)
        if self._count:
            self._count(len(more))
        return start + more


def gunzipped(stream: IO[bytes]) -> IO[bytes]:
    """Its ratio is checked against the packed bytes read so far, so a large bomb is stopped as soon as a small one."""
    packed = PrefixedStream(b"", stream)
    unpacked = gzip.GzipFile(fileobj=packed)
    return PrefixedStream(b"", unpacked, lambda size: check_unpacked(unpacked.tell(), packed.bytes_read))


def read_whole(stream: IO[bytes], limit: int | None = None) -> bytes:
    content = io.BytesIO()
    while content.write(stream.read(2**20)):
        check_whole(content.tell(), limit)
    return content.getvalue()


def gunzip(raw: bytes, limit: int | None = None) -> bytes:
    """The content of a gzip file. Any other file is returned unchanged."""
    try:
        return read_whole(gunzipped(io.BytesIO(raw)), limit) if raw.startswith(b"\x1f\x8b") else raw
    except UNPACK_ERRORS as error:
        raise InputError(f"it is damaged or cut short ({error}). Copy or download it again") from None


def _release(file: IO[bytes], temporary: str | None = None) -> None:
    with suppress(OSError):
        file.close()
    if temporary:
        with suppress(OSError):
            os.remove(temporary)


class Archive:
    """An archive file on disk. A worker process opens it again by its `path`."""

    def __init__(self, path: str, file: IO[bytes] | None = None) -> None:
        self.path, self._file = path, file

    @classmethod
    def spooled(cls, stream: IO[bytes]) -> "Archive":
        """Copies a nested archive to a temporary file, which is deleted with this object.

        Where workers can reach it through /proc it has no name, so not even a killed process leaves it behind.
        """
        try:
            descriptor, path = tempfile.mkstemp(prefix=temporary_prefix())
            copy, nameless = os.fdopen(descriptor, "w+b"), f"/proc/{os.getpid()}/fd/{descriptor}"
            archive = cls(path, copy)
            weakref.finalize(archive, _release, copy, path)
            with suppress(OSError):
                if os.path.samefile(nameless, path):
                    os.remove(path)
                    archive.path = nameless
            shutil.copyfileobj(stream, copy, 2**20)
            copy.flush()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise InputError("the temporary folder has no room to unpack it. Free some space, or set TMPDIR") from None
        return archive

    @cached_property
    def _opened(self) -> zipfile.ZipFile | tarfile.TarFile:
        file = self._file or open(self.path, "rb")  # noqa: SIM115
        weakref.finalize(self, _release, file)
        file.seek(0)
        zipped = file.read(2) == b"PK"
        file.seek(0)
        return zipfile.ZipFile(file) if zipped else tarfile.TarFile(fileobj=file)

    @cached_property
    def _entries(self) -> dict[str, Any]:
        """Regular files only, so links are never followed. Of two with one name the later wins, as when unpacking."""
        if isinstance(self._opened, tarfile.TarFile):
            found: list[tuple[str, Any]] = [(m.name, m) for m in self._opened.getmembers() if m.isfile()]
        else:
            found = [(entry.filename, entry) for entry in self._opened.infolist() if not entry.is_dir()]
        if long := next((name for name, _ in found if len(name) > MAX_MEMBER_NAME), None):
            raise InputError(f"the path {long[:40]!r}... in it is over {MAX_MEMBER_NAME:,} characters long. Remove it")
        return {posixpath.normpath(valid_unicode(name).replace("\\", "/")).lstrip("/"): entry for name, entry in found}

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Each member's unpacked size."""
        return {n: e.size if isinstance(e, tarfile.TarInfo) else e.file_size for n, e in self._entries.items()}

    def version(self, name: str) -> int:
        """A member's time or checksum, to tell whether it has changed."""
        entry = self._entries[name]
        return int(entry.mtime if isinstance(entry, tarfile.TarInfo) else entry.CRC)

    @cached_property
    def folders(self) -> dict[str, frozenset[str]]:
        """What each folder holds, the top one being `.`. The names of folders end in `/`."""
        held: dict[str, set[str]] = defaultdict(set)
        for name in self._entries:
            parts = name.split("/")
            for n, part in enumerate(parts):
                held["/".join(parts[:n]) or "."].add(f"{part}/" if n < len(parts) - 1 else part)
        return {folder: frozenset(names) for folder, names in held.items()}

    def read(self, name: str, limit: int | None = None) -> bytes:
        check_whole(self.sizes[name], limit)
        try:
            with self.open(name) as stream:
                return read_whole(stream, limit)  # in pieces, since its stated size may be false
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
