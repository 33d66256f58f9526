"""Finds a corpus's tables in the zips, folders and files that were downloaded."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from atlas_core.errors import InputError
from atlas_core.files.archives import UNPACK_ERRORS, Archive
from atlas_core.files.sheets import Layout, Sheet, SheetReader
from atlas_core.files.tables import read_bytes

_TEXT, _WORKBOOKS = (".txt", ".csv", ".tsv"), (".xlsx", ".xls", ".ods")
# A release has some forty workbooks, and opening the largest takes seconds.
_WANTED_WORKBOOK = re.compile(r"task|dwa|zone|rating|occupation|skills_", re.I)
_RELEASE_IN_README = re.compile(rb"O\*NET\W{0,3}(\d+\.\d+) Database")
_RELEASE_IN_NAME = re.compile(r"db_(\d+)_(\d+)")


@dataclass
class Download:
    place: str
    sheets: dict[str, Sheet] = field(default_factory=dict)  # by the layout's name
    release: str | None = None

    def needed(self, layout: Layout) -> Sheet:
        sheet = self.sheets.get(layout.name)
        if sheet is None or sheet.rows.empty:
            raise InputError(
                f"{self.place}: found no {layout.name} table with rows (columns {', '.join(layout.required)}). "
                "Name the whole download, or that file as well."
            )
        return sheet


def _worth_opening(name: str) -> bool:
    path = PurePath(name)
    if path.name.startswith((".", "~$")):
        return False
    suffix = path.suffix.lower()
    return suffix in _TEXT or (suffix in _WORKBOOKS and bool(_WANTED_WORKBOOK.search(path.name)))


def _unzipped(path: Path) -> Iterator[tuple[str, bytes]]:
    try:
        archive = Archive(str(path))
        for name in filter(_worth_opening, sorted(archive.sizes)):
            yield f"{path}/{name}", archive.read(name)
    except InputError as error:
        raise InputError(f"{path}/{name}: {error}.") from None
    except UNPACK_ERRORS as error:
        raise InputError(f"{path} cannot be unzipped ({error}). Check the path, or download it again.") from None


def _members(path: Path) -> Iterator[tuple[str, bytes]]:
    if not path.is_dir():
        yield from _unzipped(path)
        return
    for file in sorted(path.rglob("*")):
        if file.is_file() and _worth_opening(file.name):
            yield str(file), read_bytes(file)


def _add_sheet(found: dict[str, Sheet], sheet: Sheet) -> None:
    earlier = found.setdefault(sheet.layout.name, sheet)
    if not earlier.rows.equals(sheet.rows):
        raise InputError(
            f"{earlier.file} and {sheet.file} are both {sheet.layout.name} tables. "
            "Name one release's folder, and any table that it lacks as a file."
        )


def open_download(paths: Sequence[Path], layouts: Sequence[Layout], reader: SheetReader) -> Download:
    """A file that is named directly replaces the same table in a folder or zip."""
    download = Download(", ".join(map(str, paths)))
    named: dict[str, Sheet] = {}
    for path in (path.expanduser() for path in paths):
        if not (path.is_dir() or path.suffix.lower() == ".zip"):
            if (sheet := reader.find(str(path), read_bytes(path), *layouts)) is None:
                raise InputError(f"{path} is no O*NET or ESCO table. docs/coverage.md lists their columns.")
            _add_sheet(named, sheet)
            continue
        for file, raw in _members(path):
            if stated := _RELEASE_IN_README.match(raw.removeprefix(b"\xef\xbb\xbf")):
                download.release = stated[1].decode()
            elif sheet := reader.find(file, raw, *layouts):
                _add_sheet(download.sheets, sheet)
                if not download.release and (in_name := _RELEASE_IN_NAME.search(file)):
                    download.release = ".".join(in_name.groups())
    download.sheets |= named
    return download
