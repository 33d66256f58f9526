"""One run's folder, read-only. It is indexed once, and nothing outside the index can be opened."""

import codecs
import os
import stat
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from atlas_core.errors import InputError
from atlas_core.files.encoding import NON_ASCII, decode_text
from atlas_core.files.folders import Folder
from atlas_core.records import digest

MAX_ENTRIES = 20_000
MAX_BYTES = 16 * 2**20  # of one file; a longer one gives its beginning and its end
_MAX_IN_MEMORY = 256 * 2**20
_INSTALLED = frozenset({"node_modules", "site-packages", "__pycache__"})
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
    if name.startswith("."):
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
    """`entries` is by path from the folder, with `/`. `complete` is false where some could not be listed."""

    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.complete = True

    @property
    def files(self) -> list[str]:
        return sorted(name for name, entry in self.entries.items() if not entry.withheld)

    def text(self, name: str) -> str:
        entry = self.entries.get(name)
        if entry is None or entry.withheld:
            raise Unreadable(f"it is withheld ({entry.withheld})" if entry else "the folder has no such file")
        return self._text(name, entry)

    @abstractmethod
    def _text(self, name: str, entry: Entry) -> str: ...


class DiskArtifacts(Artifacts):
    def __init__(self, root: Path) -> None:
        super().__init__()
        self.root = root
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

    @property
    def files_digest(self) -> str:
        """Hash of the files' names, sizes and times. It cannot be computed without access to the folder."""
        return digest([(name, self.entries[name].size, str(self.entries[name].identity[2])) for name in self.files])

    def _text(self, name: str, entry: Entry) -> str:
        assert entry.path, "every file that is not withheld has one"
        try:
            with open(os.open(entry.path, _OPEN_FLAGS), "rb") as stream:
                status = os.fstat(stream.fileno())
                if (status.st_dev, status.st_ino, status.st_mtime_ns) != entry.identity:
                    raise Unreadable("it has changed since the folder was listed")
                if entry.size <= MAX_BYTES:
                    return _decode(stream.read(MAX_BYTES))
                head = stream.read(MAX_BYTES // 2)
                stream.seek((entry.size - MAX_BYTES // 2) // 2 * 2)
                tail = (head[:2] if head.startswith(_UTF16_BOMS) else b"") + stream.read(MAX_BYTES // 2)
        except OSError as error:
            raise Unreadable(f"it cannot be opened ({error.strerror})") from None
        if not head.startswith(_UTF16_BOMS):
            head, tail = head.rstrip(NON_ASCII), tail.lstrip(NON_ASCII)
        gap = f"[{entry.size - MAX_BYTES:,} bytes are left out here, and lines after this are numbered without them]"
        return f"{_decode(head)}\n{gap}\n{_decode(tail)}"


class MemoryArtifacts(Artifacts):
    """Files that are held in memory."""

    def __init__(self, content: Mapping[str, bytes]) -> None:
        super().__init__()
        self._content = content
        self.entries = {name: Entry(len(raw)) for name, raw in content.items()}

    def _text(self, name: str, entry: Entry) -> str:
        return _decode(self._content[name])


def _member_names(folder: Folder, root: str) -> Iterator[str]:
    waiting = deque([""])
    while waiting:
        prefix = waiting.popleft()
        names = [prefix + name for name in folder.names(f"{root}/{prefix}") if not _reason_withheld(name.rstrip("/"))]
        waiting += [name for name in names if name.endswith("/")]
        yield from (name for name in names if not name.endswith("/"))


def archived_artifacts(folder: Folder, root: str) -> Artifacts:
    """Reads a folder of an archive into memory."""
    content: dict[str, bytes] = {}
    size, complete = 0, False
    with suppress(InputError):  # with a huge or damaged file, the run is still imported, but its numbers go unchecked
        for name in _member_names(folder, root):
            content[name] = folder.read(f"{root}/{name}") or b""
            size += len(content[name])
            if size > _MAX_IN_MEMORY or len(content) > MAX_ENTRIES:
                break
        else:
            complete = True
    artifacts = MemoryArtifacts(content)
    artifacts.complete = complete
    return artifacts
