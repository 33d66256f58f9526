"""Recognises identifiers, and checks whether the agent had been given them."""

import re

from atlas_core.labellers.values import tokens
from atlas_core.labellers.view import RunView

MIN_IDENTIFIER_LENGTH = 5
_SHAPE = re.compile(rf"#?[A-Za-z0-9][A-Za-z0-9_-]{{{MIN_IDENTIFIER_LENGTH - 1},63}}")
_NOT_AN_IDENTIFIER = re.compile(
    # 2024-05-01, 10-15, 3-star; then 21st, 2h30m, covid-19
    r"\d{4}-\d\d(?:-\d\d(?:T\d\d)?)?|\d{1,4}-\d{1,4}|(?:\d{1,4}-)?\d{1,5}-?[a-z][a-z-]*"
    r"|\d{1,5}(?:st|nd|rd|th|am|pm|[kmgt]b|gbps|mbps|mah|mp|hz|usd|eur|gbp)|\d+[hx]\d+m?|[a-z-]+-\d{1,4}",
    re.IGNORECASE,
)
_CODE = re.compile(r"(?=.*\d)(?:[A-Z0-9]{6,}|[A-Z]{2,}(?:-[A-Z0-9]+)+)")
_UNIT = re.compile(r"\d+(?:ST|ND|RD|TH|AM|PM|[KMGT]B|MBPS|MP|HZ|USD|EUR|GBP)|(?:USD|EUR|GBP)\d+")
_NUMBERED = re.compile(r"_\d{3,}$")
_DIGIT = re.compile(r"\d")
_DIGITS = re.compile(r"\d{4,}")


def is_identifier(word: str) -> bool:
    if not _SHAPE.fullmatch(word) or not _DIGIT.search(word):
        return False
    if "_" in word and not _NUMBERED.search(word):  # `step_1` and `within_24_hours` are labels
        return False
    if word.isdigit():
        return len(word) >= 7  # a shorter one may be a quantity
    return not _UNIT.fullmatch(word) if _CODE.fullmatch(word) else not _NOT_AN_IDENTIFIER.fullmatch(word)


def is_invented(view: RunView, identifier: str, before: int) -> bool:
    """Putting a known number into the usual form, as `#W123456` for `123456`, is not inventing."""
    parts = tokens(identifier)
    return _has_new_part(view, identifier, parts, before) and not view.was_given("".join(parts), before)


def _has_new_part(view: RunView, identifier: str, parts: list[str], before: int) -> bool:
    for part in parts:
        if view.was_given(part, before):
            continue
        numbers = _DIGITS.findall(part)
        if numbers and all(view.was_given(digits, before) for digits in numbers):
            continue
        if any(map(str.isdigit, part)) or not _DIGITS.search(identifier):
            return True
    return False
