"""A bundle's LaTeX: a float for each figure and table, the methods, and an article that uses them all."""

import re
from collections.abc import Sequence

from atlas_core.publishing.contents import Contents
from atlas_core.publishing.exhibits import PAGE_POINTS, Exhibit
from atlas_core.publishing.references import Work
from atlas_core.records import digest
from atlas_core.reports.latex import latex_text
from atlas_core.reports.latex_tables import tabulars
from atlas_core.request import COLUMN_INCHES

_PREAMBLE = r"""% Compile with: pdflatex main && bibtex main && pdflatex main && pdflatex main
\documentclass[10pt,twocolumn]{article}
\usepackage[T1]{fontenc}
\usepackage{mathptmx,courier,graphicx,booktabs}
\usepackage[letterpaper,textwidth=6.75in,textheight=9.5in,columnsep=0.25in]{geometry}
\usepackage[font=footnotesize]{caption}
\sloppy
\renewcommand{\dblfloatpagefraction}{0.3}
\renewcommand{\dbltopfraction}{0.1}
\title{Results from Agent Atlas}
\author{}
\date{}
\begin{document}
\maketitle
"""
_FLOATS_AT_ONCE = 30  # LaTeX holds 52
_LONGEST_CAPTION = 2600  # letters; beyond it, a line of the whole caption is wider than TeX can measure


def _label(kind: str, stem: str) -> str:
    return f"{kind}:{stem if stem.isascii() else digest(stem, 8)}".replace("/", ":")


def _cited(text: str, works: Sequence[Work]) -> str:
    """Each work is cited at the end of the bracket that first names it, or else after its name."""
    ends: dict[int, list[str]] = {}
    for work in works:
        if found := re.search("|".join(rf"{re.escape(m.rstrip('.'))}(?:[^).]*\))?" for m in work.mentions), text):
            ends.setdefault(found.end(), []).append(work.key)
    pieces, start = [], 0
    for end in sorted(ends):
        pieces.append(rf"{latex_text(text[start:end])}~\cite{{{','.join(ends[end])}}}")
        start = end
    return "".join([*pieces, latex_text(text[start:])])


def _float(kind: str, body: str, caption: str, label: str, wide: bool = True) -> str:
    words = latex_text(caption)
    if len(caption) > _LONGEST_CAPTION:
        words = rf"\protect\parbox[t]{{0.88\linewidth}}{{{words}}}"
    captioned = f"\\caption[]{{{words}}}\n\\label{{{label}}}\n"
    inside = captioned + body if kind == "table" else body + captioned
    return f"\\begin{{{kind}{'*' * wide}}}[tp]\n\\centering\n{inside}\\end{{{kind}{'*' * wide}}}\n"


def _figures(exhibit: Exhibit) -> list[str]:
    floats = []
    for n, picture in enumerate(exhibit.pictures):
        width = min(exhibit.request.inches, COLUMN_INCHES["double"])
        size = f"width={width:g}in,height={PAGE_POINTS + 4}bp,keepaspectratio"
        caption = f"{exhibit.title}, continued." if n else exhibit.caption
        body = f"\\includegraphics[{size}]{{{picture.stem}.pdf}}\n"
        floats.append(_float("figure", body, caption, _label("fig", picture.stem), width > COLUMN_INCHES["single"]))
    return floats


def _tables(exhibit: Exhibit) -> list[str]:
    if (table := exhibit.table) is None:
        return []
    right = [n >= table.keys for n in range(len(table.grid[0]))]
    return [
        _float(
            "table",
            tabular,
            f"{exhibit.title}, continued." if n else exhibit.table_caption,
            _label("tab", exhibit.stem + f"-{n + 1}" * bool(n)),
        )
        for n, tabular in enumerate(tabulars(table.grid, right, range(table.keys)))
    ]


def _provenance(contents: Contents) -> str:
    facts = contents.facts
    versions = ", ".join(f"{name} {version}" for name, version in facts["versions"].items())
    return latex_text(
        f"Options: {facts['options'] or 'none'}. Versions: {versions}. The inputs are listed in inputs.csv, and "
        f"together have the checksum {facts['inputs_sha256']}."
    )


def latex_files(contents: Contents) -> dict[str, str]:
    files = {"methods.tex": _cited(contents.methods, contents.works) + "\n"}
    index, body = [], []
    for heading, exhibits in contents.sections.items():
        first, last = (_label("fig", exhibits[n].pictures[n].stem) for n in (0, -1))
        span = rf"Figure~\ref{{{first}}}" if first == last else rf"Figures~\ref{{{first}}}--\ref{{{last}}}"
        index.append(rf"\item{{}} {latex_text(heading)}: {span}")
        waiting = _FLOATS_AT_ONCE
        for exhibit in exhibits:
            for ending, floats in (("figure", _figures(exhibit)), ("table", _tables(exhibit))):
                if not floats:
                    continue
                lots = ["".join(floats[n : n + _FLOATS_AT_ONCE]) for n in range(0, len(floats), _FLOATS_AT_ONCE)]
                files[f"{exhibit.stem}.{ending}.tex"] = "\\clearpage\n".join(lots)
                if waiting + len(floats) > _FLOATS_AT_ONCE:
                    body.append(r"\clearpage")
                    waiting = 0
                waiting += len(floats)
                body.append(rf"\input{{{exhibit.stem}.{ending}.tex}}")
    lines = [
        *(r"\section{Methods}", r"\input{methods.tex}", r"\section{Provenance}", _provenance(contents)),
        *([r"\section{Figures}", r"\begin{itemize}", *index, r"\end{itemize}"] if index else []),
        *([r"\nocite{*}", r"\bibliographystyle{plain}", r"\bibliography{references}"] if contents.works else []),
        *body,
        r"\end{document}",
    ]
    files["references.bib"] = "\n".join(work.bibtex() for work in contents.works)
    return files | {"main.tex": _PREAMBLE + "\n".join(lines) + "\n"}
