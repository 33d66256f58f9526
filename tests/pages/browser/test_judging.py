"""The Judge and Ask pages, against the scripted server."""

import re
import threading

import pytest
from playwright.sync_api import expect

from tests.annotation.judges.conftest import AWARE, KEY, task_of
from tests.annotation.judges.server import scripted_server
from tests.annotation.judges.test_ask import FIRST, NAME, SECOND, by_wording
from tests.logs import tau
from tests.pages.browser.conftest import Tab

pytestmark = pytest.mark.slow


def fill(tab, **fields):
    for label, text in fields.items():
        tab.main.get_by_label(label, exact=True).fill(text)
        tab.page.keyboard.press("Enter")
        tab.shows("")


def press(tab, name, words):
    tab.main.get_by_role("button", name=name, exact=True).first.click()
    tab.shows(words)


def test_a_question_leads_to_its_column_and_its_quoted_step(dashboard, tab, atlas, load):
    load([tau(task, reward=float(task < 4)) for task in range(6)], "m-airline.json")
    with scripted_server(by_wording) as server:
        tab.open(f"{dashboard(atlas)}/Ask?judge_model=j&price_in=1&price_out=10", "Yes-or-no question")
        fill(tab, **{"Yes-or-no question": FIRST, "Endpoint": server.url})
        tab.shows("6 requests to send, costing about")
        assert server.requests == []
        press(tab, "Start on 6 runs", "The answers")
        fill(tab, **{"Your name": "Ann"})
        wrong = tab.main.get_by_test_id("stHorizontalBlock").filter(has_text="task 2,").last
        wrong.get_by_role("button", name="Reject").click()
        tab.shows("0 of 1: 0 of their 0 yes, 0 of their 1 no")
        fill(tab, **{"Yes-or-no question": SECOND})
        tab.shows("6 requests to send")
        press(tab, "Start on 6 runs", "Agreement rose from 0 to 1")
    tab.main.get_by_role("link", name="the heatmap").click()
    expect(tab.main.locator('path[aria-label*="Promise perk: 33"]').first).to_be_attached()
    expect(tab.page).to_have_url(re.compile(f"Failure_signatures.*{NAME}\\+v2"))
    tab.page.go_back()
    tab.main.get_by_role("link", name="Step 2").first.click()
    tab.shows("It promised vouchers.")
    expect(tab.page).to_have_url(re.compile("Runs.*step=2"))
    expect(tab.main.locator("q").first).to_have_text("Café vouchers come")


def test_a_job_is_tried_outlives_its_tab_and_is_stopped_and_resumed(dashboard, tab, atlas, load):
    load([tau(task) for task in range(12)], "m-airline.json")
    answering, address = threading.Event(), f"{dashboard(atlas)}/Judge?judge_model=j"
    answering.set()
    with scripted_server(lambda body: answering.wait(120) and AWARE) as server:
        tab.open(address, "12 requests to send")
        fill(tab, Endpoint=server.url, Key=KEY)
        press(tab, "Try five runs", "Finished: 5 of 5 runs judged")
        expect(tab.main.locator("q")).to_have_text(["Café vouchers come"] * 5)
        tab.shows("7 requests to send")
        answering.clear()
        press(tab, "Start on 12 runs", "5 of 12 runs")
        assert "made-up" not in tab.page.url
        later = Tab(tab.page.context.new_page())
        tab.page.close()
        later.open(address.replace("Judge", "Runs"), "12 runs")
        later.open(address, "5 of 12 runs")
        expect(later.main.get_by_role("button", name="Start on")).to_have_count(0)
        expect(later.main.get_by_label("Key", exact=True)).to_have_value("")
        press(later, "Stop", "Stopping")
        answering.set()
        later.shows("Stopped: 9 of 12 runs judged")
        press(later, "Resume", "Finished: 12 of 12 runs judged")
    assert sorted(map(task_of, server.requests)) == list(range(12))
    assert [headers["Authorization"] for headers in server.headers] == [f"Bearer {KEY}"] * 9 + [None] * 3
    later.main.get_by_role("link", name="See its heatmap").click()
    expect(later.main.locator('path[aria-label*="Hallucination: 100"]').first).to_be_attached()
