"""What earlier releases kept in a run's details, or in the spelling of its id, becomes a field and means the same."""

import gzip
import json

import pytest
from msgspec.structs import asdict, replace

from atlas_core import Atlas
from atlas_core.importers.atlas_jsonl import encode_lines
from atlas_core.importers.old_exports import LATER_FIELDS
from atlas_core.ingest.pipeline import read_runs
from atlas_core.records import Grading, TableRow
from tests.conftest import ROOT
from tests.logs import row, write
from tests.store.earlier_logs import HELLO, import_all

# Written by the release of format 2, from `import_all`.
EARLIER = ROOT / "tests" / "databases" / "format-2-fields"
FROM_DETAILS = {name: LATER_FIELDS[name] for name in LATER_FIELDS.keys() - {"job", "evidence", "failure_mode", "fault"}}


@pytest.fixture
def migrated(tmp_path):
    path = tmp_path / "old.duckdb"
    path.write_bytes(gzip.decompress(EARLIER.with_suffix(".duckdb.gz").read_bytes()))
    return Atlas(path)


def facts(atlas):
    names = ("run_id", "provenance", "outcome", "details", "measures", *FROM_DETAILS)
    return [{name: asdict(run)[name] for name in names} for run in atlas.runs()]


def test_a_migrated_database_equals_its_export_and_a_new_import(migrated, atlas, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs = list(migrated.runs())
    assert [replace(run, failure_mode=None, fault=None) for run in runs] == list(
        read_runs([EARLIER.with_suffix(".jsonl")])
    )
    for name, default in FROM_DETAILS.items():
        assert any(getattr(run, name) != default for run in runs), name
    assert Grading(("DB",), (1.0,), (), (False,)) in [run.grading for run in runs]
    assert TableRow(("benchmark", "model", "task_id"), "mine") in [run.table_row for run in runs]
    assert {"threshold": "high"} in [run.details for run in runs]
    import_all(atlas)
    # That release stored a log without steps as a system prompt, which importing it again corrects.
    assert [
        new["research"].log_unsplit for new, old in zip(facts(atlas), facts(migrated), strict=True) if new != old
    ] == [True]
    assert [summary.added for summary in import_all(migrated)] == [0, 0]
    assert migrated.import_runs(EARLIER.with_suffix(".jsonl")).added == 0
    assert facts(atlas) == facts(migrated)


def test_a_migrated_placeholder_is_completed_by_its_log(migrated, tmp_path):
    summary = migrated.import_runs(write(tmp_path / "late.json", row(2, "unscored", messages=HELLO)))
    assert summary.changes == {"completed": 1}
    assert migrated.sql("SELECT outcome FROM runs WHERE task_id = '2'").outcome.tolist() == ["failure"]


def test_an_earlier_atif_export_keeps_its_identity(migrated):
    (exported,) = read_runs([EARLIER.with_suffix(".atif.json")])
    (stored,) = migrated.runs(benchmark="sums")
    assert (exported.provenance, exported.threshold, exported.unique_id) == (stored.provenance, 0.5, True)


@pytest.mark.parametrize("export", ["export", "export_atif"])
def test_a_users_details_and_ids_signal_nothing_even_after_an_export(atlas, load, tmp_path, export):
    details = {"threshold": 0.5, "coding": True, "attack_succeeded": True, "outcome_from": "x", "table_names": "model"}
    ids = [f"{prefix}-{'0' * 16}" for prefix in ("session", "table")]
    load([row(n, run_id=run_id, details=details, messages=HELLO) for n, run_id in enumerate(ids)])
    target = tmp_path / "out.jsonl"
    getattr(atlas, export)(target)
    for run in [*atlas.runs(), *read_runs([target])]:
        assert run == replace(run, details=details, **LATER_FIELDS)
    assert load([row(7, "failure", run_id=ids[0], messages=HELLO)], "other.jsonl").added == 1


def test_an_edited_export_has_a_unique_id_only_while_it_keeps_that_id(tmp_path):
    lines = map(json.loads, EARLIER.with_suffix(".jsonl").read_text("utf-8").splitlines())
    (record,) = (line for line in lines if line.get("benchmark") == "sums")
    edits = [{"cost": 1.0}, {"run_id": "mine"}, {"run_id": None}]
    runs = read_runs([write(tmp_path / "edited.json", [record | edit for edit in edits])])
    assert [run.unique_id for run in runs] == [True, False, False]


def test_an_export_without_evidence_takes_none_from_the_stored_run(atlas, load, tmp_path):
    evidence = {"patch": "+x", "targets_passed": ["a"], "targets_failed": ["b"]}
    load([row(1, "failure", score=0.2, threshold=0.5, messages=HELLO, evidence=evidence, job={"name": "j"})])
    (stored,) = atlas.runs()
    (tmp_path / "old.jsonl").write_bytes(
        b"".join(encode_lines([replace(stored, evidence=None, job=None, failure_mode=None)]))
    )
    atlas.import_runs(tmp_path / "old.jsonl")
    (run,) = atlas.runs()
    assert (run.evidence, run.job, run.failure_mode) == (stored.evidence, stored.job, "some_targets_passed")
