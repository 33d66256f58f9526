import shutil
import subprocess

import pytest


@pytest.fixture
def pdflatex():
    """Compiles main.tex in a folder, and returns its text. Nothing may be lost or stick out."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")

    def run(folder, bibtex=False):
        from pypdf import PdfReader

        latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "main"]
        for command in [latex, ["bibtex", "main"], latex] if bibtex else [latex]:
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
            assert done.returncode == 0, done.stdout[-2000:]
        log = (folder / "main.log").read_text(errors="replace")
        assert [x for x in log.splitlines() if any(s in x for s in ("Overfull", "too large", "Missing char"))] == []
        return "".join("".join(page.extract_text() for page in PdfReader(folder / "main.pdf").pages).split())

    return run
