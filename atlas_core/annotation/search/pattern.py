"""Turns plain text into a pattern for every way that a log may spell it.

Only DuckDB's RE2 runs the pattern, in time linear in the text, and nothing that a visitor types is an operator in it.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from atlas_core.errors import UsageError

LONGEST = 200
_SIEVE = 10  # characters
_ALIKE = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "ı": "i"})
_OTHER_WIDTH = re.compile(r"[\uff00-\uff3b\uff3d-\uffef]")  # not the wide backslash, which escapes nothing
_DOT = "\u0307"
_ESCAPE = r"\\{1,8}"  # JSON within JSON doubles each backslash
_GAP = rf"(?:[\s\p{{Z}}]|{_ESCAPE}(?:[nrt]|u00[aA]0|u202[fF]|u3000))"
_MARKS = r"\x{300}-\x{36f}\x{3099}\x{309a}\x{ff9e}\x{ff9f}\x{11a8}-\x{11ff}"
# RE2 cannot look ahead, so this takes what follows: anything but a mark, plain or escaped, on the last letter.
_NO_MARK = rf"($|[^{_MARKS}\\]|\\+(?:$|[^u\\]|u(?:[^03]|0[^3]|03[^0-6]|3[^0]|30[^9]|309[^9aA])))"


def folded(text: str) -> str:
    """Unicode's canonical caseless form, with wide and narrow letters, curly quotes and Turkish i's made plain."""
    plain = _OTHER_WIDTH.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    caseless = unicodedata.normalize("NFD", unicodedata.normalize("NFD", plain).casefold())
    return caseless.translate(_ALIKE).replace(f"i{_DOT}", "i")


@cache
def _letters() -> dict[str, list[str]]:
    """For a folded text, the other single characters that fold to it."""
    found = defaultdict(list)
    for letter in map(chr, [*range(0x3400), *range(0xA000, 0xD800), *range(0xF900, 0x1F000), *range(0x2F800, 0x2FA20)]):
        same = letter.casefold() == letter and unicodedata.is_normalized("NFKD", letter) and ord(letter) not in _ALIKE
        if not same and (key := folded(letter)) != letter:
            found[key].append(letter)
    return dict(found)


@cache
def _pieces() -> re.Pattern[str]:
    """A character, or several that one may stand for, as ß does for ss."""
    several = {text for key in _letters() if len(text := unicodedata.normalize("NFC", key)) > 1 and " " not in text}
    return re.compile("|".join([*map(re.escape, sorted(several, key=lambda text: (-len(text), text))), r"\\+", "."]))


def _written(letter: str) -> list[str]:
    """As itself, and as JSON may escape it."""
    if letter.isascii() and letter.isalnum():
        return [letter]
    plain, units = rf"\x{{{ord(letter):x}}}", letter.encode("utf-16-be").hex(" ", 2).split()
    escaped = "".join(rf"{_ESCAPE}u(?i:{unit})" for unit in units)
    return [plain, escaped, *[_ESCAPE + plain] * (letter in "\"/'")]


def _as_one(key: str) -> list[str]:
    return [way for letter in [*[key] * (len(key) == 1), *_letters().get(key, ())] for way in _written(letter)]


def _spellings(key: str) -> str:
    """As one character, or as one for its start and then the rest."""
    starts = {n: "|".join(_as_one(key[:n])) for n in range(1, len(key))}
    ways = _as_one(key) + [f"(?:{start}){_spellings(key[n:])}" for n, start in starts.items() if start]
    return f"(?:{'|'.join(ways)})"


def _piece(piece: str, before: str) -> str:
    if piece == " ":  # JSON is written with and without a space after these
        return _GAP + ("*" if before in ":," else "+")
    if piece[0] == "\\":
        return rf"\\{{{len(piece)},}}"
    dot = f"{_spellings(_DOT)}?" if piece.endswith("i") else ""  # of a decomposed İ
    return _spellings(unicodedata.normalize("NFD", piece)) + dot


@cache
def _takes_marks() -> frozenset[str]:
    composed = (key for key in _letters() if len(unicodedata.normalize("NFC", key)) == 1)
    return frozenset(key[:n] for key in composed for n in range(1, len(key)))


def patterns(text: str) -> dict[str, str]:
    """In `pattern`, group 1 is the match, and group 2 what had to be read after it.

    A long pattern outgrows RE2's quick automaton, so texts are first sifted with `sieve`, its most intricate part.
    """
    words = " ".join(text.split())
    if not words:
        raise UsageError("There is nothing to search for. Give a word or a phrase.")
    if len(words) > LONGEST:
        raise UsageError(f"The search has {len(words):,} characters. Shorten it to {LONGEST}.")
    if any("\ud800" <= letter <= "\udfff" for letter in words):
        raise UsageError("The search is not valid Unicode. Set your terminal to UTF-8.")
    pieces = _pieces().findall(unicodedata.normalize("NFC", folded(words)))
    parts = [_piece(piece, before) for piece, before in zip(pieces, [" ", *pieces], strict=False)]
    after = _NO_MARK if folded(pieces[-1][-1]) in _takes_marks() else "()"
    sieve = max(("".join(parts[n : n + _SIEVE]) for n in range(len(parts))), key=len)
    return {"pattern": f"({''.join(parts)}){after}", "sieve": sieve}
