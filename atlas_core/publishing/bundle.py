"""Turns a bundle's contents into files."""

import io
import json
import zipfile
from dataclasses import dataclass

from atlas_core.publishing.article import latex_files
from atlas_core.publishing.contents import BundleContents
from atlas_core.publishing.html_report import html_report
from atlas_core.reports.formats import file_content

# The files that every bundle has.
FIXED_FILES = ("main.tex", "methods.tex", "methods.txt", "references.bib", "report.html", "inputs.csv", "manifest.json")


@dataclass(frozen=True)
class Bundle:
    files: dict[str, bytes]
    figures: int
    notes: tuple[str, ...]

    def zipped(self) -> bytes:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, file in self.files.items():
                entry = zipfile.ZipInfo(f"bundle/{name}")  # a fixed date makes the archive reproducible
                entry.external_attr = 0o644 << 16
                archive.writestr(entry, file, zipfile.ZIP_DEFLATED)
        return content.getvalue()


def assemble_bundle(contents: BundleContents) -> Bundle:
    texts = latex_files(contents) | {
        "methods.txt": contents.methods + "\n",
        "report.html": html_report(contents),
        "manifest.json": json.dumps(contents.manifest, indent=1, ensure_ascii=False) + "\n",
    }
    files = {"inputs.csv": file_content(contents.inputs, "csv")}
    for figure in contents.figures:
        texts[f"{figure.stem}.caption.txt"] = figure.caption + "\n"
        files[f"{figure.stem}.csv"] = file_content(figure.result.data, "csv")
        for part in figure.parts:
            files |= {f"{part.stem}.pdf": part.pdf, f"{part.stem}.svg": part.svg}
    files |= {name: text.encode("utf-8", "replace") for name, text in texts.items()}
    return Bundle(dict(sorted(files.items())), len(contents.figures), tuple(contents.notes))
