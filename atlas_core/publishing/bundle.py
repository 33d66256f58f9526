"""A bundle's files."""

import io
import json
import zipfile
from dataclasses import dataclass

from atlas_core.publishing.article import latex_files
from atlas_core.publishing.contents import Contents
from atlas_core.publishing.web import html_report
from atlas_core.reports.formats import file_content

ALWAYS = ("main.tex", "methods.tex", "methods.txt", "references.bib", "report.html", "inputs.csv", "manifest.json")


@dataclass(frozen=True)
class Bundle:
    files: dict[str, bytes]
    figures: int
    notes: tuple[str, ...]

    def zipped(self) -> bytes:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, file in self.files.items():
                entry = zipfile.ZipInfo(f"bundle/{name}")  # with no date, so that the bytes repeat
                entry.external_attr = 0o644 << 16
                archive.writestr(entry, file, zipfile.ZIP_DEFLATED)
        return content.getvalue()


def bundled(contents: Contents) -> Bundle:
    texts = latex_files(contents) | {
        "methods.txt": contents.methods + "\n",
        "report.html": html_report(contents),
        "manifest.json": json.dumps(contents.facts, indent=1, ensure_ascii=False) + "\n",
    }
    files = {"inputs.csv": file_content(contents.inputs, "csv")}
    for exhibit in contents.exhibits:
        texts[f"{exhibit.stem}.caption.txt"] = exhibit.caption + "\n"
        files[f"{exhibit.stem}.csv"] = file_content(exhibit.result.data, "csv")
        for picture in exhibit.pictures:
            files |= {f"{picture.stem}.pdf": picture.pdf, f"{picture.stem}.svg": picture.svg}
    files |= {name: text.encode("utf-8", "replace") for name, text in texts.items()}
    return Bundle(dict(sorted(files.items())), len(contents.exhibits), tuple(contents.notes))
