"""New and migrated databases have one schema, and a database of each released format opens whole."""

import gzip
import json
import re

import duckdb
import pytest
from msgspec.structs import replace

from atlas_core import Atlas
from atlas_core.errors import StoreError
from atlas_core.ingest.pipeline import read_runs
from atlas_core.records import digest
from atlas_core.store import schema
from tests.conftest import ROOT
from tests.logs import row

# Each file was written by the release of its format, with its own export beside it.
DATABASES = ROOT / "tests" / "databases"
# A hash of each format's columns. Never edit an entry: add a migration, the next entry, and its two files.
RELEASED = {1: "35c01e340126", 2: "802791c4d747", 3: "3d8296a284b1", 4: "5c23b38f6041", 5: "a11af5ba1808"}
_OURS = "database_name = current_database()"
_DESCRIPTIONS = {
    "columns": f"""SELECT table_name, column_index, column_name, data_type, is_nullable, column_default
                   FROM duckdb_columns() WHERE {_OURS} AND NOT internal""",
    "constraints": f"SELECT table_name, constraint_type, constraint_text, constraint_column_names "
    f"FROM duckdb_constraints() WHERE {_OURS}",
    "views": f"SELECT view_name, sql FROM duckdb_views() WHERE {_OURS} AND NOT internal",
    "indexes": f"SELECT index_name, sql FROM duckdb_indexes() WHERE {_OURS}",
    "format": "SELECT format_version FROM atlas_meta",
}


def describe(connection):
    parts = {part: connection.execute(f"{sql} ORDER BY ALL").fetchall() for part, sql in _DESCRIPTIONS.items()}
    # DuckDB prints the columns of an EXCLUDE in any order.
    parts["views"] = [
        (name, re.sub(r"(?<=EXCLUDE \()[^)]+", lambda names: ", ".join(sorted(names[0].split(", "))), sql))
        for name, sql in parts["views"]
    ]
    return parts


def unpack(released, path):
    path.write_bytes(gzip.decompress((DATABASES / f"format-{released}.duckdb.gz").read_bytes()))
    return path


def count(path):
    return Atlas(path).sql("SELECT count(*) AS n FROM runs").n[0]


@pytest.fixture(scope="module")
def new_schema():
    with duckdb.connect() as connection:
        schema.create_schema(connection)
        return describe(connection)


@pytest.fixture(scope="module", params=RELEASED)
def upgraded(request, tmp_path_factory):
    """A released format's number, and its database after the upgrade."""
    atlas = Atlas(unpack(request.param, tmp_path_factory.mktemp("upgraded") / "atlas.duckdb"))
    atlas.revision()
    return request.param, atlas


def test_the_schema_changes_only_with_its_format(empty_atlas):
    columns = empty_atlas.sql("SELECT table_name, column_name, data_type FROM information_schema.columns ORDER BY ALL")
    assert digest(columns.values.tolist(), 12) == RELEASED[schema.current_format()]


@pytest.mark.parametrize("part", _DESCRIPTIONS)
def test_a_migrated_database_has_the_schema_of_a_new_one(upgraded, new_schema, part):
    _, atlas = upgraded
    with atlas.database.read() as connection:
        assert describe(connection)[part] == new_schema[part]


def test_a_database_of_each_released_format_opens_whole(upgraded):
    released, atlas = upgraded
    exports = [DATABASES / f"format-{released}.jsonl", atlas.path.with_name("now.jsonl")]
    atlas.export(exports[1])
    old, new = (list(read_runs([path])) for path in exports)
    assert [replace(run, failure_mode=None) for run in old] == [replace(run, failure_mode=None) for run in new]
    assert released >= 4 or all(bool(run.failure_mode) == (run.outcome == "failure") for run in new)
    before, now = (json.loads(path.read_bytes().splitlines()[0]) for path in exports)
    assert now == now | before
    assert list(atlas.report("flawed").reason) == ["no valid answer"]
    assert len(atlas.workspace.own_procedures()) == 1
    assert not atlas.report("signatures", labeller="ann").empty
    if released >= 2:
        assert list(atlas.sql("FROM reviews").reviewer) == (["bob"] if released == 2 else ["bob", "bob"])
        assert len(atlas.publishing.saved()) == len(atlas.search.kept()) == 1
        assert set(atlas.library.aliases().new_name) == {"model-y"}
    if released >= 3:
        assert list(atlas.review.queues().population) == [2, 4]


def test_an_upgrade_changes_no_public_view_and_keeps_a_backup(upgraded):
    released, atlas = upgraded
    if released == schema.current_format():
        assert not list(atlas.path.parent.glob("*.bak"))
        return
    views = ["runs", "steps", "messages", "labels", "checks", "coverage_tiers"]
    if released >= 2:
        views += ["reviews", "confirmations", "analyses"]
    with duckdb.connect(f"{atlas.path}.format-{released}.bak", read_only=True) as backup:
        assert backup.execute("SELECT format_version FROM atlas_meta").fetchall() == [(released,)]
        # A view may gain columns.
        queries = {view: f"SELECT COLUMNS({backup.view(view).columns}) FROM {view} ORDER BY ALL" for view in views}
        before = {view: backup.execute(query).fetchall() for view, query in queries.items()}
    with atlas.database.read() as connection:
        after = {view: connection.execute(query).fetchall() for view, query in queries.items()}
    assert before["runs"]
    # Threads add up the shares in any order, which can move the last digit.
    assert after.pop("coverage_tiers") == [pytest.approx(row) for row in before.pop("coverage_tiers")]
    assert after == before


def test_a_later_format_is_reached_with_a_backup_and_refused_by_this_release(atlas, load, monkeypatch):
    load([row(1)])
    today = schema.current_format()
    monkeypatch.setitem(schema.MIGRATIONS, today + 1, [lambda c: c.execute("CREATE TABLE later AS SELECT 7 AS x")])
    assert Atlas(atlas.path).sql("SELECT x, format_version FROM later, atlas_meta").values.tolist() == [[7, today + 1]]
    assert count(atlas.path) == 1
    monkeypatch.undo()
    assert count(f"{atlas.path}.format-{today}.bak") == 1
    with pytest.raises(StoreError, match=f"has format {today + 1}"):
        count(atlas.path)


def test_a_migration_that_fails_leaves_the_old_format(atlas, load, monkeypatch):
    load([row(1)])
    steps = [lambda c: c.execute("DELETE FROM stored_runs"), lambda c: c.execute("SELECT nonsense")]
    monkeypatch.setitem(schema.MIGRATIONS, schema.current_format() + 1, steps)
    with pytest.raises(duckdb.Error):
        count(atlas.path)
    monkeypatch.undo()
    assert count(atlas.path) == 1
