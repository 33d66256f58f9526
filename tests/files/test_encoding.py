import json
from pathlib import PurePath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from atlas_core.errors import InputError, UsageError
from atlas_core.files.encoding import DecodedText, check_encoding, decode_text, encoding_note
from atlas_core.files.json_text import decode_document

SYMBOLS = st.sampled_from(["→", "✅", "█", "\x1b[0m", "é", "日本", "\n", ";", "a", 'charset="windows-1252"'])


@settings(max_examples=200)
@given(
    st.lists(SYMBOLS | st.text(max_size=3), max_size=30).map(lambda parts: "{" + "".join(parts)),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
)
def test_unicode_is_never_read_as_another_encoding(text, encoding):
    assert decode_text(text.encode(encoding)) == DecodedText(text, encoding.removesuffix("-sig"))


@pytest.mark.parametrize("text", ["é", "model;task\nMüller;1\n", "“5 €” – it’s ±3°", "ÀÉ\t0\n"])
def test_windows_1252_is_read_and_named(text):
    decoded = decode_text(text.encode("cp1252"))
    assert decoded == DecodedText(text, "cp1252")
    assert "Windows-1252" in encoding_note(decoded.encoding) and "--encoding" in encoding_note(decoded.encoding)


def test_utf_8_needs_no_note():
    assert encoding_note(decode_text(b"plain").encoding) is None
    assert decode_text(b"") == DecodedText("", "utf-8")


@pytest.mark.parametrize("encoding", ["cp1251", "shift_jis", "utf-16-le", "utf-16-be"])
def test_any_other_encoding_is_read_when_named(encoding):
    value = {"said": "Привет"}
    document = decode_document(PurePath("r.json"), json.dumps(value, ensure_ascii=False).encode(encoding), 0, encoding)
    assert (document.value, document.encoding) == (value, encoding)


def test_errors_name_the_flag():
    with pytest.raises(InputError, match=r"not text.*--encoding"):
        decode_text(b"a\x81\xff")
    with pytest.raises(InputError, match=r"byte 4 is not valid utf-8.*--encoding"):
        decode_text('["é'.encode() + b'\xff"]', "utf-8")
    for name in ("klingon", "base64", "a\0"):
        with pytest.raises(UsageError, match="--encoding"):
            check_encoding(name)
