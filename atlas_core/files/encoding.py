"""Bytes to text. Every reader of users' files goes through `decode_text`."""

import codecs
from dataclasses import dataclass

from atlas_core.errors import InputError, UsageError

UTF_8 = "utf-8"
NON_ASCII = bytes(range(128, 256))  # stripped where bytes were cut, as half a character would make them invalid UTF-8
_DETECTED = ["utf_8", "utf_16", "utf_32", "cp1252"]
_FIX = "Name its encoding with --encoding, or save it as UTF-8"
# For readers of formats that cannot start with a zero byte.
NUL_BYTES = "it is binary, or UTF-16 without a byte-order mark. For the latter, give --encoding utf-16-le or utf-16-be"


@dataclass(frozen=True)
class DecodedText:
    text: str  # without a byte-order mark
    encoding: str  # Python's name for it, such as utf-8 or cp1252


def check_encoding(name: str) -> str:
    """Python's name for the encoding that a user gave."""
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise UsageError(f"--encoding {name!r} is not known. Give one such as utf-8, cp1251 or shift_jis.") from None
    return codecs.lookup(name).name


def decode_text(raw: bytes, encoding: str | None = None) -> DecodedText:
    """In `encoding`. Without one: UTF-8, UTF-16 or UTF-32 with a byte-order mark, or else Windows-1252."""
    if encoding:
        try:
            return DecodedText(raw.decode(encoding).removeprefix("\ufeff"), check_encoding(encoding))
        except UnicodeDecodeError as error:
            raise InputError(f"byte {error.start} is not valid {encoding}. {_FIX}") from None
    from charset_normalizer import from_bytes

    # chunk_size=0 turns off the scoring of how natural the text looks. With it on, 1% of real UTF-8 logs and 3% of
    # small UTF-8 tables (those with arrows or check marks) were read as Windows-1252; with it off, none was.
    # preemptive_behaviour would obey a `charset=` in a web page that a log quotes.
    match = from_bytes(raw, cp_isolation=_DETECTED, steps=1, chunk_size=0, preemptive_behaviour=False).best()
    if match is None:
        raise InputError(f"it is not text in UTF-8, UTF-16 or Windows-1252. {_FIX}")
    return DecodedText(str(match).removeprefix("\ufeff"), check_encoding(match.encoding))


def encoding_note(encoding: str) -> str | None:
    """What to tell the user about a file that was read in this encoding. None for UTF-8."""
    if encoding.startswith(UTF_8):
        return None
    return f"read as {'Windows-1252' if encoding == 'cp1252' else encoding} text; --encoding names another encoding"
