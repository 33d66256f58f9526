"""A cell's text to its value. What cannot be read is refused with its line."""

import math
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from atlas_core.errors import InputError
from atlas_core.files.sheets import MISSING
from atlas_core.ingest.tables.mapping import Table
from atlas_core.text import normalize_name

T = TypeVar("T")
YES = {"1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero", "ja", "x", "✓", "✔", "✅"}
NO = {"0", "false", "f", "no", "n", "falsch", "faux", "falso", "nein", "✗", "✘", "❌"}
_NO_NUMBER = {"inf", "+inf", "-inf", "infinity", "+infinity", "-infinity", "∞", "#div/0!", "#num!", "#value!"}


def absent(cell: str) -> bool:
    return cell.casefold() in MISSING


def plain(cell: str) -> str:
    """A name without the no-break spaces and padding that copying brings."""
    return " ".join(cell.replace("\0", "").replace("\u200b", "").split())


def name(cell: str) -> str | None:
    return cell or None


def optional_name(cell: str) -> str | None:
    """`none` may be the name of a condition, but `NaN` is only ever a gap."""
    return None if absent(cell) and cell != "none" else plain(cell) or None


def task_name(cell: str) -> str | None:
    """A column of whole numbers with a gap in it is saved as 7.0."""
    return re.sub(r"^(\d+)[.,]0$", r"\1", plain(cell)) or None


def number(cell: str) -> float | None:
    if absent(cell) or cell.casefold() in _NO_NUMBER:
        return None
    text = re.sub(r"[\s$]", "", cell).replace("\u2212", "-")
    if "," in text and "." in text:
        text = text.replace(min(",.", key=text.rindex), "")  # the earlier mark groups thousands
    try:
        value = float(text.removesuffix("%").replace(",", ".").replace("_", "?"))
    except ValueError:
        raise ValueError("is not a number") from None
    return (round(value / 100, 12) if text.endswith("%") else value) if math.isfinite(value) else None


def whole(cell: str) -> int | None:
    if absent(cell):
        return None
    digits = re.sub(r"[.,]0{1,2}$", "", cell).removeprefix("+")
    if not re.fullmatch(r"[0-9]{1,18}|[1-9][0-9]{0,2}(?:[,.'\s][0-9]{3}){1,4}|[0-9]{1,2}[.,]000+", digits):
        raise ValueError("is not a whole number from 0 up")
    return int(re.sub(r"^0[.,]0+$|[^0-9]", "", digits) or 0)


def truth(cell: str) -> bool | None:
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


def values(table: Table, field: str, read: Callable[[str], T]) -> list[T]:
    """One for each row. A field that the table lacks reads as empty."""
    if field not in table.rows:
        return [read("")] * len(table.rows)
    cells, found = table.rows[field].tolist(), {}
    for cell in dict.fromkeys(cells):
        try:
            found[cell] = read(cell)
        except ValueError as error:
            raise InputError(
                f"line {table.rows.index[cells.index(cell)]}: {field} {cell[:60]!r} {error}. Correct it, say what it "
                f"means with --value '{field}:{cell[:20]}=...', or choose another column with --column {field}=COLUMN"
            ) from None
    return [found[cell] for cell in cells]
