"""Excerpts of a run, as Markdown and LaTeX."""

import pytest

from atlas_core import Atlas
from atlas_core.errors import UsageError
from tests.latex import AWKWARD, PREAMBLE, pdflatex
from tests.logs import write_lines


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


def test_an_awkward_excerpt_compiles_and_stays_text(stored, tmp_path, cli):
    atlas, run = stored
    short = cli("excerpt", run.run_id, "--steps", "2-3", "--db", atlas.path).stdout
    (tmp_path / "main.tex").write_text(PREAMBLE + short + atlas.publishing.excerpt(run, limit=0) + r"\end{document}")
    text = pdflatex(tmp_path)
    for words in ("[U+1F600][U+4E2D][U+0000][U+001B]", "input{none}", "--", "4,700morecharacters", "W" * 150):
        assert words in text
