import json
import unicodedata

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from atlas_core.errors import UsageError
from atlas_core.store.search.pattern import patterns


def matched(words, text):
    sql = "SELECT if(regexp_matches($text, $prefilter), regexp_extract($text, $pattern, 1), '')"
    return duckdb.execute(sql, patterns(words) | {"text": text}).fetchall()[0][0]


@pytest.mark.parametrize(
    ("words", "spelling"),
    [
        ("STRASSE", "Straße"),
        ("straße", "STRASSE"),
        ("οδός", "ΟΔΌΣ"),
        ("москва", "МОСКВА"),
        ("istanbul", "İSTANBUL"),
        ("café", "CAFE\u0301"),
        ("cafe\u0301", "café"),
        ("fíjate", "Fíjate"),
        ("office", "oﬃce"),
        ("việt", "Vie\u0323\u0302t"),
        ("한국", unicodedata.normalize("NFD", "한국")),
        ("東京", "\\u6771\\u4EAC"),
        ("ガス abc", "ｶﾞｽ\u3000ＡＢＣ"),
        ("＼", "＼"),
        ("مرحبا", "مرحبا"),
        ("😀", "\\\\ud83d\\\\ude00"),
        ("i can't go", "I can’t\u00a0 go"),
        ('say "hi" a/b', 'say\\n\\"hi\\" a\\/b'),
        ('"id": 1', '"id":1'),
        ("C:\\tmp", "C:\\\\tmp"),
        ("50%_(a+)+$ '; --", "50%_(a+)+$ '; --"),
    ],
)
def test_a_spelling_is_found_and_marked_exactly(words, spelling):
    assert matched(words, f"前{spelling}後") == spelling


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("a%c", "abc"),
        ("a_c", "abc"),
        ("a.c", "abc"),
        ("a b", "ab"),
        *(("cafe", cafe) for cafe in ("café", "cafe\u0301", "cafe\\u0301")),
        ("하", unicodedata.normalize("NFD", "한")),
    ],
)
def test_what_is_not_a_match(words, text):
    assert matched(words, text) == ""


LETTERS = st.characters(max_codepoint=0x2FFF, categories=("Lu", "Ll", "Lo", "Nd", "P", "Sm"))


@settings(max_examples=40)
@given(st.text(LETTERS, min_size=1, max_size=6))
def test_any_text_finds_itself_however_it_was_saved(words):
    for text in (words, unicodedata.normalize("NFD", words), words.upper(), json.dumps(words)):
        assert matched(words, text), text


@pytest.mark.parametrize("words", [" \n", "x" * 201, "\udcff"])
def test_what_cannot_be_searched_for(words):
    with pytest.raises(UsageError):
        patterns(words)
