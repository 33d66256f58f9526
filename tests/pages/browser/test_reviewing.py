"""A reviewer's work is kept, once and under their own name, whatever the browser and the server do."""

import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect

from atlas_core import Atlas
from tests.logs import tau
from tests.pages.browser.conftest import Tab, free_port, serving_checkout

pytestmark = pytest.mark.slow


@pytest.fixture
def atlas(two_models, tmp_path):
    atlas = Atlas(shutil.copy(two_models.path, tmp_path / "copy.duckdb"))
    atlas.review.random_queue(3, model="small")
    return atlas


@pytest.fixture
def runs(atlas):
    return [entry.run_id for entry in atlas.review.progress(1, "ann").entries]


def name_field(tab):
    return tab.main.get_by_role("textbox", name="Your name")


def button(tab, name):
    return tab.main.get_by_role("button", name=name, exact=True).first


def settled(tab, run_id):
    """Waits until the form shows this run, and every action is acknowledged."""
    expect(tab.main.locator(f'.review-form[aria-busy="false"][data-run="{run_id}"]:not(.leaving)')).to_be_attached()
    tab.shows("reviewed as")


def sit_down(tab, url, name, run_id):
    tab.open(f"{url}/Review?queue=1", "Your name")
    name_field(tab).fill(name)
    tab.page.keyboard.press("Enter")
    tab.shows(f"reviewed as {name}")
    settled(tab, run_id)


def labels(atlas):
    query = "SELECT labeller, code, impact, explanation FROM labels WHERE labeller IN ('ann', 'bob') ORDER BY ALL"
    return atlas.sql(query).values.tolist()


def test_the_name_stays_in_the_browser_and_out_of_links(dashboard, atlas, runs, tab):
    url, keys = dashboard(atlas), tab.page.keyboard
    tab.open(f"{url}/Review?queue=1&reviewer=bob", "Type your name")
    expect(name_field(tab)).to_have_value("")
    keys.type("ann\n")
    settled(tab, runs[0])
    keys.type("2\n")
    settled(tab, runs[1])
    keys.press("u")
    settled(tab, runs[0])
    assert "reviewer" not in tab.page.url
    tab.page.reload()
    tab.shows("0 of 3 reviewed as ann")
    assert not tab.page.locator('a[href*="reviewer"]').count()

    tab.main.get_by_role("link", name="All queues").click()
    tab.shows("What it holds")
    expect(name_field(tab)).to_have_value("ann")
    name_field(tab).fill("bob")
    tab.main.get_by_role("link", name="Queue 1").click()
    tab.shows("0 of 3 reviewed as bob")
    settled(tab, runs[0])
    keys.type("3\n")
    settled(tab, runs[1])
    assert [label[:2] for label in labels(atlas)] == [["ann", "planning"], ["bob", "hallucination"]]

    tab.page.go_back()
    tab.shows("What it holds")
    name_field(tab).fill("cy")
    button(tab, "Start reviewing").dblclick()
    tab.shows("0 of 4 reviewed as cy")
    assert len(atlas.review.queues()) == 1
    other = Tab(tab.page.context.new_page())
    other.open(f"{url}/Review?queue=1&reviewer=ann", "reviewed as cy")


def test_a_sheet_has_the_name_and_size_that_were_typed_without_enter(dashboard, atlas, tab):
    def sheet():
        with tab.page.expect_download() as download:
            button(tab, "Download a random sample to fill in").click()
        return list(pd.read_csv(download.value.path()).labeller)

    tab.open(f"{dashboard(atlas)}/Review?section=csv&model=small", "Download a random sample")
    name_field(tab).fill("ann")
    tab.main.get_by_role("spinbutton", name="Runs").fill("3")
    assert sheet() == ["ann"] * 3
    name_field(tab).fill("bob")
    assert sheet() == ["bob"] * 3


def test_a_vote_is_cast_once_under_the_name_in_the_field(dashboard, atlas, tab):
    def votes():
        return atlas.sql("SELECT reviewer, confirmed FROM confirmations ORDER BY ALL").values.tolist()

    run_id = atlas.sql("SELECT min(run_id) AS id FROM runs WHERE outcome = 'failure' AND model = 'small'").id[0]
    atlas.review.finish("di", run_id, note="$5 **odd**")
    tab.open(f"{dashboard(atlas)}/Runs?run={run_id}&labeller=outcome-only&reviewer=di", "Note by di: $5 **odd**")
    name_field(tab).fill("ann")
    button(tab, "Confirm").dblclick()
    tab.shows("confirmed by ann")
    button(tab, "Confirmed").click()
    name_field(tab).fill("bob")
    button(tab, "Reject").dblclick(delay=300)
    tab.shows("rejected by bob")
    assert votes() == [["ann", True], ["bob", False]]
    tab.page.reload()
    button(tab, "Take back").click()
    expect(tab.main.get_by_text("rejected by bob")).to_have_count(0)
    assert votes() == [["ann", True]]


def test_notes_and_impacts_are_kept_and_double_clicks_act_once(dashboard, atlas, runs, tab):
    def double_click(name):
        """Its second click comes when the server has answered the first."""
        button(tab, name).click()
        expect(tab.main.locator('.review-form[aria-busy="false"]')).to_be_attached()
        tab.page.mouse.down(click_count=2)
        tab.page.mouse.up(click_count=2)

    keys = tab.page.keyboard
    sit_down(tab, dashboard(atlas), "ann", runs[0])
    keys.type("j2inwhy\n2jk232")
    settled(tab, runs[0])
    tab.page.reload()
    settled(tab, runs[0])
    keys.type("j2")
    expect(tab.main.get_by_role("textbox", name="Note")).to_have_value("why")
    settled(tab, runs[0])
    assert labels(atlas) == [["ann", "hallucination", "partial", ""], ["ann", "planning", "critical", "why"]]
    double_click("Remove")
    settled(tab, runs[0])
    assert len(labels(atlas)) == 1
    double_click("Done: nothing else is wrong")
    settled(tab, runs[1])
    keys.type("nodd, but $5 is right\n\n")
    settled(tab, runs[2])
    keys.press("u")
    settled(tab, runs[1])
    keys.press("Enter")
    settled(tab, runs[2])
    expect(tab.main.get_by_role("row", name="nothing wrong")).to_contain_text("odd, but $5 is right")
    keys.press("Enter")
    tab.shows("This queue is finished")
    button(tab, "Undo finish").dblclick()
    settled(tab, runs[2])
    tab.main.get_by_role("link", name="Run 2").click()
    tab.shows("Your note on this run: odd, but $5 is right")
    assert atlas.review.progress(1, "ann").done == 2


def test_two_tabs_leave_each_others_work_alone(dashboard, atlas, runs, tab):
    url, second = dashboard(atlas), Tab(tab.page.context.new_page())
    for each in (tab, second):
        sit_down(each, url, "ann", runs[0])
    second.page.keyboard.type("2inwhy\n\n")
    settled(second, runs[1])
    tab.page.keyboard.type("2")  # it knows nothing of that label, and stays on the run that the other tab finished
    tab.shows("1 of 3 reviewed")
    settled(tab, runs[0])
    assert labels(atlas) == [["ann", "planning", "critical", "why"]]
    second.page.keyboard.type("\n")
    settled(second, runs[2])
    tab.page.keyboard.press("u")
    tab.shows("Not saved: You have worked on this queue in another tab")
    assert atlas.review.progress(1, "ann").done == 2

    name_field(second).fill("bob")
    second.page.keyboard.press("Enter")
    settled(second, runs[0])
    second.page.keyboard.type("3\n")
    settled(second, runs[1])
    tab.page.reload()
    tab.shows("2 of 3 reviewed as ann")
    assert labels(atlas) == [["ann", "planning", "critical", "why"], ["bob", "hallucination", "partial", ""]]


def test_a_restart_loses_no_key_and_repeats_no_action(atlas, runs, tab):
    port, keys, status = free_port(), tab.page.keyboard, tab.main.locator(".review-form .status")
    note = "user says 2 uses; suss us 3 issues"
    with serving_checkout(atlas.path, port) as url:
        sit_down(tab, url, "ann", runs[0])
        for run_id in runs[1:]:
            keys.press("Enter")
            settled(tab, run_id)
        # As if the server died between storing the undo and saying so.
        tab.page.evaluate("() => { Storage.prototype.removeItem = () => {}; }")
        keys.press("u")
        settled(tab, runs[1])
    keys.type("j2in")
    keys.type(note, delay=200)  # long enough for Streamlit's dialog to take the focus
    keys.press("Enter")
    expect(status).to_contain_text("Not saved yet")
    with serving_checkout(atlas.path, port):
        settled(tab, runs[1])
        expect(status).to_be_hidden()
        assert labels(atlas) == [["ann", "planning", "critical", note]]
        tab.page.go_back()
        settled(tab, runs[1])
        assert atlas.review.progress(1, "ann").done == 1
    keys.type("w3\n4")
    expect(status).to_contain_text("Not taken, since the next run was not here yet: 1")
    again = Tab(tab.page.context.new_page())
    tab.page.close()
    with serving_checkout(atlas.path, port):
        again.open(f"{url}/Review?queue=1", "2 of 3 reviewed as ann")
        settled(again, runs[2])
    assert labels(atlas) == [["ann", "hallucination", "partial", ""], ["ann", "planning", "critical", note]]


def test_a_reviewers_links_show_their_own_review_of_that_collection(dashboard, atlas, load, tab):
    load([tau(task, reward=task % 2, by="later") for task in range(20, 32)], "r.json", model="big", collection="later")
    queue = atlas.review.random_queue(8, collection="later").number
    for name, count in (("ann", 8), ("bob", 6)):
        for _ in range(count):
            atlas.review.finish(name, atlas.review.next_run(queue, name), queue=queue)
    tab.open(f"{dashboard(atlas)}/Review?queue={queue}", "Type your name")
    tab.page.keyboard.type("bob\n")
    for text, words in (
        ("Corrected rates", "bob: 6 runs reviewed at random"),
        ("Agreement with other labellers", "They differ on 0 of 12 steps"),
        ("All queues", "12 runs of 1 system can be drawn"),
    ):
        tab.main.get_by_role("link", name=text).click()
        tab.shows(words)
        assert "collection=later" in tab.page.url
        tab.page.go_back()
        tab.shows("6 of 8 reviewed as bob")
