import threading

from atlas_core.request import Request
from pages.widgets.data import View


def test_a_tab_never_waits_for_another_tabs_query(atlas):
    view, started, release = View(atlas, "revision", Request()), threading.Event(), threading.Event()
    waiting = threading.Thread(target=view.cached, args=("same", lambda: (started.set(), release.wait(20), "slow")[2]))
    waiting.start()
    started.wait()
    answer = view.cached("same", lambda: "quick")
    release.set()
    waiting.join()
    assert (answer, view.cached("same", lambda: "again")) == ("quick", "quick")
