"""Reads in a session share a connection and a cache, and neither block a writer nor give stale numbers."""

import os
import threading
import time

import pytest

from atlas_core import Atlas
from atlas_core.errors import UsageError
from atlas_core.store import read_session
from atlas_core.store.locking import file_lock, writer_is_waiting
from tests.logs import row

TIMEOUT_S = 60  # only reached in a deadlock


@pytest.fixture
def session(atlas, load, monkeypatch):
    load([row(1), row(2, "failure"), row(2, model="other")])
    monkeypatch.setattr(read_session, "_MAX_IDLE_SECONDS", 10 * TIMEOUT_S)
    with atlas.database.read_session():
        yield atlas


def runs(atlas, **filters):
    return atlas.report("outcomes", **filters).runs.sum()


def mark_flawed(atlas):
    atlas.mark_flawed("b", "default", "2")


def started(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def eventually(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_reads_share_a_connection_and_a_cache_until_a_write(session):
    with session.database.read() as first:
        pass
    assert (runs(session), runs(session, model="m"), runs(session, model="other")) == (3, 2, 1)
    with session.database.read() as later:
        assert later is first and session.database.query_cache()
    mark_flawed(session)
    with session.database.read() as later:
        assert later is not first and not session.database.query_cache()
    assert runs(session) == 1


def test_a_writer_proceeds_while_the_sessions_thread_waits_for_something_else(session):
    assert runs(session) == 3
    writer = started(mark_flawed, Atlas(session.path))
    writer.join(TIMEOUT_S)
    assert not writer.is_alive()
    assert runs(session) == 1


@pytest.mark.skipif(os.name != "posix", reason="Windows has no shared lock")
def test_a_waiting_writer_goes_after_the_current_read_and_before_the_next(session):
    with session.database.read() as outer:
        writer = started(mark_flawed, Atlas(session.path))
        eventually(lambda: writer_is_waiting(session.path) and writer.is_alive())
        assert runs(session) == 3  # a nested read
        assert outer.execute("SELECT count(*) FROM flawed_tasks").fetchall() == [(0,)]
    eventually(lambda: runs(session) == 1)
    writer.join()


def test_an_idle_session_releases_the_file(session, monkeypatch):
    assert runs(session) == 3
    monkeypatch.setattr(read_session, "_MAX_IDLE_SECONDS", 0)
    eventually(lambda: not session.database.query_cache())
    assert runs(session) == 3


def test_a_session_goes_on_after_an_error(session):
    with pytest.raises(UsageError):
        session.run("no such run")
    assert runs(session) == 3


def test_a_session_leaves_no_lock_or_thread(atlas, load):
    load([row(1)])
    with atlas.database.read_session(), atlas.database.read_session():
        assert runs(atlas) == 1
    assert "atlas-read-session" not in [thread.name for thread in threading.enumerate()]
    with file_lock(atlas.path, write=True):
        assert not writer_is_waiting(atlas.path)
