import json
import time

import pytest

from tests.annotation.discovery.conftest import _six_runs, described, runs, server  # noqa: F401
from tests.pages.app import page_html, page_text, press

pytestmark = pytest.mark.slow


def test_groups_are_edited_and_saved(open_page, described, server):  # noqa: F811
    app = open_page(described, "Discover", judge_model="g")
    assert "2 requests to send" in page_text(app)
    app.text_input("endpoint.url").set_value(server.url)
    press(app, "Group them")
    while described.background.jobs("discover")[0].running:
        time.sleep(0.05)
    app = open_page(described, "Discover", edit=[json.dumps(["rename", "Perk", "", "invented_perk"]), "[1"])
    assert "6 descriptions of faults in 6 runs fall into 2 groups, with 1 ungrouped" in page_text(app)
    assert "Rude &lt;b&gt;$5&lt;/b&gt; reply" in page_html(app) and len(app.warning) == 1
    next(box for box in app.multiselect if box.label == "Groups to drop").set_value(["rude_b_5_b_reply"])
    press(app, "Drop them")
    assert "1 group, with 3 ungrouped" in page_text(app)
    press(app, "Keep in the database")
    assert list(described.sql("FROM categories WHERE taxonomy = 'discovered'")["name"]) == ["Perk"]
    assert "judge=aware" in page_html(app) and "taxonomy=discovered" in page_html(app)
    press(app, "Undo")
    assert "2 groups" in page_text(app)


def test_it_only_shows_when_read_only(open_page, described, server, monkeypatch):  # noqa: F811
    described.judges.discover("g", server.url)
    monkeypatch.setenv("ATLAS_READ_ONLY", "1")
    app = open_page(described, "Discover")
    labels = {button.label for button in app.button}
    assert "Download as TOML" in labels and "Keep in the database" not in labels and "Endpoint" not in page_text(app)
