"""The bundled coding runs and failure modes: at a first start, after an upgrade, and beside the user's own import."""

import gzip

import pytest
from msgspec.structs import replace

from atlas_core.importers.atlas_jsonl import encode_lines
from atlas_core.ingest.bundled import update_bundled, without_text, write_measurements
from atlas_core.ingest.coding_measurements import measure_coding_runs
from atlas_core.ingest.relabelling import add_diagnoses
from atlas_core.paths import CODING_MEASUREMENTS
from atlas_core.store.run_rows import delete_runs
from tests.logs import row, tau, write_lines

MODES = "SELECT run_id, outcome, failure_mode FROM runs ORDER BY ALL"


def test_geminis_failures_and_the_graders_that_never_ran(bundled):
    gemini = bundled.report("failure-modes", model="gemini-3-pro-preview")
    assert dict(zip(gemini["mode"], gemini.runs, strict=True)) == {
        "no_patch": 1,
        "no_target_passed": 81,
        "some_targets_passed": 23,
        "missed_and_regression": 11,
        "regression": 13,
    }
    (sonnet,) = bundled.report("outcomes", suite="set-b").itertuples()
    assert (sonnet.successes, sonnet.scored, round(sonnet.source_rate, 2)) == (145, 221, 0.42)
    untested = bundled.report("audit-tasks", suite="set-b").query("finding == 'grader_broke'")
    assert (len(untested), untested.runs.sum()) == (9, 125)


def test_few_failures_with_evidence_or_an_answer_key_are_unknown(bundled):
    shares = bundled.sql(
        """SELECT benchmark, avg((failure_mode = 'unknown')::INT) AS unknown FROM runs
           WHERE outcome = 'failure' AND benchmark NOT IN ('agentdojo', 'examples') GROUP BY 1"""
    )
    assert len(shares) == 4 and shares.unknown.max() < 0.05


def test_the_opening_page_links_to_them(bundled, open_page):
    drawn = " ".join(each.proto.body for each in open_page(bundled).get("html"))
    assert "?benchmark=swe-bench" in drawn and "?benchmark=endless-terminals" in drawn


@pytest.mark.slow
def test_an_upgrade_adds_the_runs_and_the_modes_once(bundled, bundled_copy):
    with bundled_copy.database.write() as connection:
        coding = "SELECT run_key FROM stored_runs WHERE benchmark IN ('swe-bench', 'endless-terminals')"
        delete_runs(connection, [key for (key,) in connection.execute(coding).fetchall()])
        connection.execute("UPDATE stored_runs SET failure_mode = NULL, fault = NULL")
        for _ in range(2):
            update_bundled(connection)
            add_diagnoses(connection)
    assert bundled_copy.sql(MODES).equals(bundled.sql(MODES))


@pytest.mark.slow
def test_labelling_gives_an_earlier_releases_bundled_runs_todays_labels(bundled, bundled_copy):
    found = "SELECT run_id, r.fault, labeller, finding_id, taxonomy FROM runs r JOIN labels USING (run_id) ORDER BY ALL"
    selected = "run_key IN (SELECT run_key FROM stored_runs WHERE suite = 'airline')"
    with bundled_copy.database.write() as connection:
        connection.execute(f"UPDATE stored_checks SET version = '1' WHERE {selected}")
        connection.execute(f"DELETE FROM stored_labels WHERE labeller = 'rules' AND {selected}")
        connection.execute(f"UPDATE stored_runs SET fault = NULL WHERE {selected}")
    audit = bundled_copy.report("audit", suite="airline").query("finding == 'key_breaks_policy'")
    assert audit.tasks.isna().all()  # not checked, and so no zero
    bundled_copy.label(suite="airline")
    assert bundled_copy.sql(found).equals(bundled.sql(found))


def test_an_upgrade_gives_the_users_own_runs_their_modes(atlas, load):
    load([tau(reward=0.0, actions=[{"name": "cancel_reservation", "kwargs": {"reservation_id": "A1"}}])], "r.json")
    before = atlas.sql(MODES)
    with atlas.database.write() as connection:
        connection.execute("UPDATE stored_runs SET failure_mode = NULL")
        add_diagnoses(connection)
    assert atlas.sql(MODES).equals(before) and list(before.failure_mode) == ["missing_write"]


@pytest.mark.parametrize("outcome", ["unscored", "failure"])
def test_a_log_without_its_reports_keeps_the_measured_outcome_and_mode(atlas, empty_atlas, load, tmp_path, outcome):
    log = row(1, outcome, messages=[{"role": "user", "content": "Fix it."}, {"role": "assistant", "content": "Done."}])
    load([log])
    (run,) = atlas.runs()
    measured = replace(without_text(run, "public"), outcome="failure", failure_mode="regression")
    write_measurements([measured], tmp_path / "measured.jsonl.gz")
    empty_atlas.import_runs(tmp_path / "measured.jsonl.gz")
    assert empty_atlas.import_runs(write_lines(tmp_path / "runs.jsonl", [log])).changes == {"completed": 1}
    empty_atlas.label(workers=1)
    assert [(each.outcome, each.failure_mode) for each in empty_atlas.runs()] == [("failure", "regression")]


@pytest.mark.slow
def test_they_are_what_todays_code_measures(shared):
    fresh = b"".join(encode_lines(measure_coding_runs(shared / "runs" / "coding")))
    same = fresh == gzip.decompress(CODING_MEASUREMENTS.read_bytes())
    assert same, "run `atlas measure --coding`, as data/README.md says"


@pytest.mark.slow
def test_importing_their_archives_completes_them(bundled_copy, shared):
    before = bundled_copy.sql(MODES)
    archives = [*(shared / "runs" / "coding").glob("*-terminals-b.*"), *(shared / "runs" / "coding").glob("gpt-5.5_*")]
    summary = bundled_copy.import_runs(archives)
    assert (summary.added, summary.changes["completed"]) == (0, 348 + 120)
    assert bundled_copy.sql(MODES).equals(before)
