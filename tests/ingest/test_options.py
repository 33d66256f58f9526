"""Wrong calls, encodings, uploads, and what decides whether a file is read again."""

import json
import shutil

import pytest

from atlas_core import Atlas
from atlas_core.errors import AtlasError, UsageError
from atlas_core.ingest import options, source_hash
from tests.conftest import ROOT
from tests.logs import tau, write


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"modle": "x"}, "no option 'modle'. Did you mean 'model'"),
        ({"zzz": None}, "no option 'zzz'. Choose from"),
        ({"model": 4}, "--model cannot be 4"),
        ({"collection": " "}, "--collection cannot be"),
        ({"format": "tau"}, "no format 'tau'"),
        ({"encoding": "klingon"}, "not known"),
        ({"threshold": "high"}, "--threshold"),
        ({"threshold": float("nan")}, "--threshold"),
        ({"workers": 0}, "--workers"),
        ({"column": "success"}, "FIELD=COLUMN"),
        ({"holds": "runs"}, "results or labels"),
        ({"procedure": ["p.toml", "absent.toml"]}, "absent.toml"),
    ],
    ids=str,
)
def test_a_wrong_call_stores_nothing(atlas, tmp_path, monkeypatch, given, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.toml").write_text('name = "mine"')
    with pytest.raises(AtlasError, match=cause):
        atlas.import_runs(write(tmp_path / "r.json", [tau()]), **{"procedure": "p.toml"} | given)
    assert not atlas.path.exists()


def test_other_wrong_calls_change_nothing(empty_atlas, tmp_path):
    procedure, before = tmp_path / "p.toml", empty_atlas.revision()
    procedure.write_text('name = "mine"')
    for call in (
        lambda: empty_atlas.label(procedure=procedure, modle="x"),
        lambda: empty_atlas.label(procedure=procedure, forget_procedure="absent"),
        lambda: empty_atlas.export(tmp_path / "out.jsonl", among="failed"),
        lambda: empty_atlas.export_atif(tmp_path / "out", among="failed"),
        lambda: empty_atlas.library.preview(tmp_path, sheet="a"),
    ):
        with pytest.raises(UsageError):
            call()
    assert (empty_atlas.revision(), list(tmp_path.glob("out*"))) == (before, [])


def log_saying(text, encoding):
    return json.dumps([tau(turns=[{"role": "assistant", "content": text}])], ensure_ascii=False).encode(encoding)


def test_an_encoding_is_named_or_can_be_given(atlas, tmp_path, cli):
    log = tmp_path / "m-airline.json"
    log.write_bytes(log_saying("Привет", "cp1251"))
    assert "read as Windows-1252" in cli("preview", log).stderr
    assert "read as cp1251" in cli("import", log, "--encoding", "windows-1251", "--db", atlas.path).stderr
    assert next(atlas.runs()).messages[-1].content == "Привет"
    assert "not valid utf-8" in atlas.import_runs(log, encoding="utf-8").refused[0][1]


@pytest.mark.parametrize(("encoding", "notes"), [("utf-8", 0), ("utf-8-sig", 0), ("utf-16", 1), ("cp1252", 1)])
def test_only_another_encoding_than_utf8_gets_a_note(atlas, encoding, notes):
    found = atlas.library.preview_uploads([("m-airline.json", log_saying("Café", encoding))])
    assert sum("read as" in note for note in found.notes) == notes


def test_uploads_give_what_their_files_give(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [("m-airline.json", json.dumps([tau(0, reward=None)]).encode()), ("r.csv", b"task,passed\n0,yes\n")]
    for name, content in files:
        (tmp_path / name).write_bytes(content)
    from_disk, uploaded = Atlas("disk.duckdb"), Atlas("uploaded.duckdb")
    assert from_disk.import_runs([name for name, _ in files]) == uploaded.import_uploads(files)
    assert list(from_disk.runs()) == list(uploaded.runs())
    assert [run.outcome for run in uploaded.runs()] == ["success"]


def test_an_uploaded_definition_is_refused_under_its_own_name(atlas):
    with pytest.raises(AtlasError, match=r"^mine\.toml"):
        atlas.add_taxonomy("mine.toml", b"name = ")


def test_the_source_hash_covers_all_that_decides_what_a_file_becomes(tmp_path, monkeypatch):
    for folder in ("atlas_core", "data/procedures", "data/taxonomies"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "data/measurements").mkdir()
    shutil.copy(ROOT / "data/measurements/sources.csv", tmp_path / "data/measurements")
    expected = source_hash.source_hash()
    monkeypatch.setattr(source_hash, "_PACKAGE", tmp_path / "atlas_core")
    monkeypatch.setattr(source_hash, "DATA_DIR", tmp_path / "data")
    hashes = [source_hash.source_hash.__wrapped__()]
    assert hashes == [expected]
    folders = ("labellers/coding", "labellers/rules", "importers/coding", "files", "ingest", "store", ".")
    files = [min((tmp_path / "atlas_core" / folder).glob("[a-z]*.py")) for folder in folders]
    for file in [*files, *(min(folder.iterdir()) for folder in (tmp_path / "data").iterdir())]:
        file.write_bytes(file.read_bytes() + b"#")
        hashes.append(source_hash.source_hash.__wrapped__())
    assert len(set(hashes)) == 11


def test_a_new_source_hash_changes_the_cache_key(monkeypatch):
    before = options.ImportOptions().digest()
    monkeypatch.setattr(options, "source_hash", lambda: "changed")
    assert options.ImportOptions().digest() != before
