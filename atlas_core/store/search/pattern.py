"""Turns plain text into a pattern for every way that a log may spell it.

Only DuckDB's RE2 runs the pattern, in time linear in the text, and nothing that a visitor types is an operator in it.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from atlas_core.errors import UsageError

MAX_LENGTH = 200
_PREFILTER_LENGTH = 10  # characters
_PLAIN_FORMS = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "ı": "i"})
_OTHER_WIDTH = re.compile(r"[\uff00-\uff3b\uff3d-\uffef]")  # not the wide backslash, which escapes nothing
_DOT = "\u0307"
_ESCAPE = r"\\{1,8}"  # JSON within JSON doubles each backslash
_WHITESPACE = rf"(?:[\s\p{{Z}}]|{_ESCAPE}(?:[nrt]|u00[aA]0|u202[fF]|u3000))"
_COMBINING = r"\x{300}-\x{36f}\x{3099}\x{309a}\x{ff9e}\x{ff9f}\x{11a8}-\x{11ff}"
# RE2 cannot look ahead, so this takes what follows: anything but a mark, plain or escaped, on the last letter.
_NO_COMBINING = rf"($|[^{_COMBINING}\\]|\\+(?:$|[^u\\]|u(?:[^03]|0[^3]|03[^0-6]|3[^0]|30[^9]|309[^9aA])))"


def folded(text: str) -> str:
    """Unicode's canonical caseless form, with wide and narrow letters, curly quotes and Turkish i's tool_call plain."""
    plain = _OTHER_WIDTH.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    caseless = unicodedata.normalize("NFD", unicodedata.normalize("NFD", plain).casefold())
    return caseless.translate(_PLAIN_FORMS).replace(f"i{_DOT}", "i")


@cache
def _characters_by_fold() -> dict[str, list[str]]:
    """For a folded text, the other single characters that fold to it."""
    found = defaultdict(list)
    for letter in map(chr, [*range(0x3400), *range(0xA000, 0xD800), *range(0xF900, 0x1F000), *range(0x2F800, 0x2FA20)]):
        same = (
            letter.casefold() == letter
            and unicodedata.is_normalized("NFKD", letter)
            and ord(letter) not in _PLAIN_FORMS
        )
        if not same and (key := folded(letter)) != letter:
            found[key].append(letter)
    return dict(found)


@cache
def _unit_splitter() -> re.Pattern[str]:
    """Splits text into units: one character, or several that one character may stand for, as ß does for ss."""
    several = {
        text for key in _characters_by_fold() if len(text := unicodedata.normalize("NFC", key)) > 1 and " " not in text
    }
    return re.compile("|".join([*map(re.escape, sorted(several, key=lambda text: (-len(text), text))), r"\\+", "."]))


def _literal_and_escaped(letter: str) -> list[str]:
    """Patterns for a character as itself and as JSON may escape it."""
    if letter.isascii() and letter.isalnum():
        return [letter]
    plain, units = rf"\x{{{ord(letter):x}}}", letter.encode("utf-16-be").hex(" ", 2).split()
    escaped = "".join(rf"{_ESCAPE}u(?i:{unit})" for unit in units)
    return [plain, escaped, _ESCAPE + plain] if letter in "\"/'" else [plain, escaped]


def _single_characters(key: str) -> list[str]:
    """Patterns for each single character that folds to `key`."""
    letters = _characters_by_fold().get(key, [])
    if len(key) == 1:
        letters = [key, *letters]
    return [way for letter in letters for way in _literal_and_escaped(letter)]


def _spellings(key: str) -> str:
    """A pattern for `key` as one character, or as one character for a prefix followed by the rest."""
    starts = {n: "|".join(_single_characters(key[:n])) for n in range(1, len(key))}
    ways = _single_characters(key) + [f"(?:{start}){_spellings(key[n:])}" for n, start in starts.items() if start]
    return f"(?:{'|'.join(ways)})"


def _unit_pattern(unit: str, before: str) -> str:
    if unit == " ":  # JSON is written with and without a space after these
        return _WHITESPACE + ("*" if before in ":," else "+")
    if unit[0] == "\\":
        return rf"\\{{{len(unit)},}}"
    dot = f"{_spellings(_DOT)}?" if unit.endswith("i") else ""  # of a decomposed İ
    return _spellings(unicodedata.normalize("NFD", unit)) + dot


@cache
def _combining_bases() -> frozenset[str]:
    composed = (key for key in _characters_by_fold() if len(unicodedata.normalize("NFC", key)) == 1)
    return frozenset(key[:n] for key in composed for n in range(1, len(key)))


def patterns(text: str) -> dict[str, str]:
    """In `pattern`, group 1 is the match, and group 2 what had to be read after it.

    A long pattern outgrows RE2's quick automaton, so texts are first tested with `prefilter`, its most complex part.
    """
    words = " ".join(text.split())
    if not words:
        raise UsageError("There is nothing to search for. Give a word or a phrase.")
    if len(words) > MAX_LENGTH:
        raise UsageError(f"The search has {len(words):,} characters. Shorten it to {MAX_LENGTH}.")
    if any("\ud800" <= letter <= "\udfff" for letter in words):
        raise UsageError("The search is not valid Unicode. Set your terminal to UTF-8.")
    units = _unit_splitter().findall(unicodedata.normalize("NFC", folded(words)))
    parts = [_unit_pattern(unit, before) for unit, before in zip(units, [" ", *units], strict=False)]
    after = _NO_COMBINING if folded(units[-1][-1]) in _combining_bases() else "()"
    prefilter = max(("".join(parts[n : n + _PREFILTER_LENGTH]) for n in range(len(parts))), key=len)
    return {"pattern": f"({''.join(parts)}){after}", "prefilter": prefilter}
