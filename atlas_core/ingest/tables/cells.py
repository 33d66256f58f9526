"""Converts cells to values. A cell that cannot be converted is an error that names its line."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from atlas_core.errors import InputError
from atlas_core.files.numbers import AmbiguousNumber, marks_shown, parse_number, parse_whole, plain_column
from atlas_core.files.tables import MISSING_VALUES
from atlas_core.ingest.tables.mapping import Table
from atlas_core.text import normalize_name

T = TypeVar("T")
YES = {"1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero", "ja", "x", "✓", "✔", "✅"}
NO = {"0", "false", "f", "no", "n", "falsch", "faux", "falso", "nein", "✗", "✘", "❌"}
_NOT_FINITE = {"inf", "+inf", "-inf", "infinity", "+infinity", "-infinity", "∞", "#div/0!", "#num!", "#value!"}
_DECIMAL_FIELDS = ("success", "score", "cost", "duration_s", "chance")
_WHOLE_FIELDS = ("trial", "tokens", "step", "message", "call", "steps")


def absent(cell: str) -> bool:
    return cell.casefold() in MISSING_VALUES


def clean_name(cell: str) -> str:
    """A name without the no-break spaces and padding that copying brings."""
    return " ".join(cell.replace("\0", "").replace("\u200b", "").split())


def name(cell: str) -> str | None:
    return cell or None


def optional_name(cell: str) -> str | None:
    """`none` may be the name of a condition, but `NaN` always means a missing value."""
    return None if absent(cell) and cell != "none" else clean_name(cell) or None


def task_name(cell: str) -> str | None:
    """A column of whole numbers with a missing value is saved as 7.0."""
    return re.sub(r"^(\d+)[.,]0$", r"\1", clean_name(cell)) or None


def number(cell: str) -> float | None:
    if absent(cell) or cell.casefold() in _NOT_FINITE:
        return None
    value = parse_number(cell)
    return value if math.isfinite(value) else None


def whole(cell: str) -> int | None:
    return None if absent(cell) else parse_whole(cell)


def boolean(cell: str) -> bool | None:
    word = re.sub(r"[.,]0+$", "", cell.casefold())
    if word in YES or word in NO:
        return word in YES
    if absent(cell):
        return None
    raise ValueError("is neither yes nor no")


def one_of(known: Sequence[T]) -> Callable[[str], T | None]:
    spellings = {normalize_name(str(word)): word for word in known}

    def read(cell: str) -> T | None:
        if normalize_name(cell) not in spellings and not absent(cell):
            raise ValueError(f"is not one of: {', '.join(map(str, known))}")
        return spellings.get(normalize_name(cell))

    return read


def _plain_numbers(table: Table, field: str) -> Mapping[str, str | AmbiguousNumber]:
    """The field's cells with a decimal point and no grouping. Empty if it does not hold numbers."""
    if field not in (*_DECIMAL_FIELDS, *_WHOLE_FIELDS):
        return {}
    others = (table.rows[other] for other in _DECIMAL_FIELDS if other != field and other in table.rows)
    with_commas = (cell for column in others for cell in column[column.str.contains(",", regex=False)].unique())
    # Spreadsheets use semicolons where the comma is the decimal mark.
    commas_likely = table.delimiter == ";" or "," in marks_shown(with_commas)
    return plain_column(table.rows[field].tolist(), field in _WHOLE_FIELDS, commas_likely, table.decimal_mark)


def values(table: Table, field: str, read: Callable[[str], T]) -> list[T]:
    """One for each row. A field that the table lacks reads as empty. `read` gets numbers in plain notation."""
    if field not in table.rows:
        return [read("")] * len(table.rows)
    cells, numbers, found = table.rows[field].tolist(), _plain_numbers(table, field), {}

    def refusal(cell: str, cause: str) -> InputError:
        return InputError(f"line {table.rows.index[cells.index(cell)]}: {field} {cell[:60]!r} {cause}")

    for cell in dict.fromkeys(cells):
        text = numbers.get(cell, cell)
        if isinstance(text, AmbiguousNumber):
            raise refusal(
                cell,
                f"{text}, and its column does not show which. "
                "Name the decimal mark with --decimal point or --decimal comma",
            )
        try:
            found[cell] = read(text)
        except ValueError as error:
            raise refusal(
                cell,
                f"{error}. Correct it, say what it means with --value '{field}:{cell[:20]}=...', "
                f"or choose another column with --column {field}=COLUMN",
            ) from None
    return [found[cell] for cell in cells]
