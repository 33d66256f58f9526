"""Excerpts, and tables as LaTeX."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from atlas_core import Atlas
from atlas_core.errors import UsageError
from atlas_core.reports.formats import formatted
from atlas_core.reports.latex import latex_text
from tests.logs import write_lines

AWKWARD = "a_b 5% & #1 $2 \\input{none} ~ ^^41 --flag 😀 中 \x00\x1b é ą <b>|x\n\n[1] }" + "W" * 150
PREAMBLE = r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("excerpt")
    messages = [
        {"role": "user", "content": "First wish"},
        {"role": "assistant", "content": "Opening"},
        {"role": "user", "content": AWKWARD},
        {"role": "assistant", "tool_calls": [{"name": "look_up", "arguments": {"id": "x_1"}}]},
        {"role": "tool", "content": "r" * 5000},
        {"role": "assistant", "content": AWKWARD},
    ]
    by = {"labeller": "ann", "taxonomy": "agentatlas-poc"}
    labels = [
        by | {"code": "planning", "message": 3, "call": 0, "explanation": "Wrong_id"},
        by | {"code": "hallucination", "message": 1},
    ]
    run = {"benchmark": "b", "model": "m_1", "task_id": "7", "outcome": "failure", "messages": messages}
    atlas = Atlas(folder / "a.duckdb")
    atlas.workspace.ready(bundled=False)
    run |= {"labels": labels, "checks": [by | {"codes": ["planning", "hallucination"]}]}
    assert atlas.import_runs(write_lines(folder / "r.jsonl", [run]), workers=1).refused == []
    return atlas, next(atlas.runs())


def test_labels_stand_beside_their_steps(stored):
    atlas, run = stored
    text = atlas.publishing.excerpt(run.run_id, "2-3", format="markdown", labeller="ann")
    user, second, third = [line.split(" | ") for line in text.splitlines() if line.startswith(("| User", "| Step"))]
    assert r"\<b\>\|x<br>\[1\]" in user[1] and r"\[U+001B\]" in user[1] and "😀 中" in user[1]
    assert "4,700 more characters" in second[1] and r"Wrong\_id" in second[2]
    assert third[0].startswith("| Step 3") and len(third) == 3
    assert "Opening" not in text and "First wish" not in text and "1 label on other steps" in text


@pytest.mark.parametrize("steps", ["0", "3-2", "2-4", "two", ""])
def test_steps_outside_the_run_are_refused(stored, steps):
    with pytest.raises(UsageError, match="within 1-3"):
        stored[0].publishing.excerpt(stored[1], steps)


@settings(max_examples=60)
@given(st.lists(st.integers(0, 0x17F) | st.integers(0, 0x10FFFF)).map(lambda codes: "".join(map(chr, codes))))
def test_any_text_becomes_printable_ascii_with_paired_braces(text):
    written = latex_text(text)
    bare = written.replace(r"\{", "").replace(r"\}", "")
    assert written.isascii() and written.isprintable() and bare.count("{") == bare.count("}")


def test_an_awkward_excerpt_compiles_and_stays_text(stored, pdflatex, tmp_path, cli):
    atlas, run = stored
    short = cli("excerpt", run.run_id, "--steps", "2-3", "--db", atlas.path).stdout
    (tmp_path / "main.tex").write_text(PREAMBLE + short + atlas.publishing.excerpt(run, limit=0) + r"\end{document}")
    text = pdflatex(tmp_path)
    for words in ("[U+1F600][U+4E2D][U+0000][U+001B]", "input{none}", "--", "4,700morecharacters", "W" * 150):
        assert words in text


def test_a_wide_and_long_table_is_cut_to_pages(pdflatex, tmp_path):
    table = pd.DataFrame({"system": [AWKWARD, *map(str, range(70))]} | {f"column_{n}": n + 0.5 for n in range(20)})
    wide = r"\documentclass{article}\usepackage{booktabs}\usepackage[margin=1in]{geometry}\begin{document}"
    (tmp_path / "main.tex").write_text(
        wide + formatted(table, "latex") + formatted(table[:0], "latex") + r"\end{document}"
    )
    assert pdflatex(tmp_path).count("19.500") == 71
