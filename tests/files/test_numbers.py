import contextlib
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlas_core.files.numbers import AmbiguousNumber, parse_number, parse_whole, plain_column

# Group separator and decimal mark.
LOCALES = st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\u202f", ","), (" ", "."), ("’", ".")])
AMOUNTS = st.builds(lambda n, places: Decimal(n).scaleb(-places), st.integers(-(10**9), 10**9), st.integers(0, 4))


def written(value, locale):
    group, mark = locale
    return f"{value:,f}".translate({ord(","): group, ord("."): mark})


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[
            ("1,234.5", 1234.5),
            ("1.234,5", 1234.5),
            ("1 234,5", 1234.5),
            ("1,234,567", 1234567),
            ("12,34,567", 1234567),
        ],
        *[("0,750", 0.75), ("1234,567", 1234.567), ("1,2", 1.2), (",5", 0.5), ("5.", 5), ("+3", 3), ("−2", -2)],
        *[("$0.02", 0.02), ("-$4", -4), ("$-4", -4), ("2,50 $", 2.5), ("33.3%", 0.333), ("12,5 %", 0.125)],
        *[("1e-3", 0.001), ("1,5E+03", 1500), ("０．７５", 0.75)],
    ],
)
def test_a_cell_with_one_reading_needs_no_mark(cell, value):
    assert {parse_number(cell, mark) for mark in (None, ".", ",")} == {value}


@pytest.mark.parametrize("cell", ["", ".", "1,2,3", "1.2.3", "1,23.4", "1 2", "1_000", "--1", "-$-1", "€5", "٣", "0x1"])
def test_what_is_not_a_number(cell):
    with pytest.raises(ValueError, match="not a number"):
        parse_number(cell)


@pytest.mark.parametrize("cell", ["1.5", "-1", "1.23E+11", "5%", "1" * 19])
def test_what_is_not_a_whole_number(cell):
    with pytest.raises(ValueError, match="not a whole number"):
        parse_whole(cell)


@pytest.mark.parametrize(
    ("cell", "doubt"), [("$1,234", "1234 or 1.234"), ("1,200", "1200 or 1.2"), ("10,000", "10000 or 10")]
)
def test_the_doubt_names_both_readings(cell, doubt):
    with pytest.raises(AmbiguousNumber, match=f"^could be {doubt}$"):
        parse_number(cell, None)


@given(AMOUNTS, LOCALES, st.sampled_from(["{}", "${}", "{} $"]))
def test_any_amount_reads_back_given_its_mark(value, locale, form):
    assert parse_number(form.format(written(value, locale)), locale[1]) == float(value)


@given(st.lists(AMOUNTS | st.integers(0, 10**6).map(Decimal), min_size=1, max_size=4), LOCALES)
def test_a_column_is_read_rightly_or_left_in_doubt(values, locale):
    cells = [written(value, locale) for value in values]
    column = plain_column(cells, commas_likely=locale[1] == ",")
    for cell, value in zip(cells, values, strict=True):
        assert isinstance(column[cell], AmbiguousNumber) or Decimal(column[cell]) == value
    decided = plain_column([*cells, written(Decimal("0.5"), locale)])
    assert [Decimal(decided[cell]) for cell in cells] == values


@given(st.lists(st.integers(0, 10**7), max_size=4), LOCALES, st.integers(0, 3))
def test_a_column_of_counts_reads_back(counts, locale, places):
    cells = [written(Decimal(count).quantize(Decimal(1).scaleb(-places)), locale) for count in (0, *counts)]
    column = plain_column(cells, whole=True)
    assert [parse_whole(column[cell]) for cell in cells] == [0, *counts]


@given(st.text("0123456789.,' $%e+-", max_size=12))
def test_any_text_is_a_number_or_a_value_error(cell):
    with contextlib.suppress(ValueError):
        assert parse_number(cell) == parse_number(plain_column([cell], given=".")[cell])
