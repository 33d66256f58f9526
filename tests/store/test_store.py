import subprocess
import sys
import threading

import duckdb
import pytest

from atlas_core.errors import StoreError, UsageError
from atlas_core.store import writer
from tests.logs import row, tau, write, write_lines


def count(atlas):
    return atlas.sql("SELECT count(*) AS n FROM runs").n[0]


@pytest.mark.parametrize(
    ("view", "columns"),
    [
        ("runs", "run_id benchmark suite condition model agent task_id variant trial outcome score termination source"),
        ("steps", "run_id step decision outcome tool text"),
        ("labels", "run_id step finding_id labeller taxonomy code impact rule evidence"),
        ("checks", "run_id labeller taxonomy code status"),
        ("coverage_tiers", "operation scored_units tier salience_share"),
    ],
)
def test_the_public_views(bundled, view, columns):
    assert len(bundled.sql(f"SELECT {', '.join(columns.split())} FROM {view} LIMIT 1")) == 1


def test_an_import_creates_a_database_with_only_its_runs(atlas, load, real_creation):
    load([row(1)])
    assert count(atlas) == 1
    assert atlas.report("arft").hits.sum() == 12_712


def test_sql_only_reads(atlas, load):
    load([row(1)])
    with pytest.raises(UsageError, match="only reads"):
        atlas.sql("DELETE FROM stored_runs")


def test_a_failure_while_writing_stores_nothing(atlas, load, monkeypatch):
    load([row(1)])
    insert_runs = writer.insert_runs

    def breaking(connection, runs):
        insert_runs(connection, runs)
        raise KeyboardInterrupt

    monkeypatch.setattr(writer, "insert_runs", breaking)
    with pytest.raises(KeyboardInterrupt):
        load([row(2), row(3)])
    assert count(atlas) == 1


@pytest.mark.parametrize("kind", ["not an Agent Atlas database", "cannot be opened"])
def test_a_file_that_is_not_ours_is_left_untouched(atlas, kind):
    if kind == "cannot be opened":
        atlas.path.write_text("my thesis " * 2000)
    else:
        with duckdb.connect(atlas.path) as other:
            other.execute("CREATE TABLE runs AS SELECT 1")
    before = atlas.path.read_bytes()
    with pytest.raises(StoreError, match=kind):
        count(atlas)
    assert atlas.path.read_bytes() == before


@pytest.mark.slow
def test_imports_by_other_processes_succeed_among_busy_readers(atlas, load, tmp_path):
    load([row(0)])
    stop, seen, failures = threading.Event(), set(), []

    def read():
        while not stop.is_set():
            try:
                seen.add(count(atlas))
            except Exception as error:
                failures.append(error)

    def read_in_a_session():
        while not stop.is_set():
            with atlas.database.read_session():
                try:
                    seen.add(int(atlas.report("outcomes").runs.sum()))
                except Exception as error:
                    failures.append(error)

    readers = [threading.Thread(target=target) for target in [read] * 3 + [read_in_a_session] * 2]
    for reader in readers:
        reader.start()
    files = [write_lines(tmp_path / f"{m}.jsonl", [row(n, model=m) for n in range(10)]) for m in "ab"]
    command = [sys.executable, "-m", "atlas_core", "import", "--db", atlas.path]
    codes = [process.wait(300) for process in [subprocess.Popen([*command, file]) for file in files]]
    stop.set()
    for reader in readers:
        reader.join()
    assert (codes, failures, count(atlas)) == ([0, 0], [], 21)
    assert seen <= {1, 11, 21}


def test_the_revision_changes_with_every_write(atlas, load, tmp_path):
    load([row(1)])
    before = atlas.revision()
    assert atlas.revision() == before
    atlas.import_runs(write(tmp_path / "r.json", [tau()]))
    assert atlas.revision() != before
