"""Uploaded files as a temporary folder. A browser may send any name, so none is trusted."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from atlas_core.errors import InputError
from atlas_core.files.temporary import temporary_prefix

T = TypeVar("T")
Upload = tuple[str, bytes]  # a file's name and content
_LONGEST_NAME = 200  # bytes; file systems allow 255
_DEEPEST = 12
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # Windows opens these in any folder


def safe_path(name: str) -> Path:
    """A relative path that keeps the folders and the ending, by which some formats are recognised."""
    parts = []
    for part in re.split(r"[/\\]", name):
        part = re.sub(r'[\x00-\x1f<>:"|?*]', "_", part)
        part = part.encode("utf-8", "replace")[-_LONGEST_NAME:].decode("utf-8", "ignore").rstrip(". ")
        if part:
            parts.append(f"_{part}" if _DEVICE.match(part) else part)
    # An import skips hidden folders, but uploaded logs may come from one.
    folders = [part.lstrip(".") for part in parts[-_DEEPEST:-1]]
    return Path(*folders, *parts[-1:] or ["upload"])


@contextmanager
def uploaded(files: Sequence[Upload]) -> Iterator[tuple[Path, Path]]:
    """The folder, and what to import: a lone file by name, so that it is refused with a reason and not skipped."""
    with TemporaryDirectory(prefix=temporary_prefix()) as made:
        folder = target = Path(made, "upload")  # a model that nothing names may be called after its folder
        folder.mkdir()
        for n, (name, content) in enumerate(files, start=1):
            target = folder / safe_path(name)
            if target.exists():
                target = folder / f"upload {n}" / safe_path(name)
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content)
            except OSError as error:
                raise InputError(
                    f"{name} cannot be saved to a temporary folder: {error.strerror}. Use `atlas import`."
                ) from None
        yield folder, target if len(files) == 1 else folder


def load_file(load: Callable[[Path], T], path: str | os.PathLike[str], content: bytes | None) -> T:
    """Calls `load` on the file at `path`, or on a temporary file with `content`, which errors then call `path`."""
    if content is None:
        return load(Path(path))
    with uploaded([(str(path), content)]) as (_, copy):
        try:
            return load(copy)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(path))) from None
