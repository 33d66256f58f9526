"""Escapes any text for pdflatex. The output is ASCII and needs no package."""

import re
import unicodedata

from pylatexenc.latexencode import RULE_DICT, RULE_REGEX, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

# Where pylatexenc 2.11 changes the text or breaks the document, as seen in pdflatex's output.
_CORRECTIONS = {
    "|": r"\textbar",  # left bare, it prints as a dash
    "`": r"\textasciigrave",  # left bare, it prints as an opening quotation mark
    '"': r"\texttt{\char34}",  # pylatexenc makes it a closing quotation mark, which garbles JSON
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # after a row's `\\` they would be read as its arguments
    **dict.fromkeys("\t\n\r", " "),  # a blank line is an error in a caption
}
_LIGATURE = (re.compile(r"([-',])(?=\1)"), r"\1{}")  # or `--flag` would print with one dash
_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[
        UnicodeToLatexConversionRule(RULE_DICT, {ord(sign): code for sign, code in _CORRECTIONS.items()}),
        UnicodeToLatexConversionRule(RULE_REGEX, [_LIGATURE]),
        "defaults",
    ],
    unknown_char_policy="fail",
)
# 736 of the 1,553 characters in pylatexenc's table, among them all of Cyrillic, do not compile without further
# packages. Only these ranges are passed to it; the tests compile each of their characters.
_SUPPORTED = r"\t\n\r -~\xa0-\u017fΑ-ΡΣ-Ωα-ω–—‘’“”†‡•…‰€™←↑→↓−∞≈≠≤≥"
_EXCEPTIONS = r"\xad¸«»ÐÞðþĄąĐđĘęĮįŉŊŋŲųſ"
_UNSUPPORTED = re.compile(f"[^{_SUPPORTED}]|[{_EXCEPTIONS}]")

_BREAK_POINTS = re.compile(r"(?<=\S{24})(?=\S)|(?<=\])(?=\[)")  # inside a long word, and between two code points
_CHARACTERS_PER_LINE = 2000  # of the text; TeX's input buffer limits the length of a line


def code_point(character: str) -> str:
    return f"[U+{ord(character):04X}]"


def with_code_points(text: str) -> str:
    """Replaces each character that pdflatex cannot print with its code point, so that none vanishes."""
    return _UNSUPPORTED.sub(lambda found: code_point(found[0]), unicodedata.normalize("NFC", text))


def latex_escape(text: str) -> str:
    """For short text that stays on one line, such as a table's cell."""
    return str(_ENCODER.unicode_to_latex(with_code_points(text)))


def latex_text(text: str) -> str:
    """For running text of any length. Long words may break across lines."""
    text = with_code_points(text)
    lines = (text[start : start + _CHARACTERS_PER_LINE] for start in range(0, len(text), _CHARACTERS_PER_LINE))
    return "%\n{}".join(r"\hspace{0pt}".join(map(latex_escape, _BREAK_POINTS.split(line))) for line in lines)
