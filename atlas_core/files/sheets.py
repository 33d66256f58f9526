"""Reads a table as people save it: any delimiter or encoding, or a workbook, with its header found by content."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd

from atlas_core.errors import InputError
from atlas_core.files.encoding import NUL_BYTES, UTF_8, decode_text
from atlas_core.text import counted, normalize_name

_HEADER_WITHIN = 30  # rows
_DELIMITERS = "\t,;|"
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MISSING = ("", "n/a", "na", "nan", "null", "none", "-", "–", "#n/a", "\\n")
_DEFUSED = re.compile(r"^'(?='*\s*[=+\-@])")  # our exports put this before what a spreadsheet would run
Rows = Iterator[tuple[int, list[str]]]  # each with its line number


@dataclass(frozen=True)
class Layout:
    """A kind of table. Each column has the other names that it goes by."""

    name: str
    required: Mapping[str, Sequence[str]]
    optional: Mapping[str, Sequence[str]] = field(default_factory=dict)
    unless: Sequence[str] = ()  # a column that marks some other table

    def places(self, header: Sequence[str]) -> dict[str, int] | None:
        names = [normalize_name(cell) for cell in header]
        found = {}
        for column, aliases in {**self.required, **self.optional}.items():
            if known := [name for name in map(normalize_name, (column, *aliases)) if name in names]:
                found[column] = names.index(known[0])
        fits = found.keys() >= self.required.keys() and not any(normalize_name(name) in names for name in self.unless)
        return found if fits else None


@dataclass(frozen=True)
class Sheet:
    file: str
    layout: Layout
    rows: pd.DataFrame  # trimmed text, indexed by line number

    def refuse(self, line: int, cause: str) -> NoReturn:
        raise InputError(f"{self.file}, line {line}: {cause}.")

    def refuse_any(self, wrong: pd.Series, column: str, cause: str) -> None:
        if wrong.any():
            line = wrong.idxmax()
            self.refuse(line, f"{column} {self.rows[column][line]!r} {cause}")

    def filled(self, column: str) -> pd.Series:
        if (empty := self.rows[column] == "").any():
            self.refuse(empty.idxmax(), f"{column} is empty. Fill it in, or delete the row")
        return self.rows[column]

    def absent(self, column: str) -> pd.Series:
        return self.rows[column].str.casefold().isin(MISSING)

    def keywords(self, column: str, known: Sequence[str], may_be_absent: bool = False) -> pd.Series:
        """Each cell as `known` spells it, or NaN where it is absent."""
        spellings = {normalize_name(word): word for word in known}
        found = self.rows[column].map(
            {cell: spellings.get(normalize_name(cell)) for cell in self.rows[column].unique()}
        )
        wrong = found.isna() & ~(self.absent(column) & may_be_absent)
        self.refuse_any(wrong, column, f"is not known. Choose from: {', '.join(known)}")
        return found.astype("str")

    def numbers(self, column: str, low: float, high: float) -> pd.Series:
        """NaN where missing. No scale here reaches 1,000, so a comma can only be a decimal mark."""
        absent = self.absent(column)
        values = pd.to_numeric(self.rows[column].mask(absent).str.replace(",", "."), errors="coerce").astype(float)
        self.refuse_any(
            ~absent & ~values.between(low, high), column, f"is not a number from {low} to {high}. Correct it"
        )
        return values

    def ids(self, column: str) -> pd.Series:
        """Whole numbers, also as a spreadsheet formats them: 8823.0 or 8,823."""
        digits = self.rows[column].str.replace(r"[.,]0{1,2}$", "", regex=True)
        whole = digits.str.fullmatch("[0-9]{1,15}|[0-9]{1,3}(?:[,.' \u00a0\u202f][0-9]{3}){1,4}")
        self.refuse_any(~whole, column, "is not a whole number. Correct it, or delete the row")
        return digits.str.replace("[^0-9]", "", regex=True).astype("int64")

    def once_each(self, table: pd.DataFrame, keys: Sequence[str], column: str) -> pd.DataFrame:
        """Drops exact repeats, and refuses rows that share their keys but disagree."""
        table = table.drop_duplicates()
        self.refuse_any(table.duplicated(list(keys)), column, "is on an earlier line with other values. Keep one")
        return table


def cell_text(value: Any) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _workbook_grids(raw: bytes) -> Iterator[tuple[str, Rows]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        for name in book.sheet_names:
            cells = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            yield name, ((line, list(map(cell_text, row))) for line, row in enumerate(cells, start=1))
    except CalamineError as error:
        raise InputError(f"it cannot be read as a workbook ({error}). Download or save it again") from None


def _parsed(lines: Sequence[str], start: int, delimiter: str) -> Rows:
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
            # O*NET's text tables have no quoting, so there the mark is part of the text.
            yield line + 1, lines[line].rstrip("\r\n").split("\t")
            start = line + 1


def _lines(text: str) -> list[str]:
    csv.field_size_limit(2**31 - 1)  # a cell may hold a whole answer
    return io.StringIO(text.replace("\ufeff", "").rstrip("\x1a"), newline=None).readlines()


def _text_grids(raw: bytes, layouts: Sequence[Layout]) -> Iterator[tuple[str, Rows]]:
    lines = _lines(decode_text(raw).text)
    for start, line in enumerate(lines[:_HEADER_WITHIN]):
        for delimiter in _DELIMITERS:
            if any(layout.places(line.split(delimiter)) for layout in layouts):
                yield "", _parsed(lines, start, delimiter)


def _body(rows: Rows, header: Sequence[str], required: Iterable[str], places: Mapping[str, int]) -> pd.DataFrame:
    names = [normalize_name(cell) for cell in header]
    if twice := [header[place] for place in places.values() if names[place] and names.count(names[place]) > 1]:
        raise InputError(f"two columns are called {twice[0]!r}. Keep one")
    needed, kept = max((places[column] for column in required), default=0) + 1, {}
    for line, row in rows:
        cells = [cell.strip() for cell in row]
        if not any(cells) or row == header or (cells[0].startswith(("#", "```")) and not any(cells[1:])):
            continue
        if len(cells) < needed or any(cells[len(header) :]):
            raise InputError(
                f"line {line} has {counted(len(cells), 'cell')} under a header of {len(header)}. "
                "Complete or delete it, and put quotation marks round a cell that holds the delimiter"
            )
        cells += [""] * (len(header) - len(cells))
        kept[line] = [_DEFUSED.sub("", c) if c[:1] == "'" else c for c in map(cells.__getitem__, places.values())]
    return pd.DataFrame(list(kept.values()), index=list(kept), columns=list(places), dtype=str)


def find_sheet(file: str, raw: bytes, layouts: Sequence[Layout]) -> Sheet | None:
    """The table in the first of these layouts that the file has, if any."""
    try:
        for _, rows in _workbook_grids(raw) if raw.startswith(_WORKBOOK_MARKS) else _text_grids(raw, layouts):
            for _, (_, header) in zip(range(_HEADER_WITHIN), rows, strict=False):
                for layout in layouts:
                    if places := layout.places(header):
                        return Sheet(file, layout, _body(rows, header, layout.required, places))
    except InputError as error:
        raise InputError(f"{file}: {error}.") from None
    return None


@dataclass(frozen=True)
class Grid:
    """A table whose columns are not known beforehand."""

    sheet: str  # its name in a workbook
    header: list[str]
    body: Rows
    encoding: str = UTF_8

    def rows(self, required: Iterable[str] = ()) -> pd.DataFrame:
        """Every named column, as trimmed text by line number. A line may end early, but not before `required`."""
        names = [_DEFUSED.sub("", cell.strip()) for cell in self.header]
        if twice := [name for name in names if name and names.count(name) > 1]:
            raise InputError(f"two columns are called {twice[0]!r}. Keep one")
        places = {name: place for place, name in enumerate(names) if name}
        return _body(self.body, self.header, [name for name in required if name in places], places)


def find_grids(raw: bytes, weight: Callable[[Sequence[str]], int], encoding: str | None = None) -> list[Grid]:
    """One for each sheet, the weightiest first. Its header is the row of most weight, or else the first widest."""

    def rank(cells: Sequence[str]) -> tuple[bool, int, int]:
        width = sum(bool(cell.strip()) for cell in cells)
        return width > 1, weight(cells), width

    grids = []
    if raw.startswith(_WORKBOOK_MARKS):
        for name, rows in _workbook_grids(raw):
            if every := list(rows):
                line, header = max(every[:_HEADER_WITHIN], key=lambda row: rank(row[1]))
                grids.append(Grid(name, header, iter(every[line:])))
    elif lines := _lines((decoded := decode_text(raw, encoding)).text):
        if "\0" in decoded.text[:2]:
            raise InputError(NUL_BYTES)
        tried = [(start, mark) for start in range(min(len(lines), _HEADER_WITHIN)) for mark in _DELIMITERS]
        start, mark = max(tried, key=lambda at: rank(next(csv.reader([lines[at[0]]], delimiter=at[1]), [])))
        rows = _parsed(lines, start, mark)
        grids.append(Grid("", next(rows)[1], rows, decoded.encoding))
    return sorted(grids, key=lambda grid: rank(grid.header), reverse=True)


def read_sheet(file: str, raw: bytes, *layouts: Layout) -> Sheet:
    sheet = find_sheet(file, raw, layouts)
    if sheet is None:
        wanted = ", or ".join(" and ".join(layout.required) for layout in layouts)
        raise InputError(f"{file} has no header row with the columns {wanted}. Add or rename them.")
    if sheet.rows.empty:
        raise InputError(f"{file} has a header but no rows. Add some under it.")
    return sheet


def file_bytes(path: Path) -> bytes:
    try:
        return path.expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def sheet_of(table: pd.DataFrame, layout: Layout) -> Sheet:
    """From a notebook or the page's editor. A list in a cell is joined with semicolons."""

    def text(value: Any) -> str:
        if pd.api.types.is_list_like(value):
            return ";".join(map(str, value))
        return "" if pd.isna(value) else cell_text(value)

    header = [str(name) for name in table.columns]
    if (places := layout.places(header)) is None:
        raise InputError(f"The table needs the columns {' and '.join(layout.required)}. Add or rename them.")
    rows = enumerate((list(map(text, row)) for row in table.itertuples(index=False)), start=1)
    return Sheet("The table", layout, _body(rows, header, layout.required, places))
