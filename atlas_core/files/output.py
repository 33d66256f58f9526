"""Writes files whole or not at all. `Workspace.output` adds the checks that need the database."""

import errno
import filecmp
import os
import stat
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from atlas_core.errors import InputError, UsageError

PathLike = str | os.PathLike[str]


@contextmanager
def write_errors(name: PathLike) -> Iterator[None]:
    """Turns an OSError into a message about this file."""
    try:
        yield
    except BrokenPipeError:  # the reader has seen enough, as with `| head`
        raise
    except OSError as error:
        fix = "Free some space and try again" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Check its folder"
        raise InputError(f"{name} cannot be written: {error.strerror}. {fix}.") from None


def _status(file: Path | int) -> os.stat_result | None:
    try:
        return os.stat(file)
    except OSError:
        return None


def _standard_descriptor(status: os.stat_result) -> int | None:
    """1 or 2, if this is the file that standard output or standard error goes to."""
    return next((n for n in (1, 2) if (own := _status(n)) and os.path.samestat(status, own)), None)


def is_stream(path: PathLike) -> bool:
    """True for a device, a pipe, and standard output wherever it goes. They are written to, never replaced."""
    status = _status(Path(path).expanduser())
    if status is None or stat.S_ISDIR(status.st_mode):
        return False
    return not stat.S_ISREG(status.st_mode) or _standard_descriptor(status) is not None


@dataclass(frozen=True)
class Change:
    name: Path  # as the user gave it
    target: Path  # with links followed
    draft: Path | None  # None removes the target

    @property
    def is_identical(self) -> bool:
        return self.draft is not None and self.target.is_file() and filecmp.cmp(self.draft, self.target, shallow=False)


class Output:
    """Each file is written to a draft of its own, beside it. They all take their places when the `with` block ends.

    An error, such as a full disk, discards the drafts and leaves every file as it was. `check` is given each
    file's name and real path beforehand, and raises to refuse it.
    """

    def __init__(self, check: Callable[[Path, Path], None] = lambda name, target: None) -> None:
        self._check = check
        self.changes: list[Change] = []
        self._new_folders: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                self._commit()
        finally:
            self.discard()

    @contextmanager
    def open(self, path: PathLike) -> Iterator[BinaryIO]:
        if os.fspath(path).endswith(("/", os.sep)):
            raise UsageError(f"{path} is a folder. Name a file in it.")
        name = Path(path).expanduser()
        with write_errors(name):
            target = Path(os.path.realpath(name))
            if target.is_dir():
                raise UsageError(f"{name} is a folder. Name a file in it.")
            self._check(name, target)
            try:
                old = name.stat()
            except FileNotFoundError:
                old = None
            if old and is_stream(name):
                # A copy of the descriptor shares its position, so `>>` appends and later prints follow.
                descriptor = _standard_descriptor(old)
                with open(os.dup(descriptor) if descriptor else name, "wb") as stream:
                    yield stream
                return
            if old and not os.access(target, os.W_OK):
                raise InputError(f"{name} is read-only. Name another file, or allow writing to it.")
            draft = target.with_name(f".atlas-{uuid.uuid4().hex[:16]}.part")
            self.changes.append(Change(name, target, draft))
            mode = 0o600 if old else 0o666  # less the umask
            with open(draft, "xb", opener=lambda file, flags: os.open(file, flags, mode)) as stream:
                yield stream
                if old:
                    stream.flush()
                    os.fsync(stream.fileno())  # some file systems report a full disk only now
                    _copy_access(old, draft)

    def write(self, path: PathLike, content: bytes) -> None:
        with self.open(path) as stream:
            stream.write(content)

    def write_in(self, folder: Path, name: str, content: bytes) -> None:
        """Like `write`, but creates the folders on the way."""
        if folder.expanduser().is_file() or is_stream(folder):
            raise UsageError(f"{folder} is a file. Name a folder.")
        path = folder.expanduser() / name
        with write_errors(path):
            self._new_folders += reversed([parent for parent in path.parents if not parent.exists()])
            path.parent.mkdir(parents=True, exist_ok=True)
        self.write(path, content)

    def remove(self, path: Path) -> None:
        if path.is_file():
            self.changes.append(Change(path, path.parent.resolve() / path.name, None))

    def _commit(self) -> None:
        for change in self.changes:
            with write_errors(change.name):
                if change.draft:
                    change.draft.replace(change.target)
                else:
                    change.target.unlink(missing_ok=True)
        self.changes, self._new_folders = [], []

    def discard(self) -> None:
        """Gives up all that was written so far."""
        for change in self.changes:
            if change.draft:
                with suppress(OSError):
                    change.draft.unlink()
        for folder in reversed(self._new_folders):
            with suppress(OSError):
                folder.rmdir()
        self.changes, self._new_folders = [], []


def _copy_access(old: os.stat_result, draft: Path) -> None:
    """Gives the draft the old file's group, owner and mode, as far as this user and this file system allow."""
    if hasattr(os, "chown"):
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
    with suppress(OSError):
        draft.chmod(stat.S_IMODE(old.st_mode))
