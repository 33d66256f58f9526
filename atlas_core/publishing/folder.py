"""Writes files into a user's folder, and touches none but those that it wrote before and that are as it left them."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from atlas_core.errors import InputError, UsageError

_RECORD = ".atlas-files.json"


@dataclass(frozen=True)
class Written:
    folder: Path
    files: tuple[str, ...]
    kept: tuple[str, ...]  # edited since they were written, and so left as they are
    notes: tuple[str, ...] = ()


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Folder:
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
                f"{record} cannot be read, so whose files these are is unknown. Name another folder."
            ) from None
        self._own = {name: sums for name, sums in self._record.get(owner, {}).items() if self._inside(name)}

    def _inside(self, name: str) -> bool:
        """And reached through no link."""
        path = self._path.resolve() / name
        return path.resolve() == path and path.is_relative_to(self._path.resolve())

    def _as_left(self, name: str) -> bool:
        path = self._path / name
        return path.is_file() and checksum(path.read_bytes()) in self._own.get(name, ())

    def check_free(self, names: Iterable[str]) -> None:
        taken = [n for n in names if n not in self._own and ((self._path / n).exists() or not self._inside(n))]
        if taken:
            shown = ", ".join(taken[:3]) + ", ..." * (len(taken) > 3)
            raise UsageError(
                f"{self._path} holds {shown}, which this command did not write. Nothing was changed; "
                "name another folder with -o."
            )

    def _remember(self, own: Mapping[str, list[str]]) -> None:
        record = self._record | {self._owner: dict(own)}
        draft = self._path / f"{_RECORD}.part"
        draft.write_text(json.dumps(record, indent=1, sort_keys=True) + "\n", encoding="utf-8")
        draft.replace(self._path / _RECORD)

    def write(self, files: Mapping[str, bytes], prune: bool, notes: Iterable[str] = ()) -> Written:
        """With `prune`, what an earlier call wrote and this one does not is removed."""
        self.check_free(files)
        try:
            kept = [name for name in files if (self._path / name).exists() and not self._as_left(name)]
            fresh = {name: [checksum(content)] for name, content in files.items() if name not in kept}
            stale = [name for name in self._own if prune and name not in files and self._as_left(name)]
            self._path.mkdir(parents=True, exist_ok=True)
            # Both versions are ours until the end, so that an interrupted call can be repeated.
            self._remember(self._own | {name: [*self._own.get(name, ()), *sums] for name, sums in fresh.items()})
            for name in fresh:
                (self._path / name).parent.mkdir(parents=True, exist_ok=True)
                (self._path / name).write_bytes(files[name])
            for name in stale:
                (self._path / name).unlink()
                for parent in list(Path(name).parents)[:-1]:
                    if not any((self._path / parent).iterdir()):
                        (self._path / parent).rmdir()
            self._remember({name: sums for name, sums in self._own.items() if name not in stale} | fresh)
        except OSError as error:
            place = error.filename or self._path
            raise InputError(f"{place} cannot be written: {error.strerror}. Check its folder.") from None
        return Written(self._path, tuple(fresh), tuple(kept), tuple(notes))
