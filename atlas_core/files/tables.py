"""The one table reader: delimited text, a workbook, Parquet or JSON records, to a header and rows of text."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from atlas_core.errors import InputError
from atlas_core.files.archives import UNPACK_ERRORS, Archive, gunzip, is_archive
from atlas_core.files.document import Document
from atlas_core.files.encoding import NUL_BYTES, UTF_8, DecodedText, decode_text
from atlas_core.files.json_text import decode_document
from atlas_core.files.limits import check_cells, check_unpacked, check_whole
from atlas_core.files.parquet import check_parquet_size, is_parquet, parquet_file, parquet_rows
from atlas_core.files.workbooks import NumberedRows, workbook_sheets
from atlas_core.text import counted, normalize_name

if TYPE_CHECKING:
    import pandas as pd

MISSING_VALUES = ("", "n/a", "na", "nan", "null", "none", "-", "–", "#n/a", "\\n")
_HEADER_WITHIN = 30  # rows
_HEADER_LINES = 5  # a quoted column name may hold line breaks
_DELIMITERS = "\t,;|"
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".ods")
_WORKBOOK_MEMBERS = re.compile(rb"xl/workbook\.|mimetypeapplication/vnd\.oasis")
_FORMULA_ESCAPE = re.compile(r"^'(?='*\s*[=+\-@])")  # our exports put this before what a spreadsheet would run
Rows = Iterator[tuple[int, list[str]]]  # each with its line number
HeaderScore = Callable[[Sequence[str]], int]  # how many of a row's cells are column names that the caller knows


@dataclass(frozen=True)
class Grid:
    """One table of a file, before its columns have a meaning. Its body can be read once."""

    header: list[str]
    body: Rows
    sheet: str = ""  # its name in a workbook
    delimiter: str = ""  # in a text file
    encoding: str = UTF_8

    def rows(self, required: Iterable[str] = ()) -> "pd.DataFrame":
        """Every named column, as `columns` gives them."""
        names = [_FORMULA_ESCAPE.sub("", cell.strip()) for cell in self.header]
        positions = {name: position for position, name in enumerate(names) if name}
        return self.columns(positions, [name for name in required if name in positions])

    def columns(self, positions: Mapping[str, int], required: Iterable[str]) -> "pd.DataFrame":
        """These columns as trimmed text, indexed by line. A line may end early, but not before a `required` column."""
        import pandas as pd

        header, names = self.header, [normalize_name(cell) or cell.strip() for cell in self.header]
        counts = Counter(names)
        if twice := [header[n].strip() for n in positions.values() if counts[names[n]] > 1]:
            raise InputError(f"two columns are called {twice[0]!r}. Keep one")
        needed = max((positions[column] for column in required), default=0) + 1
        kept: dict[int, list[str]] = {}
        for line, row in self.body:
            cells = [cell.strip() for cell in row]
            if not any(cells) or row == header or (cells[0].startswith(("#", "```")) and not any(cells[1:])):
                continue
            if len(cells) < needed or any(cells[len(header) :]):
                raise InputError(
                    f"line {line} has {counted(len(cells), 'cell')} under a header of {len(header)}. "
                    "Complete or delete it, and put quotation marks round a cell that holds the delimiter"
                )
            check_cells((len(kept) + 1) * len(header), f"line {line}")
            cells += [""] * (len(header) - len(cells))
            chosen = map(cells.__getitem__, positions.values())
            kept[line] = [_FORMULA_ESCAPE.sub("", cell) if cell[:1] == "'" else cell for cell in chosen]
        return pd.DataFrame(list(kept.values()), index=list(kept), columns=list(positions), dtype=str)


def read_bytes(path: Path) -> bytes:
    try:
        check_whole(path.expanduser().stat().st_size)
        return path.expanduser().read_bytes()
    except InputError as error:
        raise InputError(f"{path}: {error}.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def read_grids(name: str, raw: bytes, score: HeaderScore, encoding: str | None = None) -> list[Grid]:
    """The file's tables, the one with the best header first. Only a workbook has several; an empty file has none.

    The header is the row with the highest score, then the widest, then the first: a title may stand above it.
    """

    def rank(cells: Sequence[str]) -> tuple[int, int]:
        return score(cells), sum(bool(cell.strip()) for cell in cells)

    raw, name = gunzip(raw), name.lower().removesuffix(".gz")
    if is_archive(raw) and not (name.endswith(_WORKBOOK_SUFFIXES) or _WORKBOOK_MEMBERS.search(raw)):
        name, raw = _only_file(raw)
    if is_parquet(raw) or name.endswith(".parquet"):
        return [_parquet_grid(raw)]
    if raw.startswith(_WORKBOOK_SIGNATURES):
        return sorted(_workbook_grids(raw, rank), key=lambda grid: rank(grid.header), reverse=True)
    decoded = decode_text(raw, encoding)
    if "\0" in decoded.text[:2]:
        raise InputError(NUL_BYTES)
    if not name.endswith((".csv", ".tsv")) and re.match(r"\s*[\[{]", decoded.text):
        return [_json_grid(complete_json(name, raw, encoding))]
    return _delimited_grids(decoded, rank)


def _only_file(raw: bytes) -> tuple[str, bytes]:
    """The name and content of the one file in an archive. Hidden ones, such as macOS adds, do not count."""
    try:
        archive = Archive.spooled(io.BytesIO(raw))
        names = [name for name in archive.sizes if not PurePath(name).name.startswith(".")]
    except UNPACK_ERRORS as error:
        raise InputError(f"it is damaged or cut short ({error}). Copy or download it again") from None
    if len(names) != 1:
        raise InputError(f"it is an archive of {counted(len(names), 'file')}. Unpack it, and name one table")
    check_unpacked(archive.sizes[names[0]], len(raw))
    return names[0].lower().removesuffix(".gz"), gunzip(archive.read(names[0]))


def cell_text(value: Any) -> str:
    """A typed value as the text of a cell."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | dict):
        return json.dumps(value, default=str)
    return "" if value is None else str(value)


def records_grid(records: Sequence[Mapping[str, Any]], lines: Sequence[int] = ()) -> Grid:
    rows = list(map(_flattened, records))
    header = list(dict.fromkeys(name for row in rows for name in row))
    cells = ([cell_text(row.get(name)) for name in header] for row in rows)
    return Grid(header, zip(lines or range(1, len(rows) + 1), cells, strict=True))


def _flattened(record: Mapping[str, Any]) -> dict[str, Any]:
    """`{"scores": {"f1": 1}}` has the column `scores.f1`."""
    flat: dict[str, Any] = {}
    for name, value in record.items():
        flat |= {f"{name}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {name: value}
    return flat


def complete_json(name: str, raw: bytes, encoding: str | None = None) -> Document:
    """Unlike a log, a table that was cut short is refused: its missing rows would silently change every rate."""
    document = decode_document(PurePath(name), raw, encoding=encoding)
    if document.cut:
        raise document.cut
    return document


def _json_grid(document: Document) -> Grid:
    records = document.value if isinstance(document.value, list) else [document.value]
    for n, record in enumerate(records):
        if not isinstance(record, dict):
            raise InputError(f"{document.place(n)} is not an object of columns and values. Correct or remove it")
    return replace(records_grid(records, document.lines), encoding=document.encoding)


def _parquet_grid(raw: bytes) -> Grid:
    """The header comes from the schema, so that the rows of an unrelated file are never unpacked."""
    import pyarrow as pa

    def with_short_floats(batch: Any) -> Any:  # by way of text, so that 0.7 stays 0.7
        columns = [column.cast(pa.string()) if pa.types.is_float32(column.type) else column for column in batch.columns]
        return pa.record_batch(columns, names=batch.schema.names)

    def body() -> Rows:
        check_parquet_size(raw)
        for line, row in enumerate(map(_flattened, parquet_rows(raw, with_short_floats)), start=1):
            yield line, [cell_text(row.get(name)) for name in header]

    with parquet_file(raw) as file:
        header = list(dict.fromkeys(column.name for top in file.schema_arrow for column in top.flatten()))
    return Grid(header, body())


_Rank = Callable[[Sequence[str]], tuple[int, int]]


def _workbook_grids(raw: bytes, rank: _Rank) -> Iterator[Grid]:
    """A cell to the right of the header's last name is a remark or a stray, and no part of the table."""
    for name, rows in workbook_sheets(raw):
        if top := [list(map(cell_text, row)) for _, row in rows[:_HEADER_WITHIN]]:
            header = max(top, key=rank)
            width = max((n for n, cell in enumerate(header, start=1) if cell.strip()), default=1)
            yield Grid(header[:width], _text_rows(rows[top.index(header) + 1 :], width), sheet=name)


def _text_rows(rows: NumberedRows, width: int) -> Rows:
    return ((line, list(map(cell_text, row[:width]))) for line, row in rows)


def _delimited_grids(decoded: DecodedText, rank: _Rank) -> list[Grid]:
    """The delimiter is the one that gives the best header. csv.Sniffer is misled by titles and decimal commas."""
    csv.field_size_limit(2**31 - 1)  # a cell may hold a whole answer
    lines = io.StringIO(decoded.text.replace("\ufeff", "").rstrip("\x1a"), newline=None).readlines()
    candidates = []
    for start in range(min(len(lines), _HEADER_WITHIN)):
        window = lines[start : start + _HEADER_LINES]
        for delimiter in (each for each in _DELIMITERS if each == "\t" or any(each in line for line in window)):
            reader = csv.reader(window, delimiter=delimiter, skipinitialspace=True)
            header = next(reader)
            body = _delimited_rows(lines, start + reader.line_num, delimiter)
            candidates.append(Grid(header, body, delimiter=delimiter, encoding=decoded.encoding))
    return [max(candidates, key=lambda grid: rank(grid.header))] if candidates else []


def _delimited_rows(lines: Sequence[str], start: int, delimiter: str) -> Rows:
    while start < len(lines):
        rest = (lines[n] for n in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=True)
        line = start
        try:
            for row in reader:
                yield line + 1, row
                line = start + reader.line_num
            return
        except csv.Error:
            if delimiter != "\t":
                raise InputError(
                    f"line {line + 1} has a quotation mark that is not closed. Close or double it"
                ) from None
            # O*NET's text tables have no quoting, so there the quotation mark is part of the text.
            yield line + 1, lines[line].rstrip("\r\n").split("\t")
            start = line + 1
