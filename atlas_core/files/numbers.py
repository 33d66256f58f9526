"""Numbers as people and spreadsheets write them in a table: `1,234.5`, `1.234,5`, `1 234`, `$0.02`, `25%`, `1e-3`.

Most cells can be read in only one way. `1,234` and `1.234` can be read in two, so their column decides.
"""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Literal

DecimalMark = Literal[".", ","]
DECIMAL_MARKS: dict[str, DecimalMark] = {"point": ".", "comma": ","}
# The minus sign, and the full-width forms that East Asian keyboards type.
_TO_ASCII = {0x2212: "-"} | {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}
_PLAIN_DECIMAL = re.compile(r"(?![1-9][0-9]{0,2}\.[0-9]{3}$)[0-9]+\.[0-9]+")
_WHOLE = re.compile(r"([0-9]{1,18})(?:\.0+)?")  # not 1.23E+11, which is how a spreadsheet rounds a long id
_NUMBER = re.compile(
    r"(?P<sign>[-+]?)\s*(?:\$\s*(?P<late_sign>-?))?(?P<digits>[0-9.,](?:\s*+[0-9.,'’])*+)"
    r"(?P<exponent>[eE][-+]?[0-9]{1,3})?\s*(?:(?P<percent>%)|\$)?"
)


def _digits_pattern(mark: str, other: str) -> re.Pattern[str]:
    # Groups have three digits. In India, those before the last have two.
    grouped = rf"[1-9][0-9]{{0,2}}(?P<gap>[{other}'’\s])(?:(?:[0-9]{{3}}(?P=gap))*|(?:[0-9]{{2}}(?P=gap))+)[0-9]{{3}}"
    return re.compile(rf"(?=.*[0-9])(?P<whole>[0-9]*|{grouped})(?:[{mark}](?P<fraction>[0-9]*))?")


_DIGITS: dict[DecimalMark, re.Pattern[str]] = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}


class AmbiguousNumber(ValueError):
    """A cell such as `1,234`, in a column that does not show which mark is the decimal one."""


def _readings(cell: str) -> dict[DecimalMark, str]:
    """The cell in plain notation, for each decimal mark with which it is a number."""
    # Nearly all cells are like these two, and the general case takes ten times as long.
    if cell.isascii() and cell.isdigit():
        return {".": cell, ",": cell}
    if _PLAIN_DECIMAL.fullmatch(cell):
        return {".": cell}
    number = _NUMBER.fullmatch(cell.strip().translate(_TO_ASCII))
    if not number or (number["sign"] and number["late_sign"]):
        return {}
    sign = "-" if "-" in (number["sign"], number["late_sign"]) else ""
    suffix = (number["exponent"] or "") + (number["percent"] or "")
    readings = {}
    for mark, pattern in _DIGITS.items():
        if digits := pattern.fullmatch(number["digits"]):
            fraction = f".{digits['fraction']}" if digits["fraction"] else ""
            readings[mark] = sign + (re.sub("[^0-9]", "", digits["whole"]) or "0") + fraction + suffix
    return readings


def _as_whole(plain: str) -> int | None:
    digits = _WHOLE.fullmatch(plain)
    return int(digits[1]) if digits else None


def marks_shown(cells: Iterable[str], whole: bool = False) -> set[DecimalMark]:
    """The decimal marks that some cell requires. With `whole`, the cells are known to be whole numbers."""
    shown: set[DecimalMark] = set()
    for cell in cells:
        marks = [mark for mark, plain in _readings(cell).items() if not whole or _as_whole(plain) is not None]
        if len(marks) == 1:
            shown.add(marks[0])
    return shown


def plain_number(cell: str, mark: DecimalMark | None) -> str:
    """The cell with a decimal point and no grouping. `mark` decides only what can be read in two ways.

    A cell that is not a number is returned unchanged.
    """
    readings = _readings(cell)
    return _choose(readings, mark) if readings else cell


def _choose(readings: dict[DecimalMark, str], mark: DecimalMark | None) -> str:
    if len(set(readings.values())) == 1:
        return next(iter(readings.values()))
    if mark is None:
        small, large = sorted(readings.values(), key=lambda plain: "." not in plain)
        raise AmbiguousNumber(f"could be {large} or {re.sub(r'[.]?0*(?![0-9.])', '', small, count=1)}")
    return readings[mark]


def parse_number(cell: str, mark: DecimalMark | None = ".") -> float:
    """A percentage is divided by 100. Raises ValueError."""
    if not (readings := _readings(cell)):
        raise ValueError("is not a number")
    plain = _choose(readings, mark)
    return float(Decimal(plain[:-1]) / 100) if plain.endswith("%") else float(plain)


def parse_whole(cell: str, mark: DecimalMark | None = ".") -> int:
    """A count or an id, also as a spreadsheet formats it: `8823.0` or `8,823`. Raises ValueError."""
    if (value := _as_whole(cell if cell.isascii() and cell.isdigit() else plain_number(cell, mark))) is None:
        raise ValueError("is not a whole number from 0 up")
    return value


def plain_column(
    cells: Iterable[str], whole: bool = False, commas_likely: bool = False, given: DecimalMark | None = None
) -> dict[str, str | AmbiguousNumber]:
    """Each distinct cell of a column as `plain_number` gives it, or why it cannot be decided.

    `commas_likely` says that the rest of the table hints at decimal commas. `given` is the user's choice.
    """
    plain: dict[str, str | AmbiguousNumber] = {cell: cell for cell in cells}
    formatted = [cell for cell in plain if not cell.isdigit()]
    shown = {given} if given else marks_shown(formatted, whole)
    # A column that writes 950 without decimals would not write 1 as 1.000.
    only_grouped = whole and not shown and len(formatted) < len(plain)
    for cell in formatted:
        mark: DecimalMark | None = None
        if whole and len(own := marks_shown([cell], whole)) == 1:
            (mark,) = own
        elif len(shown) == 1:
            (mark,) = shown
        elif only_grouped:
            mark = "," if "." in cell else "."
        elif not (shown or commas_likely) and (whole or "." in cell):
            mark = "."  # how programs write numbers; only people's `1,234` as a cost or a duration is in doubt
        try:
            plain[cell] = plain_number(cell, mark)
        except AmbiguousNumber as error:
            plain[cell] = error
    return plain
