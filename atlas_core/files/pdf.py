"""The text of a PDF."""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from atlas_core.errors import InputError
from atlas_core.files.limits import MAX_PDF_CONTENT_BYTES, size_text

_NUMBER_LINES = re.compile(r"(?:^\d{1,4}\n){20,}", re.MULTILINE)


def is_pdf(raw: bytes) -> bool:
    return raw.startswith(b"%PDF-")


def _unless_line_numbers(lines: re.Match[str]) -> str:
    """A paper under review numbers its lines in the margin."""
    numbers = [int(line) for line in lines[0].split()]
    return "" if numbers == list(range(numbers[0], numbers[0] + len(numbers))) else lines[0]


def _form_sizes(holder: Any, seen: set[int]) -> Iterator[int]:
    """The unpacked sizes of the drawings that a page includes, and of those that they include."""
    resources = holder["/Resources"] if "/Resources" in holder else {}  # noqa: SIM401 (`get` does not resolve it)
    for reference in resources["/XObject"].values() if "/XObject" in resources else ():
        form = reference.get_object()
        if id(form) not in seen and form.get("/Subtype") == "/Form":
            seen.add(id(form))
            yield len(form.get_data())
            yield from _form_sizes(form, seen)


def _check_content(pages: Any) -> None:
    """pypdf takes about a second and 50 MB to parse each megabyte, so all pages are measured before any is read."""
    size, seen = 0, set[int]()
    for number, page in enumerate(pages, start=1):
        with suppress(AttributeError, KeyError, TypeError):  # flaws that pypdf reads past
            size += len(page.get_contents().get_data())
            size += sum(_form_sizes(page, seen))
        if size > MAX_PDF_CONTENT_BYTES:
            raise InputError(
                f"page {number} takes its text and drawings over {size_text(MAX_PDF_CONTENT_BYTES)}. "
                "Save its text as a Markdown file, or its plots as images"
            )


def pdf_text(raw: bytes) -> str:
    """The pages' text, with an empty line between pages. A scan has none."""
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it would print each flaw that it reads past
    try:
        reader = PdfReader(io.BytesIO(raw))
        _check_content(reader.pages)
        pages = [page.extract_text() for page in reader.pages]
    except InputError:
        raise
    except Exception as error:  # a damaged PDF raises errors of many built-in types
        raise InputError(f"it is a damaged or locked PDF ({error})") from None
    text = "\n\n".join(_NUMBER_LINES.sub(_unless_line_numbers, page) for page in pages)
    return text.replace("\0", "").encode("utf-8", "replace").decode().strip()
