"""The hash that tells whether Agent Atlas has changed since a file was imported, or differs on a cluster's worker."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from atlas_core.paths import DATA_DIR

_PACKAGE = Path(__file__).resolve().parents[1]
_DATA_FILES = ("procedures/*.toml", "taxonomies/*.toml", "measurements/sources.csv")


def hash_files(folder: Path, files: Iterable[Path]) -> str:
    """Of the files' paths within the folder, and their content. Line endings do not count."""
    hashed = hashlib.sha256()
    for name in sorted(file.relative_to(folder).as_posix() for file in files):
        hashed.update(name.encode() + b"\0" + (folder / name).read_bytes().replace(b"\r\n", b"\n") + b"\0")
    return hashed.hexdigest()[:16]


@cache
def source_hash() -> str:
    """Of the package's source, and the data files that an import reads.

    It takes the whole package, because a list of the folders that matter goes out of date when code moves.
    """
    source = (file for pattern in ("*.py", "*.sql") for file in _PACKAGE.rglob(pattern))
    library = (file for file in source if not file.is_relative_to(_PACKAGE / "app"))  # a wheel's dashboard and data
    data = (file for pattern in _DATA_FILES for file in DATA_DIR.glob(pattern))
    return hash_files(_PACKAGE, library) + hash_files(DATA_DIR, data)
