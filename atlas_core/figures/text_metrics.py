"""Measures and wraps text, so that no label is clipped or overlaps another."""

import re
import unicodedata
from functools import lru_cache

from atlas_core.figures.theme import TEXT

# Helvetica's letter widths, in thousandths of the font size.
_LETTERS = {
    222: "'ijl",
    278: " !,./:;I[\\]ft|·",
    355: '()-`r{}"“”',
    500: "*^Jcksvxyz",
    556: "#$0123456789?L_abdeghnopqu–",
    611: "+<=>~FTZ±",
    667: "&ABEKPSVXY",
    778: "CDHNRUwGOQ",
    889: "Mm%",
    1015: "W@—…→",
}
_WIDTHS = {letter: width for width, letters in _LETTERS.items() for letter in letters}
_PIECES = re.compile(r"[^\s_/-]*(?:[_/-]+|\s+|$)")


def _letter_width(letter: str) -> int:
    return _WIDTHS.get(letter) or (1000 if unicodedata.east_asian_width(letter) in "WF" else 700)


@lru_cache(maxsize=8192)
def text_width(text: str, size: float = TEXT, bold: bool = False) -> float:
    return sum(map(_letter_width, text)) * size / 1000 * (1.09 if bold else 1.0)


def printable(text: str) -> str:
    """One line, without the control characters that SVG forbids."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " for c in text)
    return " ".join(text.split())


def wrap(text: str, width: float, size: float = TEXT, bold: bool = False) -> list[str]:
    """Breaks after spaces, hyphens, slashes and underscores, and within a word only if it must."""
    lines = [""]
    for piece in _PIECES.findall(printable(text)):
        for part in [piece] if text_width(piece.rstrip(), size, bold) <= width else piece:
            if lines[-1] and text_width((lines[-1] + part).rstrip(), size, bold) > width:
                lines.append("")
            lines[-1] += part
    return [line.strip() for line in lines]
