"""A report's own prose and table rows, from Markdown, LaTeX or the text of a PDF."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_FENCE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_CODE_OR_LINK = re.compile(
    r"`[^`\n]{0,300}`|https?://\S+|\]\([^)\s]{0,300}\)|<[a-z]{1,9} [^<>\n]{0,300}>"
    r"|\b10\.\d{4,9}/\S+|\b\d{4}\.\d{4,5}(?:v\d+)?\b"
)
_LATEX_NOT_PROSE = re.compile(
    r"(?<!\\)%[^\n]*|\\begin\{(filecontents|thebibliography|tikzpicture|verbatim|lstlisting)\*?\}.*?(?:\\end\{\1|\Z)",
    re.DOTALL,
)
_LATEX_LAYOUT = re.compile(
    r"\\(?:includegraphics|[vh]space|setlength|addtolength|(?:re)?newcommand|definecolor|(?:cell|row)color|rule"
    r"|fontsize|linespread|setstretch|label|url)\*?(?:\[[^\]\n]{0,200}\]|\{[^{}\n]{0,200}\}){1,4}"
    r"|\\(?:scale|resize|raise|rotate)box\{[^{}\n]{0,40}\}"
    r"|(?<![\d.])[\d.]{1,9} ?\\(?:[a-z]{0,9}(?:width|height)|baselineskip|hsize)"
    r"|[{\[=]-?[\d.]{1,9}(?:pt|em|ex|[cm]m|in)\b"
)
_HEADING = re.compile(
    r"#|\\(?:sub){0,2}section|\\appendix|(?:(?:\d{1,2}|[A-Z])(?:\.\d{1,2}){0,3}\.? )?[A-Z][A-Z -]{6,60}$"
    r"|(?:\d{1,2}\.? |\*\*)?(?:References|Bibliography|Related Work|Appendix)\**$|\d{1,2}\.? [A-Z][A-Za-z -]{3,40}$"
)
_OTHERS_WORK = re.compile(r"references|bibliography|works cited|related work|literature review", re.IGNORECASE)
_NUMBERING = re.compile(r"^[\s*_-]{0,9}(?:#+[\s*]*\d+(?:\.\d+)*|\d+(?:\.\d+)+(?=[.)]?[*\s]+[A-Z][A-Za-z]))")
_ROW = re.compile(r"^\||(?<!\\)&.{0,300}(?:\\\\|&)|\d\.\d{1,9}%? [-—\d][\d.% —-]{0,80}$")
_WORD = re.compile(r"[^\W\d_]")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\bal\.)(?<!\bvs\.)\s+(?=[A-Z])")


@dataclass(frozen=True)
class Sentence:
    text: str
    paragraph: int
    is_row: bool
    context: str  # a row's table heading, or the sentence before


def _lines(report: str) -> Iterator[str]:
    """Without code and layout, and with the lines joined that a page's width broke."""
    if "\\begin{document}" in report:
        report = _LATEX_NOT_PROSE.sub("", report.partition("\\begin{document}")[2])
    parts: list[str] = []
    for line in _CODE_OR_LINK.sub(" ", _LATEX_LAYOUT.sub(" ", _FENCE.sub(" ", report))).splitlines():
        line = line.strip()
        if line and not _WORD.search(line) and not line.startswith("|") and "&" not in line:
            continue  # a PDF's line numbers, and the ticks of its plots
        last = parts[-1] if parts else ""
        broken = len(last) > 60 and last[-1] not in ".!?:|\\" and not _HEADING.match(last)
        if parts and not (
            broken and re.match(r"[\w(∼~$]", line) and not _HEADING.match(line) and not _ROW.search(line)
        ):
            yield " ".join(parts)
            parts = []
        parts.append(line)
    yield " ".join(parts)


def report_sentences(report: str) -> Iterator[Sentence]:
    """Leaves out the references and the section on related work."""
    paragraph, others_work, before, heading = 0, False, "", ""
    for line in _lines(report):
        if _HEADING.match(line) and (line[0] == "#" or "subsection" not in line):
            others_work = bool(_OTHERS_WORK.search(line[:80]))
        if not line:
            paragraph, before, heading = paragraph + 1, "", ""
        elif others_work:
            continue
        elif _ROW.search(line):
            heading = heading or (line if line[0] == "|" or "&" in line else before)
            yield Sentence(line, paragraph, True, heading)
        else:
            if line[0] != "\\":  # `\midrule` does not end a table
                heading = ""
            for text in _SENTENCE_END.split(_NUMBERING.sub("", line).strip()):
                yield Sentence(text, paragraph, False, before)
                before = text
