import shutil

import pytest

from atlas_core import Atlas
from tests.logs import row, write_lines

TALK = [
    {"role": "user", "content": "Book it."},
    {"role": "assistant", "tool_calls": [{"name": "search", "id": "a"}, {"name": "book", "id": "b"}]},
    {"role": "tool", "tool_call_id": "a", "content": "found"},
    {"role": "tool", "tool_call_id": "b", "content": "booked"},
    {"role": "assistant", "content": "Done."},
]


def log(task, outcome="unscored", trial=0, messages=TALK, **more):
    """A run of three steps."""
    return row(task, outcome, trial=trial, messages=messages, **more)


@pytest.fixture(scope="session")
def empty(tmp_path_factory):
    atlas = Atlas(tmp_path_factory.mktemp("empty") / "atlas.duckdb")
    atlas.workspace.ready(bundled=False)
    return atlas


@pytest.fixture
def fresh(empty, tmp_path):
    return lambda name: Atlas(shutil.copy(empty.path, tmp_path / f"{name}.duckdb"))


@pytest.fixture
def atlas(fresh):
    return fresh("atlas")


@pytest.fixture
def import_data(atlas, tmp_path):
    """Imports text as a table, or records as our own JSON Lines."""

    def run(content, name=None, into=atlas, **options):
        if isinstance(content, str):
            return into.import_uploads([(name or "table.csv", content.encode())], format="table", **options)
        return into.import_runs(write_lines(tmp_path / "logs.jsonl", content), workers=1)

    return run


def outcomes(atlas):
    return atlas.sql("SELECT outcome FROM runs ORDER BY model, agent, task_id, trial").outcome.tolist()
