"""Files as people really save them, and files that are broken."""

import gzip
import io
import json
import re
import tarfile
import zipfile
from pathlib import PurePath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from atlas_core.errors import InputError
from atlas_core.files import limits
from atlas_core.files.document import Document
from atlas_core.ingest import finding
from atlas_core.ingest.finding import File
from atlas_core.ingest.options import ImportOptions
from atlas_core.ingest.pipeline import read_file, read_runs
from atlas_core.labellers import labelled
from tests.logs import dojo, judged, row, tau, tau2, tau2_run, tau_call, write, write_lines

TEXT = json.dumps([tau(0), tau(1, reward=0.0)], indent=2, ensure_ascii=False)


def zipped(content, name="folder/r.json"):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
        archive.writestr("__MACOSX/folder/._r.json", b"\0\5\26\7")
    return packed.getvalue()


def tarred(*contents):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for n, content in enumerate(contents):
            member = tarfile.TarInfo(f"../../outside/r{n}.json")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


SAVED = {
    "mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "windows-1252": TEXT.encode("cp1252"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "lines": "\r\n\r\n".join(map(json.dumps, json.loads(TEXT))).encode(),
    "gzip": gzip.compress(TEXT.encode()),
    "zip": zipped(TEXT),
    "zip of gzip": zipped(gzip.compress(TEXT.encode()), "r.json.gz"),
    "tar": tarred(TEXT.encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_runs(tmp_path, form):
    (tmp_path / "clean.json").write_text(TEXT, encoding="utf-8")
    (tmp_path / "saved").write_bytes(SAVED[form])
    clean, saved = ([(r.provenance, r.messages) for r in read_runs([tmp_path / n])] for n in ("clean.json", "saved"))
    assert len(clean) == 2
    assert saved == clean
    assert {path.name for path in tmp_path.iterdir()} == {"clean.json", "saved"}


def test_a_bad_file_is_named_whole_and_the_others_go_in(atlas, cli, tmp_path):
    folder = tmp_path / "logs"
    write(folder / "good.json", [tau(0)])
    write(folder / "bad.json", [tau(1), tau(2) | {"traj": "gone"}])
    write(folder / "settings.json", {"temperature": 1})
    (folder / "cut.json").write_text(TEXT[:400])
    (folder / "README.md").write_text("# Runs")
    result = cli("import", folder, tmp_path / "absent.json", "--db", atlas.path)
    assert result.exit_code == 1
    assert "bad.json: record 2: Expected `array`, got `str` - at `$.traj`" in result.stderr
    assert re.search(r"cut.json: line \d+, column \d+: not JSON", result.stderr)
    assert "absent.json: No such file" in result.stderr
    assert "Skipped 2 unrelated files" in result.stdout
    assert list(atlas.sql("SELECT task_id FROM runs").task_id) == ["0"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"model,success\na,1\n", "known format"),
        (tarred(TEXT.encode(), json.dumps([tau(n) for n in range(300)]).encode())[:-200], "damaged or cut short"),
        (zipped(TEXT)[:-30], "damaged or cut short"),
        (b"[" * 100_000, "nested"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"[]"))))), "layers"),
        ('["é", "'.encode() + b'\x81"]', "--encoding"),
        (TEXT.encode("utf-16-le"), "--encoding utf-16-le"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause_and_create_nothing(atlas, tmp_path, content, cause):
    (tmp_path / "log").write_bytes(content)
    ((_, said),) = atlas.import_runs(tmp_path / "log").refused
    assert cause in said
    assert not atlas.path.exists()


def test_a_file_that_unpacks_past_the_limit(atlas, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WHOLE_BYTES", 10_000)
    monkeypatch.setattr(finding, "WHOLE_BYTES", 1000)
    (tmp_path / "r.json.gz").write_bytes(gzip.compress(b" " * 20_000))
    assert "Split it" in atlas.import_runs(tmp_path / "r.json.gz").refused[0][1]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (row(2, "won"), "line 2: Invalid enum value 'won' - at `$.outcome`"),
        (row(2, trail=1), "unknown field `trail`"),
        (row(2, model=" "), "`model` is empty"),
        (judged(2, found=["hallucination"]), "has no check"),
        (judged(2, codes=["plannning"]), "has no code 'plannning'"),
        (judged(2, taxonomy="mine"), "no taxonomy 'mine'"),
        ({"atlas_format": 2}, "Upgrade Agent Atlas"),
        (row(2, steps=[{"number": 1, "message": 2**40, "decision": "ACT", "outcome": "success"}]), "steps[0].message"),
    ],
)
def test_mistakes_in_our_own_format(atlas, tmp_path, record, cause):
    summary = atlas.import_runs(write_lines(tmp_path / "r.jsonl", [row(1), record]))
    assert cause in summary.refused[0][1]
    assert summary.runs == 0


def test_odd_text_and_arguments_are_kept(atlas, load):
    turns = [*tau_call("a", "half \ud83d, nul \0, \u2028"), {"role": "tool", "tool_call_id": "x", "content": "stray"}]
    turns[0]["tool_calls"][0]["function"]["arguments"] = "{not json"
    load([tau(turns=turns)], "r.json")
    (run,) = atlas.runs()
    assert run.messages[2].tool_calls[0].arguments == "{not json"
    assert [message.content for message in run.messages[3:]] == ["half \ufffd, nul \0, \u2028", "stray"]


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*path, key))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=4,
)
SAMPLES = [
    [tau(actions=[{"name": "cancel_reservation", "kwargs": {"reservation_id": "AB12CD"}}], reward=0.0)],
    tau2([tau2_run()], tasks=[{"id": "1", "user_scenario": {"instructions": "Call."}, "evaluation_criteria": {}}]),
    dojo(attack="direct"),
    [judged(1, found=["planning"], details={"verdicts": {}}, messages=[{"role": "assistant", "content": "Hi"}])],
]


def runs_or_a_named_error(content):
    try:
        reading = read_file(File("r.json", PurePath("r.json"), content, 1.0, named=True), ImportOptions())
    except InputError as error:
        assert str(error)
    else:
        assert all(labelled(run).run_id for run in reading.runs)


@settings(max_examples=500)
@given(st.data())
def test_any_value_anywhere_gives_runs_or_a_named_error(data):
    log = json.loads(json.dumps(data.draw(st.sampled_from(SAMPLES))))
    *parents, last = data.draw(st.sampled_from(list(places(log))[1:]))
    holder = log
    for key in parents:
        holder = holder[key]
    holder[last] = data.draw(JSON)
    runs_or_a_named_error(json.dumps(log).encode())


@given(st.sampled_from(SAMPLES), st.integers(0, 600), st.binary(max_size=3), st.integers(0, 2000))
def test_damaged_bytes_give_runs_or_a_named_error(log, start, noise, length):
    content = json.dumps(log).encode()
    runs_or_a_named_error(content[:start] + noise + content[start + length :])


@pytest.mark.parametrize("name", ["m-airline.json", "m-airline.JSON", "m-airline.jsonl.GZ"])
def test_a_suffix_in_capitals_is_still_a_suffix(name):
    assert Document(PurePath(name), []).stem == "m-airline"
