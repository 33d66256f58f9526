"""Compiles LaTeX, for the tests of tables, excerpts and bundles."""

import shutil
import subprocess

import pytest
from pypdf import PdfReader

AWKWARD = "a_b 5% & #1 $2 \\input{none} ~ ^^41 --flag 😀 中 \x00\x1b é ą <b>|x\n\n[1] }" + "W" * 150
PREAMBLE = r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}"


def pdflatex(folder, bibtex=False):
    """Compiles main.tex in a folder, and returns its text without spaces. Nothing may be lost or overflow."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "main"]
    for command in [latex, ["bibtex", "main"], latex] if bibtex else [latex]:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
    log = (folder / "main.log").read_text(errors="replace")
    assert [x for x in log.splitlines() if any(s in x for s in ("Overfull", "too large", "Missing char"))] == []
    return "".join("".join(page.extract_text() for page in PdfReader(folder / "main.pdf").pages).split())
