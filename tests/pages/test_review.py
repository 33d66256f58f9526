import shutil

import pytest

from atlas_core import Atlas
from tests.pages.app import page_text, press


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


def at_the_desk(open_page, atlas, queue):
    app = open_page(atlas, "Review", queue=str(queue))
    app.session_state["reviewer.typed"] = "ann"
    app.run()
    assert [shown.value for shown in (*app.exception, *app.error)] == []
    return app


def test_a_queue_says_when_its_categories_or_its_runs_are_gone(atlas, open_page):
    atlas.search.keep("e", "mine")
    queue = atlas.review.cell_queue("mine", labeller="search", taxonomy="kept-searches", model="small").number
    atlas.search.forget("mine")
    assert "were removed" in at_the_desk(open_page, atlas, queue).info[0].value
    atlas.library.remove_collection("small")
    assert "Its runs may have been removed. All queues" in page_text(at_the_desk(open_page, atlas, queue))


def test_a_questions_queue_shows_its_wording_and_asks_for_yes_or_no(atlas, open_page, tmp_path):
    atlas.judges.export_batch("ask", "j", tmp_path / "asked.jsonl", question="Was it polite?", sample=1)
    queue = atlas.review.random_queue(1, taxonomy="question:polite").number
    text = page_text(at_the_desk(open_page, atlas, queue))
    assert "Was it polite?" in text and "Done: no" in text and "Nothing wrong" not in text
    assert "Yes</button>" in text and "Impact" not in text


def test_links_are_offered_only_to_the_reviewers_own_results(atlas, open_page):
    queue = atlas.review.random_queue(2, model="small").number
    first = atlas.review.next_run(queue, "bob")
    atlas.review.finish("bob", first, queue=queue)
    atlas.review.skip("ann", first, queue, "later")
    text = page_text(at_the_desk(open_page, atlas, queue))
    assert "skippedlater" in text and "Corrected rates" not in text and "Agreement" not in text
    app = open_page(atlas, "Failure_signatures", model="small", reference="ann")
    assert "ann has no random sample" in page_text(app)


def test_removing_a_collection_asks_first(atlas, open_page):
    app = open_page(atlas, "Data", section="collections")
    press(app, "Remove")
    assert "24 runs would go, and with them 0 human labels" in app.warning[0].value
    assert "To keep a copy, first save one" in app.warning[0].value
    assert "big" in set(atlas.library.collections().collection)
    press(app, "Remove for good")
    assert "big" not in set(atlas.library.collections().collection)


def test_a_read_only_dashboard_offers_no_change(atlas, open_page, monkeypatch):
    monkeypatch.setenv("ATLAS_READ_ONLY", "1")
    for app in (open_page(atlas, "Review", queue="1"), open_page(atlas, "Data")):
        assert not app.button and not app.file_uploader
        assert any("only reads" in line.value for line in [*app.info, *app.caption])
