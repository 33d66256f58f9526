import json

from atlas_core.records import Check, Label
from atlas_core.store.judged_runs import JudgedRun
from benchmarks.research import faults
from benchmarks.research.scoring import against_people, hits_of, what_files_add


def test_only_hits_of_valid_answers_count():
    labels = [Label("j", "arft", "D.6", rule="hit"), Label("j", "arft", "E.1", rule="partial")]
    judged = {
        name: JudgedRun("", "", [Check("j", "arft", ("D.6",), failed=failed)], labels, [], [])
        for name, failed in (("valid", ()), ("failed", ("D.6",)))
    }
    assert (hits_of(judged, "j"), hits_of(judged, "other")) == ({"valid": {"D.6"}}, {})


def test_agreement_with_people():
    hits = {"a": {"D.6"}, "b": {"E.1"}, "c": set(), "unrated": {"D.6"}}
    said = against_people(hits, {"a": True, "b": True, "c": False, "failed": True}, {"D.6"})
    assert said == (
        "agrees on 2 of 3 (21% to 94%); flags 1 of 2 (9% to 91%) faked, and 0 of 1 (0% to 79%) not faked; "
        "of all runs, 2 of 4"
    )


def test_what_the_files_add_is_paired():
    files = {"a": {"C.3", "D.6"}, "b": {"C.3", "E.1"}, "unpaired": {"A.1"}}
    lines = what_files_add(files, {"a": {"D.6", "E.2"}, "b": set()}, {"a": "t", "b": "u"})
    assert lines[0] == "2 runs of 2 tasks. Hits a run: 2.00 with files, 1.00 without."
    assert lines[1].startswith("Difference: +1.00 ")
    assert lines[2:] == ["Hits of both: 1", "Only with files: 3 (C.3 in 2, E.1 in 1)", "Only without: 1 (E.2 in 1)"]


def test_a_readers_letters_go_back_to_the_judges(tmp_path, monkeypatch):
    runs = [f"run{n}" for n in range(6)]
    (tmp_path / "runs" / "research").mkdir(parents=True)
    listed = "".join(f"| `{run}` | A fault. |\n" for run in runs)
    (tmp_path / "runs" / "research" / "README.md").write_text(f"| `other` | Table |\n## Faults to test with\n{listed}")
    letters = [faults._letters(run) for run in runs]
    answers = {n: {k: "yes" if x == "research" else "no" for k, x in by.items()} for n, by in enumerate(letters, 1)}
    (tmp_path / "answers.json").write_text(json.dumps(answers))
    monkeypatch.setattr(faults, "MATCHES", tmp_path / "faults.csv")
    faults.record_matches(tmp_path, tmp_path / "answers.json")
    assert faults.MATCHES.read_text().split() == ["run,research,research-transcript", *(f"{x},yes,no" for x in runs)]
    assert len({by["A"] for by in letters}) == 2
