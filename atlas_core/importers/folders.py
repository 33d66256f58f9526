"""The files around a log, on disk or in an archive. Some formats spread one run over several."""

import os
import posixpath
from collections.abc import Callable, Mapping
from pathlib import Path

# A log may name other files, and must not lead its reader far from where it lies.
_FURTHEST_UP = 3


class Folder:
    """A log's folder. Paths are relative to it, with `/`. This one is empty, as for a download."""

    def read(self, path: str) -> bytes | None:
        """None where there is no such file."""
        near = _near(path)
        return None if near is None else self._read(near)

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


def _near(path: str) -> str | None:
    path = posixpath.normpath(path.replace("\\", "/"))
    far = path.startswith("/") or ":" in path[:2] or "\0" in path or path.split("/").count("..") > _FURTHEST_UP
    return None if far else path


class DiskFolder(Folder):
    def __init__(self, path: Path, read: Callable[[Path], bytes]) -> None:
        self.path, self._read_file = path, read
        self.consulted: set[str] = set()  # a change to any of these may change what the log gives

    def on_disk(self, path: str = ".") -> Path | None:
        near = _near(path)
        return None if near is None else Path(os.path.normpath(self.path / near))

    def _consult(self, path: str) -> Path:
        full = os.path.normpath(self.path / path)
        self.consulted.add(full)
        return Path(full)

    def _read(self, path: str) -> bytes | None:
        file = self._consult(path)
        try:
            return self._read_file(file) if os.path.isfile(file) else None
        except OSError:
            return None

    def _names(self, path: str) -> set[str]:
        try:
            with os.scandir(self._consult(path)) as entries:
                return {entry.name + "/" * entry.is_dir() for entry in entries}
        except OSError:
            return set()


class ArchiveFolder(Folder):
    def __init__(self, members: Mapping[str, Callable[[], bytes]], path: str) -> None:
        self.members, self.path = members, path

    def _read(self, path: str) -> bytes | None:
        member = self.members.get(posixpath.normpath(posixpath.join(self.path, path)))
        return member() if member else None

    def _names(self, path: str) -> set[str]:
        prefix = f"{posixpath.normpath(posixpath.join(self.path, path))}/".removeprefix("./")
        inside = (name.removeprefix(prefix).partition("/") for name in self.members if name.startswith(prefix))
        return {first + slash for first, slash, _ in inside}
