import threading

from atlas_core import Atlas
from atlas_core.request import Request
from atlas_core.store import read_session
from pages.widgets import layout
from pages.widgets.view import View
from tests.logs import row

TIMEOUT_S = 60  # only reached in a deadlock


def current(atlas):
    return View(atlas, atlas.revision(), Request())


def test_a_value_is_cached_by_its_options_until_the_next_write(atlas, load):
    load([row(1), row(2, model="other")])
    view = current(atlas)
    assert view.query(atlas.browse.systems) == ["m", "other"]
    assert view.with_options(model="m").query(atlas.browse.systems) == ["m"]
    atlas.mark_flawed("b", "default", "2")
    assert view.query(atlas.browse.systems) == ["m", "other"]
    assert current(atlas).query(atlas.browse.systems) == ["m"]


def test_a_tab_that_waits_for_another_tabs_query_does_not_block_a_writer(atlas, load, monkeypatch):
    monkeypatch.setattr(read_session, "_MAX_IDLE_SECONDS", 0.1)
    load([row(1)])
    view, computing, has_read = current(atlas), threading.Event(), threading.Event()

    def write_first():
        computing.set()
        has_read.wait(TIMEOUT_S)
        Atlas(atlas.path).mark_flawed("b", "default", "1")
        return "first"

    answers = []

    def second_tab():
        with atlas.read_session():
            atlas.revision()
            has_read.set()
            answers.append(view.cached("same", lambda: "second"))

    threading.Thread(target=view.cached, args=("same", write_first), daemon=True).start()
    computing.wait(TIMEOUT_S)
    waiting = threading.Thread(target=second_tab, daemon=True)
    waiting.start()
    waiting.join(TIMEOUT_S)
    assert (answers, view.cached("same", lambda: "again")) == (["first"], "first")


def test_a_page_says_so_if_a_write_came_between_its_reads(atlas, load, open_page, monkeypatch):
    load([row(1), row(2)])
    assert not open_page(atlas, "Search").warning
    monkeypatch.setattr(read_session, "_MAX_HOLD_SECONDS", 0)

    def write_meanwhile(view):
        Atlas(atlas.path).mark_flawed("b", "default", "2")
        return view.atlas.browse.systems()

    monkeypatch.setattr(layout, "has_runs", write_meanwhile)
    assert "The database changed" in open_page(atlas, "Search").warning[0].value
