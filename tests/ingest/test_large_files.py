"""Files that are large, cut short, unchanged, or read by several processes."""

import gzip
import io
import json
import subprocess
import sys
import zipfile
from pathlib import PurePath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlas_core import Atlas
from atlas_core.files import json_parts, limits
from atlas_core.files.json_text import decode_document
from atlas_core.ingest import finding, parallel, pipeline, writing
from tests.logs import tau, tau2, tau2_run, write

RUNS = [tau(n % 9, reward=float(n % 2)) for n in range(40)]  # records 0 and 18 read alike
LAYOUTS = {
    "list": json.dumps(RUNS),
    "indented": json.dumps(RUNS, indent=2),
    "wrapped": json.dumps({"metrics": {"results": [1]}, "results": RUNS, "after": [{"a": "]"}]}),
    "lines": "\r\n".join(map(json.dumps, RUNS)),
    "tau2": json.dumps(tau2([tau2_run() | {"id": f"s{n}"} for n in range(30)], tasks=[])),
}


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(finding, "WHOLE_BYTES", 6000)
    monkeypatch.setattr(json_parts, "PART_BYTES", 2500)


def stored(atlas):
    return [(run.run_id, run.outcome, run.messages, run.labels, run.checks) for run in atlas.runs()]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_read_in_parts_gives_the_whole_files_runs(tmp_path, request, layout):
    log = tmp_path / "m-airline.json.gz"
    log.write_bytes(gzip.compress(LAYOUTS[layout].encode()))
    whole, parted = Atlas(tmp_path / "whole.duckdb"), Atlas(tmp_path / "parted.duckdb")
    whole.import_runs(log, workers=1)
    request.getfixturevalue("small_parts")
    (source,) = finding.find_inputs([log])
    assert sum(file.part is not None for file in finding.files_in(source, lambda first: True)) > 3
    summary = parted.import_runs(log, workers=1)
    assert (summary.files, summary.refused) == (1, [])
    assert stored(parted) == stored(whole)


TEXTS = st.text('a\\"[]{},\n é', max_size=6)


@given(
    st.lists(st.dictionaries(TEXTS, TEXTS | st.lists(TEXTS, max_size=2), max_size=2), max_size=12), st.integers(1, 60)
)
def test_the_parts_of_any_list_join_to_that_list(records, size):
    content = json.dumps(records, ensure_ascii=False).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_parts, "PART_BYTES", size)
        pieces = list(json_parts.split_json(content, io.BytesIO(content).read))
    assert [record for piece in pieces for record in json.loads(piece.content)] == records
    assert pieces[-1].records_before == len(records) - len(json.loads(pieces[-1].content))


def test_a_bad_record_in_a_later_part_is_named_by_its_place_in_the_file(atlas, tmp_path, small_parts):
    log = write(tmp_path / "m-airline.json", [*RUNS[:30], tau(99) | {"traj": "gone"}, *RUNS[30:]])
    summary = atlas.import_runs(log, workers=1)
    ((_, cause),) = summary.refused
    assert cause.startswith("record 31:") and "other parts are stored" in cause
    assert 30 < summary.added < 41


@pytest.mark.parametrize("layout", ["list", "indented", "wrapped", "lines"])
def test_a_log_cut_short_gives_its_complete_runs_and_a_warning(atlas, tmp_path, layout):
    log, text = tmp_path / "m-airline.json", LAYOUTS[layout]
    log.write_text(text[: text.index('"task_id": 5') + 30])
    summary = atlas.import_runs(log)
    assert (summary.added, summary.refused) == (5, [])
    assert any("cut short at line" in note for _, note in summary.notes)
    log.write_text(text)
    assert atlas.import_runs(log).changes == {"unchanged": 5, "added": 35}


@pytest.mark.parametrize("end", ['{"a": "é'.encode()[:-1], b'{"a": "x' + b"\0" * 50, b'{"a": [1,\n'])
def test_what_a_crash_leaves_at_the_end(end):
    document = decode_document(PurePath("r.jsonl"), '{"a": "ü"}\n{"a": 2}\n'.encode() + end)
    assert document.value == [{"a": "ü"}, {"a": 2}]
    assert "line 3" in str(document.cut)


def test_a_broken_line_that_was_finished_is_no_cut(atlas, tmp_path):
    (tmp_path / "r.jsonl").write_text(f'{json.dumps(tau(0))}\n{{"task_id": oops}}\n')
    assert "line 2" in atlas.import_runs(tmp_path / "r.jsonl").refused[0][1]


@pytest.mark.parametrize("kind", ["gz", "zip"])
def test_a_bomb_is_refused(atlas, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(limits, "FREE_BYTES", 1000)
    log, content = tmp_path / f"r.json.{kind}", b" " * 5_000_000
    log.write_bytes(gzip.compress(content))
    if kind == "zip":
        with zipfile.ZipFile(log, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("r.json", content)
    ((_, cause),) = atlas.import_runs(log).refused
    assert "Unpack it first" in cause


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that were decoded."""
    names, read_file = [], pipeline.read_file
    monkeypatch.setattr(
        pipeline, "read_file", lambda file, *more: names.append(file.path.name) or read_file(file, *more)
    )
    return names


def test_unchanged_files_are_not_read_again(atlas, tmp_path, reads):
    logs = tmp_path / "logs"
    write(logs / "a-airline.json", RUNS[:3])
    write(logs / "b-airline.json", RUNS[3:5])
    write(logs / "settings.json", {"temperature": 1})
    first = atlas.import_runs(logs)
    reads.clear()
    again = atlas.import_runs(logs)
    assert reads == []
    assert (again.changes, again.files) == ({"unchanged": 5}, 2)
    assert (again.skipped, again.notes, again.collections) == (first.skipped, first.notes, first.collections)
    write(logs / "b-airline.json", RUNS[3:6])
    assert atlas.import_runs(logs).changes == {"unchanged": 5, "added": 1}
    assert reads == ["b-airline.json"]


def test_an_unchanged_file_is_read_again_when_its_options_or_its_runs_have_changed(atlas, tmp_path):
    log, copy = (write(tmp_path / name / "m-airline.json", RUNS[:2]) for name in "ab")
    atlas.import_runs(log, model="first")
    atlas.import_runs(copy, model="second", yes=True)
    atlas.import_runs(log, model="first", yes=True)
    assert set(atlas.sql("FROM runs").model) == {"first"}
    atlas.import_runs(log, model="first", collection="more")
    assert len(list(atlas.runs(collection="more"))) == 2
    with atlas.database.write() as connection:
        connection.execute("DELETE FROM stored_runs WHERE task_id = '0'")
    assert atlas.import_runs(log, model="first", collection="more").added == 1


def test_an_interrupted_archive_is_not_taken_for_unchanged(atlas, tmp_path, monkeypatch, reads):
    monkeypatch.setattr(writing, "TRANSACTION_RUNS", 1)
    logs = [write(tmp_path / "a-airline.json", RUNS[:1]), tmp_path / "logs.zip"]
    with zipfile.ZipFile(logs[1], "w") as archive:
        for name in "bc":
            archive.writestr(f"{name}-airline.json", json.dumps([tau(ord(name))]))

    def interrupt(done, name):
        if len(atlas.sql("FROM runs") if atlas.path.exists() else ()) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        atlas.import_runs(logs, progress=interrupt)
    reads.clear()
    assert atlas.import_runs(logs).changes == {"unchanged": 2, "added": 1}
    assert reads == ["b-airline.json", "c-airline.json"]
    reads.clear()
    assert (atlas.import_runs(logs).changes, reads) == ({"unchanged": 3}, [])


def test_a_threshold_decides_and_lasts(atlas, tmp_path):
    log = write(tmp_path / "m-airline.json", [tau(0, reward=0.7), tau(1, reward=0.4), tau(2, reward=None)])
    atlas.import_runs(log)
    summary = atlas.import_runs(log, threshold=0.5)
    assert any("0.5 or more" in note for _, note in summary.notes)
    atlas.import_runs(log)
    runs = list(atlas.runs())
    assert [(run.outcome, run.score) for run in runs] == [("success", 0.7), ("failure", 0.4), ("unscored", None)]
    assert runs[0].steps[-1].outcome == "success"


@pytest.mark.slow
def test_several_processes_store_what_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "CHUNK_BYTES", 1)
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as archive:
        for n in range(6):
            archive.writestr(f"m{n}-airline.json", json.dumps(RUNS[n : n + 3]))
        archive.writestr("bad.json", "{")
    alone, together = Atlas(tmp_path / "1.duckdb"), Atlas(tmp_path / "2.duckdb")
    assert alone.import_runs(tmp_path / "logs.zip", workers=1) == together.import_runs(tmp_path / "logs.zip", workers=2)
    assert list(alone.runs()) == list(together.runs())


@pytest.mark.slow
def test_a_script_needs_no_guard_and_help_needs_nothing_heavy(tmp_path, first_start):
    for n in range(2):
        write(tmp_path / "logs" / f"m{n}-airline.json", [tau(n) | {"padding": "x" * 2**20}])
    (tmp_path / "a.duckdb").write_bytes(first_start(False).read_bytes())
    (tmp_path / "script.py").write_text(
        "import sys\n"
        "from atlas_core import cli\n"
        "print({'pandas', 'streamlit', 'altair', 'plotly', 'openai', 'duckdb'} & sys.modules.keys())\n"
        "from atlas_core import Atlas\n"
        "print(Atlas('a.duckdb').import_runs('logs', workers=2).added)\n"
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("set()\n2\n", "")
