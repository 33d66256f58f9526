"""A page's reads share a connection and its answers, and neither keeps a writer out or shows stale numbers."""

import threading
import time

import pandas as pd
import pytest

from atlas_core.api.atlas import Atlas
from atlas_core.request import Request
from atlas_core.scoring.frames import left_join
from pages.widgets.data import View, one_drawing
from tests.logs import row


@pytest.fixture
def drawing(atlas, load, monkeypatch):
    load([row(1), row(2, "failure"), row(2, model="other")])
    monkeypatch.setenv("ATLAS_DB", str(atlas.path))
    with one_drawing() as drawn:
        yield drawn


def runs(atlas, **filters):
    return View(atlas, atlas.revision(), Request.of(**filters)).result("outcomes").data.runs.sum()


def flaw(atlas):
    atlas.mark_flawed(*atlas.sql("SELECT benchmark, suite FROM runs").iloc[0], "2")


def test_a_page_shares_one_connection_until_it_writes(drawing):
    with drawing.database.read() as first:
        pass
    assert (runs(drawing), runs(drawing, model="m"), runs(drawing, model="other")) == (3, 2, 1)
    assert drawing.database.memory(first), "the same connection should be open, with its answers"
    flaw(drawing)
    assert runs(drawing) == 1
    with drawing.database.read() as later:
        assert not drawing.database.memory(later)


def test_a_waiting_writer_goes_before_the_pages_next_read(drawing):
    assert runs(drawing) == 3
    writer = threading.Thread(target=flaw, args=[Atlas(drawing.path)], daemon=True)
    writer.start()
    for _ in range(1200):
        if runs(drawing) == 1:
            break
        time.sleep(0.05)
    assert runs(drawing) == 1
    writer.join()


def test_a_join_keeps_the_left_order_and_refuses_to_multiply_rows():
    left, right = pd.DataFrame({"key": ["b", "c", "a"]}), pd.DataFrame({"key": ["a", "b"], "n": [1, 2]})
    pd.testing.assert_frame_equal(left_join(left, right, ["key"]), left.merge(right, how="left"))
    with pytest.raises(ValueError, match="repeats a key"):
        left_join(left, pd.concat([right, right]), ["key"])


def test_a_tab_never_waits_for_another_tabs_query(atlas):
    view, started, release = View(atlas, "revision", Request()), threading.Event(), threading.Event()
    waiting = threading.Thread(target=view.cached, args=("same", lambda: (started.set(), release.wait(20), "slow")[2]))
    waiting.start()
    started.wait()
    answer = view.cached("same", lambda: "quick")
    release.set()
    waiting.join()
    assert (answer, view.cached("same", lambda: "again")) == ("quick", "quick")
