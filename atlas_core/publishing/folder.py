"""Writes files into a user's folder. It replaces or removes only its own files, and only if they are unedited."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from atlas_core.errors import InputError, UsageError

_RECORD = ".atlas-files.json"


@dataclass(frozen=True)
class WrittenFiles:
    folder: Path
    files: tuple[str, ...]
    kept: tuple[str, ...]  # edited since they were written, and so left as they are
    notes: tuple[str, ...] = ()


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class OutputFolder:
    """`owner` keeps one command's files apart from another's in the same folder."""

    def __init__(self, path: Path, owner: str) -> None:
        self._path, self._owner = path.expanduser(), owner
        if self._path.exists() and not self._path.is_dir():
            raise UsageError(f"{path} is a file. Name a folder with -o.")
        record = self._path / _RECORD
        try:
            found = json.loads(record.read_bytes()) if record.exists() else {}
            self._record: dict[str, dict[str, list[str]]] = {name: dict(files) for name, files in found.items()}
        except (OSError, ValueError, TypeError, AttributeError):
            raise InputError(
                f"{record} cannot be read, so it is unknown which files Agent Atlas wrote. Name another folder."
            ) from None
        self._own = {name: sums for name, sums in self._record.get(owner, {}).items() if self._is_inside(name)}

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

    def _save_record(self, own: Mapping[str, list[str]]) -> None:
        record = self._record | {self._owner: dict(own)}
        draft = self._path / f"{_RECORD}.part"
        draft.write_text(json.dumps(record, indent=1, sort_keys=True) + "\n", encoding="utf-8")
        draft.replace(self._path / _RECORD)

    def write(self, files: Mapping[str, bytes], prune: bool, notes: Iterable[str] = ()) -> WrittenFiles:
        """With `prune`, also removes the files that an earlier call wrote and this one does not."""
        self.check_free(files)
        try:
            kept = [name for name in files if (self._path / name).exists() and not self._is_unedited(name)]
            fresh = {name: [checksum(content)] for name, content in files.items() if name not in kept}
            stale = [name for name in self._own if prune and name not in files and self._is_unedited(name)]
            self._path.mkdir(parents=True, exist_ok=True)
            # Record both the old and the new checksums first, so that an interrupted call can be repeated.
            self._save_record(self._own | {name: [*self._own.get(name, ()), *sums] for name, sums in fresh.items()})
            for name in fresh:
                (self._path / name).parent.mkdir(parents=True, exist_ok=True)
                (self._path / name).write_bytes(files[name])
            for name in stale:
                (self._path / name).unlink()
                for parent in list(Path(name).parents)[:-1]:
                    if not any((self._path / parent).iterdir()):
                        (self._path / parent).rmdir()
            self._save_record({name: sums for name, sums in self._own.items() if name not in stale} | fresh)
        except OSError as error:
            place = error.filename or self._path
            raise InputError(f"{place} cannot be written: {error.strerror}. Check its folder.") from None
        return WrittenFiles(self._path, tuple(fresh), tuple(kept), tuple(notes))
