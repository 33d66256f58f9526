import pytest
from streamlit.testing.v1 import AppTest

from atlas_core.labellers import labelled
from atlas_core.records import Call, Message, Run
from pages.widgets.markup import Html
from pages.widgets.transcript import turns
from tests.conftest import ROOT


def transcript(*messages, opened=None):
    run = labelled(Run("b", "m", "1", "error", messages=messages))
    return "".join(turns(run, [], Html, opened, lambda words, step: Html(f"[{words} {step}]")))


def test_a_long_run_shows_the_part_around_its_step_with_ways_to_the_rest():
    shown = transcript(*(Message("assistant", f"Reply {n}") for n in range(1000)), opened=500)
    assert shown.count('id="step-') == 300
    assert 'id="step-500"' in shown and "[Show earlier steps 349]" in shown and "[Show later steps 650]" in shown


def test_huge_results_are_cut_to_what_a_browser_lays_out_at_once():
    exchange = [Message("assistant", tool_calls=(Call("read"),)), Message("tool", "x" * 30_000)]
    shown = transcript(*exchange * 100)
    assert len(shown) < 1_100_000
    assert "10,000 more characters" in shown and "Show later steps" in shown


def test_loose_calls_and_results_are_shown_and_text_stays_text():
    shown = transcript(
        Message("tool", "$5 and $10 **b** <img src=x>", tool_call_id="nobody"),
        Message("assistant", tool_calls=(Call("<b>", "{not json", "c1"),)),
    )
    assert "A result with no call" in shown and "(no result was recorded)" in shown
    assert "$5 and $10 **b** &lt;img src=x&gt;" in shown and "<b>&lt;b&gt;</b> {not json" in shown


@pytest.fixture
def open_page(atlas, monkeypatch):
    monkeypatch.setenv("ATLAS_DB", str(atlas.path))

    def run(page, **params):
        app = AppTest.from_file(str(ROOT / "dashboard.py"), default_timeout=60).switch_page(f"pages/{page}.py")
        app.query_params.update(params)
        assert not app.run().exception
        return app

    return run


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not app.exception and not app.error


def test_one_click_rejects_a_finding(atlas, open_page):
    run_id = atlas.sql("SELECT min(run_id) AS id FROM runs WHERE outcome = 'failure'").id[0]
    press(open_page("Runs", run=run_id, reviewer="ann", labeller="outcome-only"), "Reject")
    assert atlas.sql("SELECT run_id, confirmed FROM confirmations").values.tolist() == [[run_id, False]]


def test_a_cell_becomes_a_queue(atlas, open_page):
    press(open_page("Runs", cell='{"code": "no_cause_found", "system": "small"}', model="small"), "Review these runs")
    assert atlas.review.queues()[["kind", "runs"]].values.tolist() == [["cell", 2]]


def test_removing_a_collection_asks_first(atlas, open_page):
    app = open_page("Data", section="collections")
    press(app, "Remove")
    assert "24 runs would go, and with them 0 human labels" in app.warning[0].value
    assert "big" in set(atlas.library.collections().collection)
    press(app, "Remove for good")
    assert "big" not in set(atlas.library.collections().collection)


def test_a_read_only_dashboard_offers_no_change(open_page, monkeypatch):
    monkeypatch.setenv("ATLAS_READ_ONLY", "1")
    for app in (open_page("Review", queue="1"), open_page("Data")):
        assert not app.button and not app.file_uploader
        assert any("only reads" in line.value for line in [*app.info, *app.caption])
