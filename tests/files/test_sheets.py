import contextlib
import csv
import gzip
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlas_core.errors import InputError
from atlas_core.files.sheets import Layout, SheetReader

LAYOUT = Layout("things", {"name": ("label",), "value": ()}, {"note": ()})
CELLS = st.text("abé €\"',;\t|\n=1", max_size=8).map(lambda text: f"x{text}y")


def rows_of(raw):
    return SheetReader().read(("f.csv", raw), LAYOUT).rows.to_numpy().tolist()


@given(
    rows=st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from([[], [["My table"], []], [['The "name" of it', "2026"]]]),
    header=st.sampled_from([["name", "value"], [" LABEL ", "Value"]]),
)
def test_however_a_table_is_saved_it_reads_the_same(rows, delimiter, encoding, ending, title, header):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=ending).writerows([*title, header, *rows, [], ["", ""]])
    assert rows_of(text.getvalue().encode(encoding)) == rows


@given(st.sampled_from([b"", b"name,value\n", b"name\tvalue\n", b"PK\x03\x04"]), st.binary(max_size=40))
def test_any_bytes_are_read_or_refused(start, rest):
    with contextlib.suppress(InputError):
        rows_of(start + rest)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "no header row with the columns name and value"),
        ("name,value\n", "no rows"),
        ("name,value\na,1\nb,2,3\n", "line 3 has 3 cells"),
        ("name,value\na,1\nb\n", "line 3 has 1 cell"),
        ('name,value\na,1\n"b,2\nc,3\n', "line 3 has a quotation mark"),
        ("name,value,Value\na,1,2\n", "two columns"),
    ],
)
def test_a_refusal_names_file_and_place(text, message):
    with pytest.raises(InputError, match=rf"f\.csv.*{message}"):
        rows_of(text.encode())


def test_a_quotation_mark_in_a_tab_separated_table_can_be_text():
    assert rows_of(b'name\tvalue\n"Second" a motion\t1\n"open\t2\nlast\t3\n') == [
        ['"Second" a motion', "1"],
        ['"open', "2"],
        ["last", "3"],
    ]


def test_numbers_and_ids_as_spreadsheets_write_them():
    sheet = SheetReader().read(("f.csv", b"name;value\n8.823;4,52\n8823.0;n/a\n"), LAYOUT)
    assert list(sheet.ids("name")) == [8823, 8823]
    assert sheet.numbers("value", 1, 5).fillna(-1).tolist() == [4.52, -1]
    with pytest.raises(InputError, match="line 2: value '4,52' is not a number from 0 to 2"):
        sheet.numbers("value", 0, 2)


def test_an_encoding_other_than_utf_8_is_reported_and_can_be_named():
    notes = []
    for text, saved, given_encoding in (("é", "utf-8", None), ("é", "cp1252", None), ("да", "cp1251", "windows-1251")):
        sheet = SheetReader(given_encoding, notes.append).read(("f.csv", f"name,value\n{text},1".encode(saved)), LAYOUT)
        assert list(sheet.rows.name) == [text]
    assert [note.partition(" text")[0] for note in notes] == [
        "f.csv was read as Windows-1252",
        "f.csv was read as cp1251",
    ]


def test_every_format_of_a_results_table_also_holds_a_sheet():
    table = pd.DataFrame({"name": ["a"], "value": [1.5]})
    for name, raw in {
        "f.parquet": table.to_parquet(),
        "f.json": table.to_json(orient="records").encode(),
        "f.csv.gz": gzip.compress(table.to_csv().encode()),
    }.items():
        assert SheetReader().read((name, raw), LAYOUT).rows.to_numpy().tolist() == [["a", "1.5"]]


def test_the_coverage_commands_take_and_report_the_encoding(bundled_copy, cli, tmp_path):
    file, db = tmp_path / "mine.csv", ("--db", bundled_copy.path)
    file.write_bytes("benchmark,operations\nТест,design\n".encode("cp1251"))
    assert "read as Windows-1252" in cli("coverage", "import", file, "--inventory", "guessed", *db).stderr
    assert cli("coverage", "import", file, "--inventory", "named", "--encoding", "cp1251", *db).exit_code == 0
    assert list(bundled_copy.report("inventory", inventory="named").benchmark) == ["Тест"]
