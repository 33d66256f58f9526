"""Quick versions of benchmarks/faults, databases that cannot be used, and the read-only mode."""

import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from atlas_core import Atlas
from atlas_core.cli.dashboard import streamlit_flags
from atlas_core.errors import StoreError, UsageError
from atlas_core.ingest.workspace import Workspace
from tests.logs import row, tau, write


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="it needs signals and limits on file size")
@pytest.mark.parametrize("scenario", ["importing", "labelling", "judging", "migrating"])
def test_a_kill_and_a_full_disk_lose_nothing(tmp_path, scenario):
    from benchmarks.faults.scenarios import scripted_judge
    from benchmarks.faults.trials import Experiment

    with scripted_judge() as judge:
        experiment = Experiment(scenario, tmp_path, judge)
        killed, full = experiment.killed(random.Random(3)), experiment.disk_full(random.Random(31))
    assert (killed.faults, full.faults) == ([], [])
    assert full.interrupted


@pytest.mark.parametrize("harm", ["cut short", "overwritten"])
def test_a_damaged_database_gets_a_plain_message_and_is_left_untouched(atlas, load, tmp_path, harm):
    load([row(1)])
    whole = atlas.path.read_bytes()
    damaged = whole[: len(whole) // 3] if harm == "cut short" else whole[:20_000] + b"x" * (len(whole) - 20_000)
    atlas.path.write_bytes(damaged)
    for use in (lambda db: db.report("outcomes"), lambda db: db.import_runs(tmp_path / "runs.jsonl")):
        with pytest.raises(StoreError, match="left untouched"):
            use(Atlas(atlas.path))
    assert atlas.path.read_bytes() == damaged


def test_a_database_held_by_another_program(atlas, load):
    load([row(1)])
    before = atlas.path.read_bytes()
    script = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script, atlas.path], stdin=-1, stdout=-1) as other:
        other.stdout.readline()
        with pytest.raises(StoreError, match="held open by another program"):
            atlas.report("outcomes")
        other.communicate(b"\n")
    assert atlas.path.read_bytes() == before


@pytest.mark.parametrize("read_only", [True, False])
def test_a_database_held_by_the_users_own_notebook_is_not_written(atlas, load, read_only):
    load([row(1)])
    with duckdb.connect(atlas.path, read_only=read_only), pytest.raises(StoreError, match="held open"):
        atlas.mark_flawed("b", "default", "1")


def test_a_users_sql_leaves_no_setting_behind(atlas, load):
    load([row(1)])
    atlas.sql("SET GLOBAL default_order = 'DESC'; SELECT 1")
    assert list(atlas.sql("FROM range(2) ORDER BY 1").range) == [0, 1]


def test_two_first_starts_at_once_build_one_database(atlas, real_creation):
    def start(_):
        Workspace(atlas.path).ready(bundled=False)
        return Atlas(atlas.path).revision()

    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(start, range(2)))) == 1
    assert {path.suffix for path in atlas.path.parent.iterdir()} == {".duckdb", ".lock", ".gate"}


def test_read_only_is_enforced_by_the_store(atlas, load, tmp_path, mirror):
    log = write(tmp_path / "m-airline.json", [tau(0)])
    atlas.import_runs(log)
    before, guarded = atlas.path.read_bytes(), Atlas(atlas.path, read_only=True)
    (run,) = guarded.runs()
    url = os.environ["ATLAS_MIRROR"]
    for change in (
        lambda: guarded.import_runs(log),
        lambda: guarded.fetch("all"),
        lambda: guarded.label(),
        lambda: guarded.judges.run("aware", "m", url),
        lambda: guarded.add_taxonomy(tmp_path / "absent.toml"),
        lambda: guarded.mark_flawed("tau-bench", "airline", "0"),
        lambda: guarded.review.mark("ann", run.run_id, "planning"),
        lambda: guarded.search.keep("trip"),
        lambda: guarded.tables.preview(log),
        lambda: guarded.coverage.import_inventory(tmp_path / "absent.csv"),
    ):
        with pytest.raises(StoreError, match="read-only"):
            change()
    with pytest.raises(UsageError, match="disabled"):
        guarded.sql(f"FROM read_text('{log}')")
    assert list(guarded.report("outcomes").runs) == [1]
    assert (atlas.path.read_bytes(), mirror.asked) == (before, [])
    with pytest.raises(StoreError, match="does not exist"):
        Atlas(tmp_path / "new.duckdb", read_only=True).revision()


def test_only_a_read_only_dashboard_is_served_to_other_machines():
    assert "--server.address=localhost" in streamlit_flags(None, True, True, [])
    assert "--server.allowedHosts=lab.example" in streamlit_flags(None, True, True, ["lab.example"])
    with pytest.raises(UsageError, match="needs --read-only"):
        streamlit_flags(None, True, False, ["lab.example"])


def test_under_a_cap_on_memory_duckdb_keeps_within_it_and_says_when_it_cannot(bundled_copy, monkeypatch):
    monkeypatch.setattr("atlas_core.store.connections.address_space_limit", lambda: 2**27)
    settings = bundled_copy.sql("SELECT current_setting('threads'), current_setting('memory_limit')")
    assert settings.iloc[0].tolist() == [1, "64.0 MiB"]
    with pytest.raises(StoreError, match=r"Memory ran out.*ulimit -v"):
        bundled_copy.sql("SELECT len(list(range)) FROM range(100_000_000)")
