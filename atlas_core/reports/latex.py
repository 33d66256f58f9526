"""Any text, and any table, as LaTeX that pdflatex compiles. The output is ASCII, and needs only booktabs."""

import unicodedata
from collections.abc import Iterator, Sequence

from atlas_core.figures.text_metrics import text_width, wrap

# Each is a sign, and then the name of its command.
_TEXT_COMMANDS = r"""\textbackslash ~textasciitilde ^textasciicircum |textbar <textless >textgreater `textasciigrave
    …dots €texteuro £pounds ¥textyen °textdegree §S ©copyright ®textregistered ™texttrademark •textbullet
    ¡textexclamdown ¿textquestiondown ßss æae ÆAE œoe ŒOE øo ØO łl ŁL ıi"""
_MATH_COMMANDS = """·cdot ±pm ×times →rightarrow ←leftarrow ≤leq ≥geq ≠neq ≈approx αalpha βbeta γgamma δdelta εepsilon
    κkappa λlambda μmu πpi σsigma τtau ΔDelta ΣSigma"""
_SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # which a row's `\\` would take as its own
    **dict(zip("“”‘’–—\t\n\r\xa0", ("{``}", "{''}", "{`}", "{'}", "--", "---", " ", " ", " ", "~"), strict=True)),
    '"': r"\texttt{\char34}",  # the one straight quotation mark that every font encoding has
    **{entry[0]: f"\\{entry[1:]}{{}}" for entry in _TEXT_COMMANDS.split()},
    **{entry[0]: f"$\\{entry[1:]}$" for entry in _MATH_COMMANDS.split()},
    "−": "$-$",
    "²": "$^2$",
    "³": "$^3$",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_BREAK = r"\hspace{0pt}"
_LONGEST_WORD = 24
_LONGEST_LINE = 2000  # letters of the text; TeX cannot read a line without end

_SIZE = 8.0  # \footnotesize
_PAGE_WIDTH, _PAGE_LINES = 460.0, 52
_GAP = 8.0
_WIDEST_CELL, _WIDEST_HEADING = 150.0, 62.0


def code_point(letter: str) -> str:
    return f"[U+{ord(letter):04X}]"


def _letter(letter: str) -> str | None:
    if letter in _SIGNS or " " <= letter <= "~":
        return _SIGNS.get(letter, letter)
    base, *accents = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{base}}}"
    return None


def settable(text: str) -> str:
    """With its code point for each letter that pdflatex's fonts lack, so that none vanishes."""
    return "".join(c if _letter(c) else code_point(c) for c in unicodedata.normalize("NFC", text))


def latex_text(text: str) -> str:
    pieces, word, text = [], 0, settable(text)
    for n, letter in enumerate(text):
        word = 0 if letter.isspace() else word + 1
        if word > _LONGEST_WORD or (letter == "[" and text[n - 1 : n] == "]"):
            pieces.append(_BREAK)
        elif n and (letter == text[n - 1] in "',-" or {letter, text[n - 1]} <= set("-–—")):
            pieces.append("{}")  # or the two would join into one sign
        if n % _LONGEST_LINE == _LONGEST_LINE - 1:
            pieces.append("%\n{}")
        pieces.append(_letter(letter) or "")
    return "".join(pieces)


def _widths(grid: Sequence[Sequence[str]]) -> list[float]:
    widths = []
    for heading, *cells in zip(*grid, strict=True):
        longest_word = max((text_width(word, _SIZE) for word in heading.split()), default=0)
        needs = [min(text_width(heading, _SIZE), _WIDEST_HEADING), longest_word, *(text_width(c, _SIZE) for c in cells)]
        widths.append(min(max(needs) * 1.04, _WIDEST_CELL))
    return widths


def _bands(widths: Sequence[float], keys: Sequence[int]) -> list[list[int]]:
    bands: list[list[int]] = [[]]
    for column in (n for n in range(len(widths)) if n not in keys):
        if bands[-1] and sum(widths[n] + _GAP for n in (*keys, *bands[-1], column)) > _PAGE_WIDTH:
            bands.append([])
        bands[-1].append(column)
    return [[*keys, *band] for band in bands]


def _cell(text: str, width: float, right: bool, place: str) -> str:
    if text_width(text, _SIZE) <= width:
        return latex_text(text).replace(_BREAK, "")
    lines = r" \\ ".join(latex_text(line).replace(_BREAK, "") for line in wrap(text, width / 1.04, _SIZE))
    return rf"\begin{{tabular}}[{place}]{{@{{}}{'r' if right else 'l'}@{{}}}}{lines}\end{{tabular}}"


def _pages(rows: Sequence[Sequence[str]], widths: Sequence[float]) -> Iterator[Sequence[Sequence[str]]]:
    start, lines = 0, 0
    for n, row in enumerate(rows):
        height = max(len(wrap(cell, width, _SIZE)) for cell, width in zip(row, widths, strict=True))
        if lines and lines + height > _PAGE_LINES:
            yield rows[start:n]
            start, lines = n, 0
        lines += height
    yield rows[start:]


def fits_across(grid: Sequence[Sequence[str]]) -> bool:
    return len(_bands(_widths([[settable(cell) for cell in row] for row in grid]), ())) == 1


def tabulars(grid: Sequence[Sequence[str]], right: Sequence[bool], keys: Sequence[int] = (0,)) -> list[str]:
    """A header and its rows, cut into tables that each fit a page. Each repeats the columns `keys`."""
    grid = [[settable(cell) for cell in row] for row in grid]
    widths, found = _widths(grid), []
    for band in _bands(widths, keys):
        head, *rows = ([row[n] for n in band] for row in grid)

        def line(row: Sequence[str], place: str, band: Sequence[int] = band) -> str:
            return " & ".join(_cell(c, widths[n], right[n], place) for c, n in zip(row, band, strict=True)) + r" \\"

        for page in _pages(rows, [widths[n] for n in band]):
            lines = [
                rf"{{\footnotesize\setlength{{\tabcolsep}}{{{_GAP / 2:g}pt}}%",
                rf"\begin{{tabular}}{{{''.join('r' if right[n] else 'l' for n in band)}}}",
                *(r"\toprule", line(head, "b"), r"\midrule"),
                *(line(row, "t") for row in page),
                *(r"\bottomrule", r"\end{tabular}}"),
            ]
            found.append("\n".join(lines) + "\n")
    return found
