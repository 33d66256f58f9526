"""A workbook's sheets as rows of values.

Calamine fills the whole rectangle around a sheet's cells, and aborts the process if that does not fit in memory. One
stray cell at XFD5000 asks for 3 GB. So the cells' places are looked at first.
"""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from atlas_core.errors import InputError
from atlas_core.files.archives import UNPACK_ERRORS, Archive, is_archive
from atlas_core.files.limits import MAX_WORKBOOK_BYTES, check_cells, size_text

# A cell that is not empty: its column and row, if it states them, and its value, if that is a whole number.
_XLSX_CELL = re.compile(
    rb"<(?:\w+:)?c(?=[\s>])(?=[^<>]*?\sr=.([A-Z]{1,3})(\d{1,7})[\"']|)[^<>]*(?<!/)>(?:<(?:\w+:)?v>(\d{1,9})<)?"
)
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[\s/>]")
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^<>]*)")
_ODS_REPEATS = re.compile(rb"-repeated=.(\d{1,12})")
_SMALL = 100_000  # cells; a rectangle of this size costs nothing
_STRAY = "If that cell is a stray, delete its row and column; otherwise save the table as CSV and split it"

NumberedRows = list[tuple[int, list[Any]]]


def _column_name(number: int) -> str:
    return _column_name((number - 1) // 26) + chr(ord("A") + (number - 1) % 26) if number else ""


def _column_number(name: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(name)))


def _check_size(size: int) -> None:
    if size > MAX_WORKBOOK_BYTES:
        limit = size_text(MAX_WORKBOOK_BYTES)
        raise InputError(f"it unpacks to over {limit}, the limit for a workbook. Save the table's sheet as CSV")


def _check_ods(xml: bytes) -> None:
    earlier = row = column = last_row = last_column = 0
    for tag in _ODS_TAG.finditer(xml):
        repeats = int(found[1]) if (found := _ODS_REPEATS.search(tag[2])) else 1
        if tag[1] == b"table":
            earlier, row, last_row, last_column = earlier + last_row * last_column, 0, 0, 0
        elif tag[1] == b"table-row":
            row, column = row + repeats, 0
        else:
            column += repeats
            if b"value-type" in tag[2]:
                last_row, last_column = row, max(last_column, column)
                check_cells(earlier + row * last_column, f"the cell {_column_name(column)}{row}", _STRAY)


@dataclass
class _FilledCells:
    """Where the values of an .xlsx sheet are."""

    rows: set[int] = field(default_factory=set)
    columns: set[bytes] = field(default_factory=lambda: {b"A"})
    last: str = ""
    all_placed: bool = True  # a cell that does not state its place follows the one before it
    shared_bytes: int = 0  # a text is stored once, but calamine copies it for each cell

    @classmethod
    def of(cls, xml: bytes, shared_sizes: Sequence[int]) -> "_FilledCells":
        filled, last = cls(), None
        for cell in _XLSX_CELL.finditer(xml):
            column, row, value = cell.groups()
            if column:
                filled.columns.add(column)
                filled.rows.add(int(row))
                last = cell
            else:
                filled.all_placed = False
            if value and b't="s"' in cell[0] and int(value) < len(shared_sizes):
                filled.shared_bytes += shared_sizes[int(value)]
        filled.last = (last[1] + last[2]).decode() if last else ""
        return filled

    @property
    def rectangle(self) -> int:
        return max(self.rows, default=0) * max(map(_column_number, self.columns))


def _moved(xml: bytes, filled: _FilledCells, new_rows: Mapping[int, int]) -> bytes:
    in_order = sorted(filled.columns, key=_column_number)
    new_columns = {old: _column_name(new).encode() for new, old in enumerate(in_order, start=1)}

    def move(cell: re.Match[bytes]) -> bytes:
        place = b"%s%d" % (new_columns[cell[1]], new_rows[int(cell[2])])
        return xml[cell.start() : cell.start(1)] + place + xml[cell.end(2) : cell.end()]

    return _XLSX_CELL.sub(move, xml)


def _without_gaps(raw: bytes) -> tuple[bytes, Sequence[int]]:
    """The workbook without its empty rows and columns, if they are most of it, and then each row's former number."""
    archive = Archive("", io.BytesIO(raw))
    _check_size(sum(archive.sizes.values()))
    if "content.xml" in archive.sizes:
        _check_ods(archive.read("content.xml"))
        return raw, ()
    members = {name: archive.read(name) for name in archive.sizes}
    shared = next((xml for name, xml in members.items() if name.lower().endswith("sharedstrings.xml")), b"")
    sizes = list(map(len, _SHARED_TEXT.split(shared)[1:]))
    sheets = {name: _FilledCells.of(xml, sizes) for name, xml in members.items() if b"sheetData" in xml}
    sheets = {name: filled for name, filled in sheets.items() if filled.rows}
    _check_size(sum(filled.shared_bytes for filled in sheets.values()))
    # All sheets share one numbering, so that it need not be known which member is which sheet.
    old_rows = sorted({row for filled in sheets.values() for row in filled.rows})
    new_rows = {old: new for new, old in enumerate(old_rows, start=1)}
    whole = {name: filled.rectangle for name, filled in sheets.items()}
    closed = {name: new_rows[max(filled.rows)] * len(filled.columns) for name, filled in sheets.items()}
    closes = sum(whole.values()) > _SMALL + 2 * sum(closed.values()) and all(f.all_placed for f in sheets.values())
    if cells := closed if closes else whole:
        check_cells(sum(cells.values()), f"the cell {sheets[max(cells, key=cells.__getitem__)].last}", _STRAY)
    if not closes:
        return raw, ()
    rewritten = io.BytesIO()
    with zipfile.ZipFile(rewritten, "w") as book:
        for name, xml in members.items():
            book.writestr(name, _moved(xml, sheets[name], new_rows) if name in sheets else xml)
    return rewritten.getvalue(), old_rows


def workbook_sheets(raw: bytes) -> Iterator[tuple[str, NumberedRows]]:
    """Each sheet's name, and its rows with the numbers that a spreadsheet program shows."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        raw, numbers = _without_gaps(raw) if is_archive(raw) else (raw, ())
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        for name in book.sheet_names:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            yield name, list(zip(numbers or range(1, len(rows) + 1), rows, strict=False))
    except (CalamineError, *UNPACK_ERRORS) as error:
        raise InputError(f"it cannot be read as a workbook ({error}). Download or save it again") from None
