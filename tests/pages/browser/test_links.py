"""A click lists what was counted, and Back returns to the very view."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.logs import tau, tau_call
from tests.pages.cells import FIGURES, address, cells_of, seeded_view

pytestmark = pytest.mark.slow
MARKS = "path[aria-label]"


@pytest.fixture
def url(dashboard, bundled):
    return dashboard(bundled)


def settled(tab, tip):
    """Waits for a mark and for the script's end. Returns the address and what every mark on the page says."""
    expect(tab.main.get_by_label(tip, exact=True).first).to_be_attached()
    tab.page.wait_for_selector('[data-test-script-state="notRunning"]')
    charts = tab.main.get_by_test_id("stVegaLiteChart")
    expect(charts.filter(has_not=tab.page.locator("svg.marks"))).to_have_count(0)
    return tab.page.url, tab.main.locator(MARKS).evaluate_all("marks => marks.map(mark => mark.ariaLabel)")


def lists(tab, count):
    """Waits for a list whose first heading gives this count, and that holds as many rows as fit a page."""
    heading = tab.page.get_by_role("columnheader", name=re.compile(f"^{count:,} (run|step)s?$"))
    expect(tab.main.locator("table").filter(has=heading).locator("tbody tr")).to_have_count(min(count, 25))


def click_and_return(tab, figure, cells, cell):
    before = settled(tab, cell.tip)
    # Two slices may have marks that say the same.
    same = [other for other in cells if other.tip == cell.tip]
    marks = tab.main.get_by_label(cell.tip, exact=True)
    marks.nth(same.index(cell) - len(same)).click()
    if "run" in cell.pick:
        tab.shows(f"Run {cell.pick['run']}")
    else:
        tab.shows("What that cell counts" if figure == "confusion" else "Show all runs")
        lists(tab, cell.count)
    tab.page.go_back()
    expect(tab.main.get_by_text(re.compile("What that cell counts|Show all runs|Back to the list"))).to_have_count(0)
    assert settled(tab, cell.tip) == before


@pytest.mark.parametrize("figure", FIGURES)
def test_a_cell_lists_its_count_and_back_restores_the_view(url, tab, bundled, figure):
    for seed in range(100, 106 if figure == "signatures" else 102):
        with bundled.read_session():
            options, cells, rng = seeded_view(bundled, figure, seed)
        tab.page.goto(f"{url}/{address(figure, options)}")
        click_and_return(tab, figure, cells, rng.choice([cell for cell in cells if cell.count]))


def test_default_filters_a_second_click_and_the_menu(url, tab, bundled):
    cells = cells_of(bundled, "overview", bundled.browse.default_filters())
    tab.page.goto(url)
    for code in ("planning", "planning", "no_cause_found"):
        click_and_return(tab, "overview", cells, next(c for c in cells if c.count and c.pick.get("code") == code))
    models = ["gpt-4o", "Llama-3.1-8B-Instruct"]
    tab.open(f"{url}/?{urlencode({'suite': 'airline', 'model': models, 'reviewer': 'ann'}, doseq=True)}", "Errored")
    tab.sidebar.get_by_role("link", name="Runs").click()
    lists(tab, len(bundled.browse.runs(10**6, suite="airline", model=models)))
    assert "ann" not in tab.page.url


def test_the_counts_of_tables_lead_to_their_runs(url, tab, bundled):
    options = {"benchmark": "agentdojo", "condition": "attacked", "suite": ["workspace", "banking"], "pool_suites": 1}
    system = next(bundled.report("outcomes", **options).query("errors > 0").itertuples())
    tab.open(f"{url}/{address('overview', options)}", "Errored")
    links = tab.main.get_by_role("row").filter(has=tab.page.get_by_role("link", name=system.system, exact=True))
    for n, count in enumerate([system.runs, system.errors]):
        links.get_by_role("link").nth(n).click()
        lists(tab, count)
        tab.page.go_back()
    options = {"benchmark": "tau-bench", "condition": "standard", "pool_suites": 1}
    task = next(bundled.report("audit-tasks", **options).itertuples())
    tab.open(f"{url}/{address('audit', options)}", "Flawed tasks")
    tab.main.get_by_role("row", name=task.name).get_by_role("link").first.click()
    lists(tab, task.runs)


def test_a_pair_of_the_agreement_matrix_opens_on_as_many_items(url, tab, bundled):
    pair = next(bundled.report("agreement-matrix", **bundled.browse.default_filters()).itertuples())
    tab.open(f"{url}/Divergence?section=all", "Krippendorff's alpha is")
    tab.click_mark(f"{pair.a} and {pair.b}:")
    tab.shows(re.compile(f"They differ on [\\d,]+ of {pair.n:,} {pair.unit}s"))
    tab.page.go_back()
    tab.shows("Krippendorff's alpha is")


def opens_and_returns(tab, link, words):
    """Opens a run from a list, and finds the same rows after "Back to the list"."""
    rows = tab.main.locator("tbody tr")
    tab.shows(words)
    expect(tab.main.get_by_role("link", name=link).last).to_be_attached()
    before = rows.all_text_contents()
    tab.main.get_by_role("link", name=link).last.click()
    tab.main.get_by_role("link", name="Back to the list").click()
    tab.shows(words)
    expect(rows).to_have_text(before)


def test_back_to_the_list_returns_to_that_list_and_page(dashboard, bundled, two_models, tab):
    url = dashboard(bundled)
    tab.open(f"{url}/Divergence?a=rules&b=outcome-only", "Where they differ")
    tab.click_mark("rules: No finding; outcome-only: No finding")
    tab.shows("What that cell counts")
    tab.main.get_by_test_id("stNumberInputStepUp").click()
    expect(tab.page).to_have_url(re.compile("page=2"))
    tab.page.reload()
    opens_and_returns(tab, re.compile("^Step"), "What that cell counts")
    tab.open(f"{url}/Failure_signatures?labeller=rules&impact=critical&impact=partial", "Control decisions")
    tab.click_mark("gpt-4o, Tool invocation")
    opens_and_returns(tab, "Open", "Counted for")
    tab.open(f"{dashboard(two_models)}/Search?q=vouchers&page=2", "Page (of 2)")
    opens_and_returns(tab, re.compile("^Step"), "Page (of 2)")
    expect(tab.main.get_by_role("link", name=re.compile("^Step"))).to_have_count(3)


def test_later_steps_stay_in_the_comparison(dashboard, atlas, load, tab):
    for model, reward in (("a", 1.0), ("b", 0.0)):
        turns = [{"role": "assistant", "content": f"{model} says {n}"} for n in range(700)]
        load([tau(reward=reward, turns=[*tau_call(model, "ok"), *turns])], f"{model}.json", model=model)
    tab.open(f"{dashboard(atlas)}/Compare?baseline=a&candidate=b", "Tasks that flipped")
    tab.main.get_by_role("link", name="Side by side").click()
    later = tab.main.get_by_role("link", name="Show later steps")
    expect(later).to_have_count(2)  # the baseline's is drawn first
    later.last.click()
    tab.shows("b says 699")
    expect(tab.main.locator(".opened b:first-child").filter(has_text="Step")).to_have_text(["Step 1", "Step 599"])
    expect(tab.main.locator(".opened").last).to_be_in_viewport()
    tab.main.get_by_role("link", name="Open").last.click()
    tab.main.get_by_role("link", name="Back to the list").click()
    tab.shows("b says 699")
    tab.main.get_by_role("link", name="Back to the comparison").click()
    tab.shows("Tasks that flipped")


def test_a_link_to_a_step_can_be_shared(url, tab, bundled):
    sql = """SELECT run_id, min(step) AS first, max(step) AS last FROM labels WHERE labeller = 'rules'
             GROUP BY run_id HAVING last > first + 10 AND count(DISTINCT finding_id) < 6 ORDER BY run_id"""
    run_id, first, last = bundled.sql(sql).iloc[0]
    opened = tab.main.locator(".opened")
    tab.open(f"{url}/Runs?run={run_id}&step={first}", "steps succeeded")
    link = tab.main.get_by_role("link", name=f"Step {last}", exact=True).first
    copied = link.evaluate("link => link.href")
    link.click()
    expect(opened).to_have_id(f"step-{last}")
    expect(opened).to_be_in_viewport()
    assert tab.page.url == copied
    tab.page.go_back()
    expect(opened).to_have_id(f"step-{first}")
    tab.page.goto(copied)
    expect(opened).to_have_id(f"step-{last}")
    tab.page.goto(f"{url}/Runs?run={run_id}#step-{last}")
    expect(opened).to_have_id(f"step-{last}")
    expect(opened).to_be_in_viewport()
    tab.page.goto(f"{tab.page.url}#step-{first}")  # without loading the page again
    expect(opened).to_have_id(f"step-{first}")
