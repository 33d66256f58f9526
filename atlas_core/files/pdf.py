"""The text of a PDF."""

import io
import logging
import re

from atlas_core.errors import InputError

_NUMBER_LINES = re.compile(r"(?:^\d{1,4}\n){20,}", re.MULTILINE)


def is_pdf(raw: bytes) -> bool:
    return raw.startswith(b"%PDF-")


def _unless_line_numbers(lines: re.Match[str]) -> str:
    """A paper under review numbers its lines in the margin."""
    numbers = [int(line) for line in lines[0].split()]
    return "" if numbers == list(range(numbers[0], numbers[0] + len(numbers))) else lines[0]


def pdf_text(raw: bytes) -> str:
    """The pages' text, with an empty line between pages. A scan has none."""
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it would print each flaw that it reads past
    try:
        pages = [page.extract_text() for page in PdfReader(io.BytesIO(raw)).pages]
    except Exception as error:  # a damaged PDF raises errors of many built-in types
        raise InputError(f"it is a damaged or locked PDF ({error})") from None
    text = "\n\n".join(_NUMBER_LINES.sub(_unless_line_numbers, page) for page in pages)
    return text.replace("\0", "").encode("utf-8", "replace").decode().strip()
