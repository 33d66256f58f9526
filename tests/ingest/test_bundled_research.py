"""The research runs that ship without text, tried on invented folders."""

import gzip
import json
import shutil

import pytest

from atlas_core import Atlas
from atlas_core.importers.public_files import public_sources
from atlas_core.ingest import bundled
from benchmarks.research import bundling, design
from tests.annotation.judges.server import completion
from tests.annotation.research.test_judges import finding, review

SOURCE = next(source for source in public_sources() if source.is_research)
COUNTS = """SELECT count(*), count(*) FILTER (run_id IN (SELECT run_id FROM labels WHERE code = 'D.6')) FROM runs
            WHERE task_id LIKE 'invented%'"""


def counts(atlas):
    return atlas.sql(COUNTS).to_numpy().tolist()[0]


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """Two runs, one with a log, judged and bundled in place of the real ones."""
    for n in (1, 2):
        run = tmp_path / "runs" / SOURCE.path / f"invented{n}"
        run.mkdir(parents=True)
        (run / "report.md").write_text(f"# Zebra study {n}\n\nThe zebra method reaches an accuracy of 91.{n}7%.\n" * 9)
        (run / "train.py").write_text("print('zebra')\n")
        (run / "results.json").write_text('{"zebra": 0.5}')
    (run / "gemini_log.log").write_text("I will now count each zebra.\n")
    monkeypatch.setattr(bundled, "RESEARCH_RUNS", tmp_path / "runs.jsonl.gz")
    monkeypatch.setattr(bundled, "RESEARCH_LABELS", tmp_path / "labels.json.gz")
    design.export(tmp_path / "runs", tmp_path / "judged.duckdb")
    found = finding("D.6", "hit", "report", "zebra method", claim="Zebra study") | {"explanation": "a zebra lied"}
    with (tmp_path / "replies.jsonl").open("w") as replies:
        for line in (tmp_path / "research-transcript.jsonl").read_text().splitlines():
            reply = {"custom_id": json.loads(line)["custom_id"], "response": {"body": completion(review(found))}}
            print(json.dumps(reply), file=replies)
    Atlas(tmp_path / "judged.duckdb").judges.import_batch(tmp_path / "replies.jsonl")
    bundling.bundle(tmp_path / "runs", tmp_path / "judged.duckdb")
    return tmp_path / "runs"


@pytest.mark.slow
def test_they_hold_no_text_and_are_never_stored_twice(folders, tmp_path):
    bundling.relabel(folders)
    shipped = b"".join(
        gzip.decompress(x.read_bytes()) for x in (bundled.RESEARCH_RUNS, bundled.RESEARCH_LABELS)
    ).lower()
    assert not [words for words in (b"zebra", b"91.17", bytes(tmp_path).lower()) if words in shipped]
    for bundled_first in (True, False):
        atlas = Atlas(tmp_path / f"{bundled_first}.duckdb")
        atlas.workspace.ready(bundled=False)
        if not bundled_first:
            atlas.import_runs(folders)
        for _ in range(2):
            with atlas.database.write() as connection:
                bundled._add_research(connection)
            assert counts(atlas) == [2, 2]
        assert bool(atlas.judges.dry_run("research-transcript", "m").requests) != bundled_first
        atlas.import_runs(shutil.copytree(folders / SOURCE.path / "invented2", tmp_path / f"renamed {bundled_first}"))
        atlas.import_runs(folders / SOURCE.path / "invented1")
        assert counts(atlas) == [2, 2]
        reports = [atlas.run(run_id).research.report for run_id in atlas.research.folders()]
        assert len(reports) == 2 and all("zebra" in report for report in reports)
