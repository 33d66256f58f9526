"""A bundle's LaTeX: a float for each figure and table, the methods, and an article that uses them all."""

import re
from collections.abc import Sequence

from atlas_core.publishing.contents import BundleContents
from atlas_core.publishing.figures import PAGE_POINTS, BundleFigure
from atlas_core.publishing.references import Reference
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
_FLOATS_AT_ONCE = 30  # LaTeX can queue at most 52
_MAX_CAPTION_LENGTH = 2600  # characters; LaTeX measures a caption as one line, and a longer one overflows


def _label(kind: str, stem: str) -> str:
    return f"{kind}:{stem if stem.isascii() else digest(stem, 8)}".replace("/", ":")


def _with_citations(text: str, references: Sequence[Reference]) -> str:
    """Escapes the text, and cites each reference after the bracket that first names it, or else after its name."""
    ends: dict[int, list[str]] = {}
    for reference in references:
        if found := re.search("|".join(rf"{re.escape(m.rstrip('.'))}(?:[^).]*\))?" for m in reference.mentions), text):
            ends.setdefault(found.end(), []).append(reference.key)
    pieces, start = [], 0
    for end in sorted(ends):
        pieces.append(rf"{latex_text(text[start:end])}~\cite{{{','.join(ends[end])}}}")
        start = end
    return "".join([*pieces, latex_text(text[start:])])


def _float(kind: str, body: str, caption: str, label: str, wide: bool = True) -> str:
    escaped = latex_text(caption)
    if len(caption) > _MAX_CAPTION_LENGTH:
        escaped = rf"\protect\parbox[t]{{0.88\linewidth}}{{{escaped}}}"
    captioned = f"\\caption[]{{{escaped}}}\n\\label{{{label}}}\n"
    inside = captioned + body if kind == "table" else body + captioned
    environment = f"{kind}*" if wide else kind
    return f"\\begin{{{environment}}}[tp]\n\\centering\n{inside}\\end{{{environment}}}\n"


def _figure_floats(figure: BundleFigure) -> list[str]:
    floats = []
    for n, part in enumerate(figure.parts):
        width = min(figure.request.inches, COLUMN_INCHES["double"])
        size = f"width={width:g}in,height={PAGE_POINTS + 4}bp,keepaspectratio"
        caption = f"{figure.title}, continued." if n else figure.caption
        body = f"\\includegraphics[{size}]{{{part.stem}.pdf}}\n"
        floats.append(_float("figure", body, caption, _label("fig", part.stem), width > COLUMN_INCHES["single"]))
    return floats


def _table_floats(figure: BundleFigure) -> list[str]:
    if (table := figure.table) is None:
        return []
    right = [n >= table.keys for n in range(len(table.grid[0]))]
    return [
        _float(
            "table",
            tabular,
            f"{figure.title}, continued." if n else figure.table_caption,
            _label("tab", f"{figure.stem}-{n + 1}" if n else figure.stem),
        )
        for n, tabular in enumerate(tabulars(table.grid, right, range(table.keys)))
    ]


def _provenance(contents: BundleContents) -> str:
    manifest = contents.manifest
    versions = ", ".join(f"{name} {version}" for name, version in manifest["versions"].items())
    return latex_text(
        f"Options: {manifest['options'] or 'none'}. Versions: {versions}. The inputs are listed in inputs.csv, and "
        f"together have the checksum {manifest['inputs_sha256']}."
    )


def latex_files(contents: BundleContents) -> dict[str, str]:
    files = {"methods.tex": _with_citations(contents.methods, contents.references) + "\n"}
    index, body = [], []
    for heading, figures in contents.sections.items():
        first, last = (_label("fig", figures[n].parts[n].stem) for n in (0, -1))
        span = rf"Figure~\ref{{{first}}}" if first == last else rf"Figures~\ref{{{first}}}--\ref{{{last}}}"
        index.append(rf"\item{{}} {latex_text(heading)}: {span}")
        queued = _FLOATS_AT_ONCE
        for figure in figures:
            for ending, floats in (("figure", _figure_floats(figure)), ("table", _table_floats(figure))):
                if not floats:
                    continue
                batches = ["".join(floats[n : n + _FLOATS_AT_ONCE]) for n in range(0, len(floats), _FLOATS_AT_ONCE)]
                files[f"{figure.stem}.{ending}.tex"] = "\\clearpage\n".join(batches)
                if queued + len(floats) > _FLOATS_AT_ONCE:
                    body.append(r"\clearpage")
                    queued = 0
                queued += len(floats)
                body.append(rf"\input{{{figure.stem}.{ending}.tex}}")
    lines = [
        *(r"\section{Methods}", r"\input{methods.tex}", r"\section{Provenance}", _provenance(contents)),
        *([r"\section{Figures}", r"\begin{itemize}", *index, r"\end{itemize}"] if index else []),
        *([r"\nocite{*}", r"\bibliographystyle{plain}", r"\bibliography{references}"] if contents.references else []),
        *body,
        r"\end{document}",
    ]
    files["references.bib"] = "\n".join(reference.bibtex() for reference in contents.references)
    return files | {"main.tex": _PREAMBLE + "\n".join(lines) + "\n"}
