"""Writes files into a user's folder. It replaces or removes only its own files, and only if they are unedited."""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from atlas_core.errors import InputError, UsageError
from atlas_core.files.output import Output, write_errors

_RECORD = ".atlas-files.json"


@dataclass(frozen=True)
class WrittenFiles:
    folder: Path
    files: tuple[str, ...]
    kept: tuple[str, ...]  # edited since they were written, and so left as they are
    notes: tuple[str, ...] = ()


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Creates the folder, and makes its writers take turns where the system can lock a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            with suppress(OSError):  # NFS cannot
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


class OutputFolder:
    """`owner` keeps one command's files apart from another's in the same folder."""

    def __init__(self, path: Path, owner: str) -> None:
        self._path, self._owner = path.expanduser(), owner
        if self._path.exists() and not self._path.is_dir():
            raise UsageError(f"{path} is a file. Name a folder with -o.")
        self._read_record()

    def _read_record(self) -> None:
        record = self._path / _RECORD
        try:
            found = json.loads(record.read_bytes()) if record.exists() else {}
            self._record: dict[str, dict[str, list[str]]] = {name: dict(files) for name, files in found.items()}
        except (OSError, ValueError, TypeError, AttributeError):
            raise InputError(
                f"{record} cannot be read, so it is unknown which files Agent Atlas wrote. Name another folder."
            ) from None
        self._own = {name: sums for name, sums in self._record.get(self._owner, {}).items() if self._is_inside(name)}

    def _is_inside(self, name: str) -> bool:
        """True if the path is inside the folder, and not reached through a symbolic link."""
        path = self._path.resolve() / name
        return path.resolve() == path and path.is_relative_to(self._path.resolve())

    def _is_unedited(self, name: str) -> bool:
        path = self._path / name
        return path.is_file() and checksum(path.read_bytes()) in self._own.get(name, ())

    def check_free(self, names: Iterable[str]) -> None:
        taken = [n for n in names if n not in self._own and ((self._path / n).exists() or not self._is_inside(n))]
        if taken:
            shown = ", ".join([*taken[:3], "..."] if len(taken) > 3 else taken)
            raise UsageError(
                f"{self._path} holds {shown}, which this command did not write. Nothing was changed; "
                "name another folder with -o."
            )

    def _record_with(self, own: Mapping[str, list[str]]) -> bytes:
        return (json.dumps(self._record | {self._owner: dict(own)}, indent=1, sort_keys=True) + "\n").encode()

    def write(
        self,
        files: Mapping[str, bytes],
        writing: AbstractContextManager[Output],
        prune: bool,
        notes: Iterable[str] = (),
    ) -> WrittenFiles:
        """With `prune`, also removes the files that an earlier call wrote and this one does not."""
        if not files:
            return WrittenFiles(self._path, (), (), tuple(notes))
        with write_errors(self._path), _locked(self._path):
            self._read_record()  # again: another command may have written meanwhile
            self.check_free(files)
            kept = [name for name in files if (self._path / name).exists() and not self._is_unedited(name)]
            fresh = {name: [checksum(content)] for name, content in files.items() if name not in kept}
            stale = [name for name in self._own if prune and name not in files and self._is_unedited(name)]
            with writing as output:
                # Record both the old and the new checksums first, so that an interrupted call can be repeated.
                both = self._own | {name: [*self._own.get(name, ()), *sums] for name, sums in fresh.items()}
                output.write_in(self._path, _RECORD, self._record_with(both))
                for name in fresh:
                    output.write_in(self._path, name, files[name])
                for name in stale:
                    output.remove(self._path / name)
                left = {name: sums for name, sums in self._own.items() if name not in stale}
                output.write_in(self._path, _RECORD, self._record_with(left | fresh))
            for name in stale:
                for parent in list(Path(name).parents)[:-1]:
                    with suppress(OSError):  # it is not empty
                        (self._path / parent).rmdir()
        return WrittenFiles(self._path, tuple(fresh), tuple(kept), tuple(notes))
