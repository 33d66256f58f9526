"""One run's folder, read-only. It is indexed once, and nothing outside the index can be opened."""

import codecs
import os
import posixpath
import stat
import threading
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path, PurePath

from atlas_core.errors import InputError
from atlas_core.files.archives import UNPACK_ERRORS, Archive, gunzipped
from atlas_core.files.encoding import NON_ASCII, decode_text
from atlas_core.files.folders import ArchiveFolder, Folder, Stamp, stamp
from atlas_core.files.pdf import is_pdf, pdf_text
from atlas_core.importers.research.reviews import RUN_RECORDS, is_review_form, is_review_name, is_scored_record
from atlas_core.records import digest

MAX_ENTRIES = 20_000
MAX_BYTES = 16 * 2**20  # of one file; a longer one gives its beginning and its end
_MAX_IN_MEMORY = 256 * 2**20
_ARCHIVE_LOCK = threading.Lock()  # judges' threads share an open archive
_INSTALLED = frozenset({"node_modules", "site-packages", "__pycache__"})
_AIDER_HISTORY = ".aider.chat.history.md"  # hidden, but it is the run's log
_UTF16_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Without these, opening what has since become a link or a pipe would follow it or wait for ever.
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


class Unreadable(Exception):
    """A file cannot be read as text. The message says why."""


@dataclass(frozen=True)
class Entry:
    size: int = 0
    withheld: str = ""  # why it is never opened
    path: Path | None = None
    identity: tuple[int, int, int] = (0, 0, 0)  # device, inode and time of change


def _reason_withheld(name: str) -> str:
    if name.startswith(".") and name != _AIDER_HISTORY:
        return "hidden, as it may hold keys"
    return "installed packages or a cache" if name in _INSTALLED else ""


def _decode(raw: bytes) -> str:
    if b"\0" in raw[:8192] and not raw.startswith(_UTF16_BOMS):
        raise Unreadable("it is a binary file")
    try:
        text = decode_text(raw).text
    except InputError:  # a run's output is evidence even where it is damaged
        text = raw.decode("utf-16" if raw.startswith(_UTF16_BOMS) else "utf-8", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


class Artifacts(ABC):
    """`entries` is by path from the folder, with `/`. `complete` is false where some could not be listed.

    Reviews and scores of the run are in `reviews` and not in `entries`, so nothing lists, reads or searches them.
    """

    def __init__(self, root: PurePath) -> None:
        self.root = Path(root)
        self.entries: dict[str, Entry] = {}
        self.reviews: dict[str, Entry] = {}
        self.complete = True
        self._pdf_texts: dict[str, str] = {}

    @property
    def files(self) -> list[str]:
        return sorted(name for name, entry in self.entries.items() if not entry.withheld)

    @property
    def files_digest(self) -> str:
        """Hash of the files' names, sizes and times. It cannot be computed without access to the folder."""
        entries = sorted((self.entries | self.reviews).items())
        return digest([(name, entry.size, str(entry.identity[2])) for name, entry in entries if not entry.withheld])

    @cached_property
    def _folders(self) -> dict[str, set[str]]:
        held = defaultdict(set)
        for parts in (name.split("/") for name in (*self.files, *self.reviews)):
            for n, part in enumerate(parts):
                held["/".join(parts[:n]) or "."].add(f"{part}/" if n < len(parts) - 1 else part)
        return dict(held)

    def names(self, path: str = ".") -> list[str]:
        """For an importer: what a folder holds, as `Folder.names` gives it, reviews included."""
        return sorted(self._folders.get(posixpath.normpath(path), ()))

    def names_below(self, folder: str) -> Callable[[str], list[str]]:
        """As `names`, for paths from one of its folders."""
        return lambda path: self.names(f"{folder}/{path}")

    def _open_entry(self, name: str) -> Entry:
        entry = self.entries.get(name)
        if entry is None or entry.withheld:
            raise Unreadable(f"it is withheld ({entry.withheld})" if entry else "the folder has no such file")
        return entry

    def raw(self, name: str, limit: int = MAX_BYTES) -> bytes:
        return self._whole(name, self._open_entry(name), limit)

    def text(self, name: str) -> str:
        """Of a PDF, the text on its pages."""
        entry = self._open_entry(name)
        if name.lower().endswith(".pdf"):
            return self._pdf_text(name)
        if entry.size <= MAX_BYTES:
            return _decode(self._bytes(name, entry, 0, MAX_BYTES))
        head = self._bytes(name, entry, 0, MAX_BYTES // 2)
        tail = self._bytes(name, entry, (entry.size - MAX_BYTES // 2) // 2 * 2, MAX_BYTES // 2)
        if head.startswith(_UTF16_BOMS):
            tail = head[:2] + tail
        else:
            head, tail = head.rstrip(NON_ASCII), tail.lstrip(NON_ASCII)
        gap = f"[{entry.size - MAX_BYTES:,} bytes are left out here, and lines after this are numbered without them]"
        return f"{_decode(head)}\n{gap}\n{_decode(tail)}"

    def whole_text(self, name: str) -> str:
        """For an importer: a log with nothing left out, or a record that is withheld because it holds a score."""
        raw = self._whole(name, self.reviews.get(name) or self._open_entry(name), _MAX_IN_MEMORY)
        return _decode(raw if raw.startswith(_UTF16_BOMS) else raw.replace(b"\0", b""))  # commands print NULs

    def _whole(self, name: str, entry: Entry, limit: int) -> bytes:
        if entry.size > limit:
            raise Unreadable(f"it is over {limit // 2**20} MB")
        return self._bytes(name, entry, 0, entry.size)

    def _pdf_text(self, name: str) -> str:
        if name not in self._pdf_texts:
            raw = self.raw(name, _MAX_IN_MEMORY)
            try:
                self._pdf_texts[name] = pdf_text(raw) if is_pdf(raw) else _decode(raw)
            except InputError as error:
                raise Unreadable(str(error)) from None
        if not self._pdf_texts[name]:
            raise Unreadable("it is a PDF without text, such as a scan or a picture")
        return self._pdf_texts[name]

    def _is_review(self, name: str) -> bool:
        if is_review_name(name):
            return True
        if name.endswith(".json") and "/" not in name:
            with suppress(Unreadable):
                text = self.text(name)
                return is_review_form(text) or (name in RUN_RECORDS and is_scored_record(text))
        return False

    def _withhold_reviews(self) -> None:
        self.reviews = {name: self.entries.pop(name) for name in self.files if self._is_review(name)}

    @abstractmethod
    def _bytes(self, name: str, entry: Entry, start: int, size: int) -> bytes: ...


class DiskArtifacts(Artifacts):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._list(root)
        self._withhold_reviews()

    def _list(self, root: Path) -> None:
        waiting = deque([(root, "")])
        while waiting:
            folder, prefix = waiting.popleft()
            try:
                for name in sorted(os.listdir(folder)):
                    if len(self.entries) + len(waiting) >= MAX_ENTRIES:
                        self.complete = False
                        return
                    shown = prefix + name.encode("utf-8", "replace").decode()
                    if (entry := self._entry(folder / name)) is None:
                        waiting.append((folder / name, f"{shown}/"))
                    else:
                        self.entries[shown] = entry
            except OSError:
                self.complete = False

    @staticmethod
    def _entry(path: Path) -> Entry | None:
        """None for a folder to go into."""
        status = path.lstat()
        # Windows' junctions are folders to lstat, and only resolving them shows otherwise.
        if stat.S_ISLNK(status.st_mode) or (stat.S_ISDIR(status.st_mode) and path.resolve() != path):
            return Entry(withheld="a link, which is never followed")
        if reason := _reason_withheld(path.name):
            return Entry(withheld=reason)
        if stat.S_ISDIR(status.st_mode):
            return None
        if not stat.S_ISREG(status.st_mode):
            return Entry(withheld="not an ordinary file")
        return Entry(status.st_size, path=path, identity=(status.st_dev, status.st_ino, status.st_mtime_ns))

    def _bytes(self, name: str, entry: Entry, start: int, size: int) -> bytes:
        assert entry.path, "every file that is not withheld has one"
        try:
            with open(os.open(entry.path, _OPEN_FLAGS), "rb") as stream:
                status = os.fstat(stream.fileno())
                if (status.st_dev, status.st_ino, status.st_mtime_ns) != entry.identity:
                    raise Unreadable("it has changed since the folder was listed")
                stream.seek(start)
                return stream.read(size)
        except OSError as error:
            raise Unreadable(f"it cannot be opened ({error.strerror})") from None


class MemoryArtifacts(Artifacts):
    """Files that are held in memory."""

    def __init__(self, content: Mapping[str, bytes]) -> None:
        super().__init__(PurePath())
        self._content = content
        self.entries = {name: Entry(len(raw)) for name, raw in content.items()}
        self._withhold_reviews()

    def text(self, name: str) -> str:
        """A transcript is never cut, however long."""
        return super().text(name) if name.lower().endswith(".pdf") else _decode(self.raw(name, 2**63))

    def _bytes(self, name: str, entry: Entry, start: int, size: int) -> bytes:
        return self._content[name][start : start + size]


class ArchivedArtifacts(Artifacts):
    """The folder at `place` from `folder`. Its `root` is the archive's path, followed by the folder's path in it."""

    def __init__(self, folder: ArchiveFolder, place: str, root: PurePath) -> None:
        super().__init__(root)
        self._folder, self._place = folder, place
        waiting = deque([""])
        while waiting and len(self.entries) < MAX_ENTRIES:
            prefix = waiting.popleft()
            for name in folder.names(f"{place}/{prefix}"):
                if reason := _reason_withheld(name.rstrip("/")):
                    self.entries[prefix + name.rstrip("/")] = Entry(withheld=reason)
                elif name.endswith("/"):
                    waiting.append(prefix + name)
                else:
                    size, version = folder.size_and_version(f"{place}/{prefix}{name}")
                    self.entries[prefix + name] = Entry(size, identity=(0, 0, version))
        self.complete = len(self.entries) < MAX_ENTRIES
        self._withhold_reviews()

    def _bytes(self, name: str, entry: Entry, start: int, size: int) -> bytes:
        try:
            with _ARCHIVE_LOCK:
                return (self._folder.read(f"{self._place}/{name}") or b"")[start : start + size]
        except InputError as error:
            self.complete = False
            raise Unreadable(str(error)) from None


def artifacts_in(folder: Folder, path: PurePath) -> Artifacts:
    """All of a folder that an import has reached, at `path`."""
    if isinstance(folder, ArchiveFolder):
        return ArchivedArtifacts(folder, ".", path)
    folder.names()  # raises on a worker that cannot see it
    return DiskArtifacts(Path(path).resolve())


@lru_cache(maxsize=2)
def _opened_archive(path: Path, cache_key: Stamp) -> Archive:
    with path.open("rb") as stream:
        packed = stream.read(2) == b"\x1f\x8b"
        stream.seek(0)
        archive = Archive.spooled(gunzipped(stream)) if packed else Archive(str(path))
    _ = archive.folders  # listed here, under the lock
    return archive


def open_artifacts(root: Path) -> Artifacts:
    """A linked folder, on disk or in an archive. One that has gone has no files."""
    if archive := next(filter(os.path.isfile, (root, *root.parents)), None):
        with suppress(InputError, *UNPACK_ERRORS):
            with _ARCHIVE_LOCK:
                opened = _opened_archive(archive, stamp(archive))
            return ArchivedArtifacts(ArchiveFolder(opened, root.relative_to(archive).as_posix()), ".", root)
    return DiskArtifacts(root)
