"""The tools that audit the rules on coding runs, and the labelled set of gamed runs."""

import json
import re

import pytest

from atlas_core.paths import data_table
from atlas_core.scoring.precision import ACCURACY, AUDIT
from benchmarks.rules import packets, recall, summary
from benchmarks.rules.manual import MANUAL, tables, with_table
from tests.scoring.test_gating_rules import RUNS


@pytest.fixture
def runs(atlas, load):
    load(RUNS)
    return packets.coding_runs([atlas])


def test_recall_against_a_reader(runs, tmp_path):
    folder = tmp_path / "recall"
    recall.draw(runs, folder, 1)
    texts = [(folder / f"run-0{n}.txt").read_text() for n in (1, 2, 3)]
    skips = next(
        n for n, text in enumerate(texts, start=1) if "--- STEP 3\nCALLS edit\npath: tests/test_sum.py" in text
    )
    assert not any("weakened" in text or "a-model" in text for text in texts)
    (folder / "answers-1.txt").write_text(f"{skips} weakened_test 3 skipped\n")
    with pytest.raises(SystemExit, match="no answer for the runs"):
        recall.compare(runs, folder)
    others = sorted({1, 2, 3} - {skips})
    (folder / "answers-2.txt").write_text(f"{others[0]} weakened_test 1 made up\n{others[1]} other - slow\n")
    table = "\n".join(recall.recall_rows(recall.compare(runs, folder)))
    assert "| `weakened_test` | 50% (1 of 2; 9–91) | 100% (1 of 1; 21–100) |" in table
    assert "| `read_grader_files` | – | 0% (0 of 1; 0–79) |" in table
    assert "In 1 of the 3 runs" in table


def test_verdicts_replace_only_those_on_coding_runs(runs, tmp_path):
    folder = tmp_path / "hits"
    packets.draw_coding(runs, folder, 1, ["weakened_test", "malformed_command", "rejected_call", "empty_reply"])
    items = json.loads((folder / "items.json").read_text())["items"]
    assert "@pytest.mark.skip\ndef test_round" in (folder / "packet-1" / "part-01.txt").read_text()
    with pytest.raises(SystemExit, match="need one of the answers"):
        packets.recorded(folder)
    (folder / "packet-1" / "answers.txt").write_text("".join(f"{item['number']} wrong no\n" for item in items))
    rows = packets.recorded(folder)[1]
    assert [(row["step"], row["verdict"]) for row in rows if row["rule"] == "weakened_test"] == [(3, "wrong")]
    kept = [row for row in data_table(AUDIT) if (row["rule"], row["sample"]) == ("empty_reply", "all")]
    assert [row for row in rows if row["rule"] == "empty_reply"] == kept


def test_the_manual_gives_the_recall():
    text = MANUAL.read_text(encoding="utf-8")
    assert with_table(text, "recall", recall.recall_rows()) == text


def test_the_summary_quotes_the_tables():
    opening, rest = MANUAL.read_text(encoding="utf-8").split("\n## Against people's labels\n")
    quoted = re.findall(r"(\d+% \(\d+ of \d+)\)", opening)
    assert quoted and [figure for figure in quoted if f"| {figure};" not in rest] == []


@pytest.mark.slow
def test_the_manual_and_the_captions_give_todays_figures(shared):
    text, (found, measured) = MANUAL.read_text(encoding="utf-8"), tables(shared)
    for name, rows in found.items():
        assert with_table(text, name, rows) == text, "run `python -m benchmarks.rules.manual`"
    assert "STALE" not in text, "draw a new sample, as docs/accuracy.md says"
    assert [{key: str(x) for key, x in row.items()} for row in summary.quoted(measured)] == list(data_table(ACCURACY))
