"""An excerpt as LaTeX, which needs no package and breaks across columns, or as a Markdown table."""

import re
import unicodedata
from collections.abc import Callable

from atlas_core.publishing.excerpt import Entry, Excerpt, Passage
from atlas_core.reports.formats import markdown_text
from atlas_core.reports.latex import code_point, latex_text, with_code_points

_RULE = r"\par\nobreak\vskip2pt\hrule height %s\vskip3pt"
_MAX_SIDE_BY_SIDE = 1200  # characters. A longer step must break across pages, so its labels go below it.


def _lines(text: str) -> list[str]:
    return [line for line in re.split(r"\r\n|[\r\n]", text) if line.strip()]


def _latex_passage(passage: Passage, font_command: str) -> str:
    text = "\\par\n".join(map(latex_text, _lines(passage.text)))
    if passage.code:
        text = r"{\ttfamily " + re.sub(r"(?<!\\)'", r"\\textquotesingle{}", text) + "}"
    parts = [
        passage.prefix and rf"\{font_command}{{{latex_text(passage.prefix)}:}}",
        text,
        passage.omission and rf"\textit{{{latex_text(passage.omission)}}}",
    ]
    return " ".join(filter(None, parts)) + "\\par\n"


def _size(passages: list[Passage]) -> int:
    return sum(len(with_code_points(p.prefix + p.text)) + 30 * len(_lines(p.text)) for p in passages)


def _latex_entry(entry: Entry) -> str:
    heading = rf"\textbf{{{latex_text(entry.heading)}}}\par\nobreak" + "\n"
    content = heading + "".join(_latex_passage(passage, "textit") for passage in entry.passages)
    labels = "".join(_latex_passage(label, "textbf") for label in entry.labels)
    if not labels:
        return content
    if not entry.passages or max(_size(entry.passages), 2 * _size(entry.labels)) > _MAX_SIDE_BY_SIDE:
        return f"{content}{{\\leftskip=2em\n{labels}}}"
    left, right = (rf"\parbox[t]{{{share}\linewidth}}{{\raggedright" for share in (0.6, 0.35))
    return f"{left}\n{content}}}\\hfill\\vrule\\hfill\n{right}\n{labels}}}\\par\n"


def _latex(excerpt: Excerpt) -> str:
    body = "\\vskip4pt\n".join(map(_latex_entry, excerpt.entries))
    note = " [U+…] is the code of a character that the font lacks." if "{[}U+" in body else ""
    lines = [
        r"\par\medskip\begingroup\footnotesize\raggedright\frenchspacing\parindent=0pt\parskip=0pt",
        r"\hrule height 0.8pt\nobreak\vskip3pt",
        latex_text(excerpt.title) + _RULE % "0.4pt",
        body + _RULE % "0.4pt",
        latex_text(excerpt.footer + note) + _RULE % "0.8pt",
        r"\endgroup\medskip",
    ]
    return "\n".join(lines) + "\n"


def _markdown_text(text: str) -> str:
    """Shows control characters, including bidirectional ones, as their code points."""

    def hidden(character: str) -> bool:
        is_bidi_control = unicodedata.bidirectional(character) in (
            "LRE",
            "RLE",
            "LRO",
            "RLO",
            "PDF",
            "LRI",
            "RLI",
            "FSI",
            "PDI",
        )
        return character != "\t" and (is_bidi_control or unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp"))

    return "<br>".join(markdown_text("".join(code_point(c) if hidden(c) else c for c in x)) for x in _lines(text))


def _markdown_cell(passages: list[Passage], emphasis: str) -> str:
    def shown(p: Passage) -> str:
        prefix = p.prefix and f"{emphasis}{_markdown_text(p.prefix.strip())}:{emphasis}"
        return " ".join(
            filter(None, [prefix, _markdown_text(p.text), p.omission and f"*{_markdown_text(p.omission)}*"])
        )

    return "<br>".join(map(shown, passages))


def _markdown(excerpt: Excerpt) -> str:
    # Not tabulate, which pads every row to the longest cell; these cells can be thousands of characters long.
    rows = "".join(
        f"| {entry.heading} | {_markdown_cell(entry.passages, '*')} | {_markdown_cell(entry.labels, '**')} |\n"
        for entry in excerpt.entries
    )
    head = "| | What happened | Labels |\n| --- | --- | --- |\n"
    return f"{_markdown_text(excerpt.title)}\n\n{head}{rows}\n{_markdown_text(excerpt.footer)}\n"


FORMATS: dict[str, Callable[[Excerpt], str]] = {"latex": _latex, "markdown": _markdown}
