import shutil

import pytest

from atlas_core import Atlas
from tests.pages.app import press


@pytest.fixture
def atlas(two_models, tmp_path):
    return Atlas(shutil.copy(two_models.path, tmp_path / "copy.duckdb"))


def test_one_click_rejects_a_finding(atlas, open_page):
    run_id = atlas.sql("SELECT min(run_id) AS id FROM runs WHERE outcome = 'failure'").id[0]
    app = open_page(atlas, "Runs", run=run_id, reviewer="bob", labeller="outcome-only")
    press(app, "Reject")
    assert "Give your name" in app.warning[0].value and atlas.sql("FROM confirmations").empty
    app.session_state["reviewer.typed"] = "ann"
    press(app, "Reject")
    press(app, "Rejected")
    assert atlas.sql("SELECT run_id, confirmed FROM confirmations").values.tolist() == [[run_id, False]]


def test_a_cell_becomes_a_queue(atlas, open_page):
    press(
        open_page(atlas, "Runs", cell='{"code": "no_cause_found", "system": "small"}', model="small"),
        "Review these runs",
    )
    assert atlas.review.queues()[["kind", "runs"]].values.tolist() == [["cell", 2]]


def test_removing_a_collection_asks_first(atlas, open_page):
    app = open_page(atlas, "Data", section="collections")
    press(app, "Remove")
    assert "24 runs would go, and with them 0 human labels" in app.warning[0].value
    assert "big" in set(atlas.library.collections().collection)
    press(app, "Remove for good")
    assert "big" not in set(atlas.library.collections().collection)


def test_a_read_only_dashboard_offers_no_change(atlas, open_page, monkeypatch):
    monkeypatch.setenv("ATLAS_READ_ONLY", "1")
    for app in (open_page(atlas, "Review", queue="1"), open_page(atlas, "Data")):
        assert not app.button and not app.file_uploader
        assert any("only reads" in line.value for line in [*app.info, *app.caption])
