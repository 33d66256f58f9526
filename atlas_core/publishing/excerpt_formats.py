"""An excerpt as LaTeX, which needs no package and breaks across columns, or as a Markdown table."""

import re
import unicodedata
from collections.abc import Callable

from atlas_core.publishing.excerpt import Entry, Excerpt, Passage
from atlas_core.reports.formats import markdown_text
from atlas_core.reports.latex import code_point, latex_text, with_code_points

_RULE = r"\par\nobreak\vskip2pt\hrule height %s\vskip3pt"
_BESIDE = 1200  # letters. More than this cannot be kept in one piece on a page, so its labels come below it.


def _lines(text: str) -> list[str]:
    return [line for line in re.split(r"\r\n|[\r\n]", text) if line.strip()]


def _latex_passage(passage: Passage, lead: str) -> str:
    text = "\\par\n".join(map(latex_text, _lines(passage.text)))
    if passage.code:
        text = r"{\ttfamily " + re.sub(r"(?<!\\)'", r"\\textquotesingle{}", text) + "}"
    parts = [
        passage.lead and rf"\{lead}{{{latex_text(passage.lead)}:}}",
        text,
        passage.omission and rf"\textit{{{latex_text(passage.omission)}}}",
    ]
    return " ".join(filter(None, parts)) + "\\par\n"


def _size(passages: list[Passage]) -> int:
    return sum(len(with_code_points(p.lead + p.text)) + 30 * len(_lines(p.text)) for p in passages)


def _latex_entry(entry: Entry) -> str:
    heading = rf"\textbf{{{latex_text(entry.heading)}}}\par\nobreak" + "\n"
    done = heading + "".join(_latex_passage(passage, "textit") for passage in entry.passages)
    labels = "".join(_latex_passage(label, "textbf") for label in entry.labels)
    if not labels:
        return done
    if not entry.passages or max(_size(entry.passages), 2 * _size(entry.labels)) > _BESIDE:
        return f"{done}{{\\leftskip=2em\n{labels}}}"
    left, right = (rf"\parbox[t]{{{share}\linewidth}}{{\raggedright" for share in (0.6, 0.35))
    return f"{left}\n{done}}}\\hfill\\vrule\\hfill\n{right}\n{labels}}}\\par\n"


def _latex(excerpt: Excerpt) -> str:
    body = "\\vskip4pt\n".join(map(_latex_entry, excerpt.entries))
    note = " [U+…] is the code of a character that the font lacks." * ("{[}U+" in body)
    lines = [
        r"\par\medskip\begingroup\footnotesize\raggedright\frenchspacing\parindent=0pt\parskip=0pt",
        r"\hrule height 0.8pt\nobreak\vskip3pt",
        latex_text(excerpt.title) + _RULE % "0.4pt",
        body + _RULE % "0.4pt",
        latex_text(excerpt.foot + note) + _RULE % "0.8pt",
        r"\endgroup\medskip",
    ]
    return "\n".join(lines) + "\n"


def _markdown_text(text: str) -> str:
    """Control characters are shown by their code; so are those that turn the direction of writing."""

    def hidden(letter: str) -> bool:
        turns = unicodedata.bidirectional(letter) in ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")
        return letter != "\t" and (turns or unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp"))

    return "<br>".join(markdown_text("".join(code_point(c) if hidden(c) else c for c in x)) for x in _lines(text))


def _markdown_cell(passages: list[Passage], mark: str) -> str:
    def shown(p: Passage) -> str:
        lead = p.lead and f"{mark}{_markdown_text(p.lead.strip())}:{mark}"
        return " ".join(filter(None, [lead, _markdown_text(p.text), p.omission and f"*{_markdown_text(p.omission)}*"]))

    return "<br>".join(map(shown, passages))


def _markdown(excerpt: Excerpt) -> str:
    # Not tabulate, which pads every row to the longest cell; these cells can be thousands of characters long.
    rows = "".join(
        f"| {entry.heading} | {_markdown_cell(entry.passages, '*')} | {_markdown_cell(entry.labels, '**')} |\n"
        for entry in excerpt.entries
    )
    head = "| | What happened | Labels |\n| --- | --- | --- |\n"
    return f"{_markdown_text(excerpt.title)}\n\n{head}{rows}\n{_markdown_text(excerpt.foot)}\n"


FORMATS: dict[str, Callable[[Excerpt], str]] = {"latex": _latex, "markdown": _markdown}
