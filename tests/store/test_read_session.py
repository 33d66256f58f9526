"""Reads in a session share a connection and a cache, see one revision, and never block a writer for good."""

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
    monkeypatch.setattr(read_session, "_MAX_HOLD_SECONDS", 10 * TIMEOUT_S)
    with atlas.database.read_session():
        yield atlas


def was_interrupted(atlas):
    with atlas.read_session() as current:
        return current.was_interrupted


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


def test_a_session_can_wait_for_a_write_that_it_started_in_another_thread(session):
    assert runs(session) == 3
    started(mark_flawed, session).join(TIMEOUT_S)
    assert runs(session) == 1 and not was_interrupted(session)


@pytest.mark.parametrize("limit", ["_MAX_IDLE_SECONDS", "_MAX_HOLD_SECONDS"])
def test_another_writer_proceeds_after_a_limit_and_the_session_says_so(session, monkeypatch, limit):
    assert runs(session) == 3
    monkeypatch.setattr(read_session, limit, 0)
    started(mark_flawed, Atlas(session.path)).join(TIMEOUT_S)
    assert runs(session) == 1 and was_interrupted(session)


@pytest.mark.skipif(os.name != "posix", reason="Windows has no shared lock")
def test_all_reads_of_a_session_see_one_revision_while_another_writer_waits(atlas, load):
    load([row(1), row(2, "failure"), row(2, model="other")])
    with atlas.read_session() as session:
        atlas.mark_flawed("b", "default", "1")  # its own writes are no reason to give way to others
        revision = atlas.revision()
        writer = started(mark_flawed, Atlas(atlas.path))
        eventually(lambda: writer_is_waiting(atlas.path) and writer.is_alive())
        assert (runs(atlas), atlas.revision(), session.was_interrupted) == (2, revision, False)
    writer.join(TIMEOUT_S)
    assert runs(atlas) == 0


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
