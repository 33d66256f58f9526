"""Bytes to text."""

import codecs

from atlas_core.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(raw: bytes) -> str:
    for mark, encoding in _MARKS:
        if raw.startswith(mark):
            return encoding
    # Our formats all open with ASCII, so a zero byte shows UTF-16 saved without its mark.
    if raw[1:2] == b"\0":
        return "utf-16-le"
    return "utf-16-be" if raw[:1] == b"\0" else "utf-8"


def decode_text(raw: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, or Windows-1252."""
    encoding = encoding_of(raw)
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError as error:
        # Any valid multi-byte character means damaged UTF-8, which Windows-1252 would garble.
        if encoding == "utf-8" and raw.decode("utf-8", "ignore").isascii():
            return raw.decode("cp1252", "replace")
        raise InputError(f"byte {error.start} is not valid {encoding}. Save the file as UTF-8") from None
