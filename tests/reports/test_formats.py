"""Tables as text, Markdown and LaTeX."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from atlas_core.reports.formats import formatted
from atlas_core.reports.latex import latex_text, with_code_points
from tests.latex import AWKWARD, PREAMBLE, pdflatex

LOOKS_NUMERIC = pd.DataFrame({"task": ["007", "1e5", "1,200"], "rate": [0.5, None, 0.00001]})


def test_text_that_looks_like_a_number_is_printed_as_it_is():
    assert formatted(LOOKS_NUMERIC, "table").splitlines() == [
        "task      rate",
        "007      0.500",
        "1e5          –",
        "1,200    1e-05",
    ]


def test_markdown_cells_render_as_their_text():
    cells = ["007", "a|b", "<b>x</b>", "![i](x)", "*a* `b` a_b_", "\\"]
    tokens = MarkdownIt().enable("table").parse(formatted(pd.DataFrame({"text": cells}), "markdown"))
    rendered = [[(child.type, child.content) for child in token.children] for token in tokens if token.children]
    assert rendered == [[("text", cell)] for cell in ["text", *cells]]


@pytest.mark.parametrize("format_name", ["table", "markdown", "csv", "latex"])
def test_a_table_without_rows_keeps_its_header(format_name):
    assert "rate" in formatted(LOOKS_NUMERIC[:0], format_name)


@settings(max_examples=60)
@given(st.lists(st.integers(0, 0x17F) | st.integers(0, 0x10FFFF)).map(lambda codes: "".join(map(chr, codes))))
def test_any_text_becomes_printable_ascii_with_paired_braces(text):
    written = latex_text(text)
    bare = written.replace(r"\{", "").replace(r"\}", "")
    assert written.isascii() and written.isprintable() and bare.count("{") == bare.count("}")


@pytest.mark.parametrize("fonts", ["", r"\usepackage[T1]{fontenc}\usepackage{mathptmx,courier}"])
def test_every_character_that_is_not_shown_as_a_code_point_compiles(fonts, tmp_path):
    kept = [character for character in map(chr, range(0x3000)) if with_code_points(character) == character]
    assert {"é", "ł", "κ", "≥"} <= set(kept)
    lines = "".join(rf"x{latex_text(each)}y {{\ttfamily x{latex_text(each)}y}}\par " for each in kept)
    start = PREAMBLE.replace(r"\begin", fonts + r"\begin")
    (tmp_path / "main.tex").write_text(start + lines + latex_text("a|b --flag [1]") + r"\end{document}")
    assert "a|b--flag[1]" in pdflatex(tmp_path)


def test_a_wide_and_long_table_is_cut_to_pages(tmp_path):
    table = pd.DataFrame({"system": [AWKWARD, *map(str, range(70))]} | {f"column_{n}": n + 0.5 for n in range(20)})
    wide = r"\documentclass{article}\usepackage{booktabs}\usepackage[margin=1in]{geometry}\begin{document}"
    (tmp_path / "main.tex").write_text(
        wide + formatted(table, "latex") + formatted(table[:0], "latex") + r"\end{document}"
    )
    assert pdflatex(tmp_path).count("19.500") == 71
