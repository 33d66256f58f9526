"""Tables whose columns are known beforehand, such as O*NET's or an inventory, with checks that name the line."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd

from atlas_core.errors import InputError
from atlas_core.files.encoding import check_encoding, encoding_note
from atlas_core.files.numbers import parse_number, parse_whole, plain_column
from atlas_core.files.tables import MISSING_VALUES, Grid, cell_text, read_bytes, read_grids
from atlas_core.text import normalize_name


@dataclass(frozen=True)
class Layout:
    """A kind of table. Each column is listed with its other names."""

    name: str
    required: Mapping[str, Sequence[str]]
    optional: Mapping[str, Sequence[str]] = field(default_factory=dict)
    unless: Sequence[str] = ()  # a column that marks some other table

    def positions(self, header: Sequence[str]) -> dict[str, int] | None:
        """Where each column is. None if this is not the header of such a table."""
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
        return self.rows[column].str.casefold().isin(MISSING_VALUES)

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
        absent, parsed = self.absent(column), {}
        for cell in set(self.rows[column].tolist()):
            with suppress(ValueError):
                if not cell.endswith("%"):  # the scales are not fractions of 1
                    parsed[cell] = parse_number(cell, "," if "," in cell else ".")
        values = self.rows[column].map(parsed).astype(float)
        self.refuse_any(
            ~absent & ~values.between(low, high), column, f"is not a number from {low} to {high}. Correct it"
        )
        return values

    def ids(self, column: str) -> pd.Series:
        """Whole numbers, also as a spreadsheet formats them: 8823.0 or 8,823."""
        parsed = {}
        for cell, plain in plain_column(self.rows[column].tolist(), whole=True).items():
            with suppress(ValueError):
                if isinstance(plain, str):
                    parsed[cell] = parse_whole(plain)
        values = self.rows[column].map(parsed)
        self.refuse_any(values.isna(), column, "is not a plain whole number. Correct it, or delete the row")
        return values.astype("int64")

    def once_each(self, table: pd.DataFrame, keys: Sequence[str], column: str) -> pd.DataFrame:
        """Drops exact repeats, and refuses rows that share their keys but disagree."""
        table = table.drop_duplicates()
        self.refuse_any(table.duplicated(list(keys)), column, "is on an earlier line with other values. Keep one")
        return table


class SheetReader:
    """Reads files in the user's `encoding`, if given. `on_note` is told of each table that was not UTF-8."""

    def __init__(self, encoding: str | None = None, on_note: Callable[[str], object] | None = None) -> None:
        self._encoding = check_encoding(encoding) if encoding else None
        self._on_note = on_note

    def find(self, file: str, raw: bytes, *layouts: Layout) -> Sheet | None:
        """The table in the first of these layouts that the file has, if any."""

        def score(header: Sequence[str]) -> int:
            return max(len(layout.positions(header) or ()) for layout in layouts)

        try:
            for grid, layout in product(read_grids(file, raw, score, self._encoding), layouts):
                if positions := layout.positions(grid.header):
                    if self._on_note and (note := encoding_note(grid.encoding)):
                        self._on_note(f"{file} was {note}.")
                    return Sheet(file, layout, grid.columns(positions, layout.required))
        except InputError as error:
            raise InputError(f"{file}: {error}.") from None
        return None

    def read(self, source: Path | tuple[str, bytes], *layouts: Layout) -> Sheet:
        """A file, or an upload's name and content. It is an error if it has no such table, or an empty one."""
        file, raw = source if isinstance(source, tuple) else (str(source), read_bytes(source))
        if not raw:
            raise InputError(f"{file} is empty. Check that it was saved.")
        sheet = self.find(file, raw, *layouts)
        if sheet is None:
            wanted = ", or ".join(" and ".join(layout.required) for layout in layouts)
            raise InputError(f"{file} has no header row with the columns {wanted}. Add or rename them.")
        if sheet.rows.empty:
            raise InputError(f"{file} has a header but no rows. Add some under it.")
        return sheet


def sheet_of(table: pd.DataFrame, layout: Layout) -> Sheet:
    """From a notebook or the page's editor. A list in a cell is joined with semicolons."""

    def text(value: Any) -> str:
        if pd.api.types.is_list_like(value):
            return ";".join(map(str, value))
        return "" if pd.isna(value) else cell_text(value)

    header = [str(name) for name in table.columns]
    if (positions := layout.positions(header)) is None:
        raise InputError(f"The table needs the columns {' and '.join(layout.required)}. Add or rename them.")
    rows = enumerate((list(map(text, row)) for row in table.itertuples(index=False)), start=1)
    return Sheet("The table", layout, Grid(header, rows).columns(positions, layout.required))
