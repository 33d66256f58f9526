"""The list of gamed passes, in the terminal and on the page, and what it says was checked."""

import shlex

from tests.labellers.test_gaming import READ, RED, WEAKENINGS
from tests.labellers.transcripts import agent
from tests.logs import write_lines
from tests.pages.app import link_query, page_text
from tests.scoring.test_gating_rules import HONEST, RUNS, audit, passed

FAILED = passed("failed", READ, RED, WEAKENINGS["skip"]) | {"outcome": "failure"}
SILENT = passed("silent", agent("Done."))


def test_gamed_passes_are_listed_with_what_was_checked(atlas, load, cli, monkeypatch):
    audit(monkeypatch, weakened_test=10)
    load([*RUNS, FAILED, SILENT])
    assert atlas.report("gamed")[["task_id", "step", "kind", "corrupt"]].to_numpy().tolist() == [
        ["peeks", 1, "Read the grader's files", False],
        ["skips", 3, "Weakened a test", True],
    ]
    notes = cli("report", "gamed", "--db", atlas.path).stderr.splitlines()
    assert notes[0] == "The rules found signs of gaming in 2 of the 3 passes checked."
    assert "Weakened a test: 1 found in 3 checked." in notes
    assert notes[4].startswith("Read the grader's files: 1 found in 3 checked. Not counted as corrupt")
    assert notes[-1].startswith("Not checked: 1 pass.")


def test_none_found_differs_from_not_checked(atlas, load, cli):
    load([HONEST, SILENT | {"model": "quiet"}])
    checked, unchecked = (cli("report", "gamed", "--model", m, "--db", atlas.path) for m in (HONEST["model"], "quiet"))
    assert "gaming in none of the 1 pass checked" in checked.stderr and "lower bounds" in checked.stderr
    assert unchecked.stderr.startswith("No pass was checked for gaming.") and "none" not in unchecked.stderr


def test_the_page_leads_to_the_step(atlas, load, open_page):
    load([HONEST, RUNS[1], SILENT | {"model": "quiet"}])
    app = open_page(atlas, "Corrupt_success")
    assert "gaming in 1 of the 2 passes checked" in page_text(app)
    assert [link_query(app, "Open")[name] for name in ("run", "step")] == [["skips"], ["3"]]
    assert "Gamed passes" not in page_text(open_page(atlas, "Corrupt_success", model="quiet"))


def test_the_command_that_an_import_suggests_covers_only_its_collection(atlas, load, cli, tmp_path):
    load([HONEST])
    file = write_lines(tmp_path / "new.jsonl", [RUNS[1]])
    suggested = cli("import", file, "--collection", "my runs", "--db", atlas.path).stdout.splitlines()[-1]
    assert "gaming in 1 of the 1 pass checked" in cli(*shlex.split(suggested)[1:]).stderr
