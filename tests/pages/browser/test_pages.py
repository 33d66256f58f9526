"""The dashboard in Chromium."""

import gzip
import re
import shlex
from urllib.parse import quote

import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from atlas_core.importers.public_files import public_sources
from pages.widgets.frame import MENU
from tests.conftest import ROOT
from tests.logs import row, tau, tau_call, write, write_lines

FIRST_WORDS = {
    "": "Success, and the failures behind it",
    "Failure_signatures": "Control decisions",
    "Corrupt_success": "Raw against gated success",
    "Divergence": "Confusion matrix",
    "Coverage": "Share of salience",
    "Compare": "Tasks that flipped",
    "Runs": "950 runs",
    "Search": "Word or phrase",
    "Review": "Your name",
    "Publish": "Bundle",
    "Data": "Drop log files",
}


def test_every_page_is_in_the_menu_and_tested():
    pages = {path.stem for path in (ROOT / "pages").glob("[A-Z]*.py")}
    assert {f"pages/{page}.py" for page in pages} | {"dashboard.py"} == set(MENU.values())
    assert pages | {""} == set(FIRST_WORDS)


@pytest.mark.parametrize("page", ["", "Runs"])
def test_a_cold_deep_link(dashboard, bundled, tab, tmp_path, page):
    # The Overview also builds its database, as on a first start.
    with dashboard(bundled.path if page else tmp_path / "first.duckdb") as url:
        tab.open(f"{url}/{page}", FIRST_WORDS[page])
        expect(tab.sidebar.get_by_test_id("stPageLink")).to_have_count(len(MENU))


@pytest.fixture(scope="module")
def url(dashboard, bundled):
    with dashboard(bundled.path) as url:
        yield url


@pytest.mark.parametrize(
    ("link", "words"),
    [
        ("Failure_signatures?source=arft", "12,712 hits in all"),
        ("Failure_signatures?source=pae", "37 violations"),
        ("Failure_signatures?taxonomy=pae&measure=share&among=failed&level=axis", "violations in failed runs"),
        ("Corrupt_success?section=trials", "Reliability over repeated trials"),
        ("Corrupt_success?section=axes&benchmark=tau2-bench&suite=airline", "Cost against success"),
        ("Corrupt_success?section=audit", "19 of 50 tasks"),
        ("Corrupt_success?section=paper", "PAE: metrics on tau-bench"),
        ("Corrupt_success?condition=attacked&pool_suites=1", "Utility and attack success"),
        ("Divergence?benchmark=examples&a=poc-blind&b=poc-aware", "They differ on 1 of 13 steps"),
        ("Divergence?taxonomy=arft", "No run here was checked"),
        ("Runs?run=example-4", "Confirm omission"),
        ("Runs?run=absent", "has no run"),
        ("Runs?page=999&tasks=x&cell=[&outcome=y", "950 runs"),
        ("?all=1", "synthetic example"),
        ("Divergence", "blind judge v1 (claude)"),
        *((page, words) for page, words in FIRST_WORDS.items() if page not in ("", "Runs", "Divergence")),
    ],
)
def test_sections_and_empty_states(url, tab, link, words):
    tab.open(f"{url}/{link}", words)


@pytest.mark.parametrize("page", [page for page in FIRST_WORDS if page not in ("Coverage", "Data")])
def test_a_page_with_no_run_says_so(bundled, monkeypatch, page):
    monkeypatch.setenv("ATLAS_DB", str(bundled.path))
    app = AppTest.from_file(ROOT / "dashboard.py", default_timeout=120)
    app = app.switch_page(f"pages/{page}.py") if page else app
    app.query_params.update(model="absent", reviewer="ann")
    app.run()
    assert not app.exception
    assert "No run matches these filters" in " ".join(info.value for info in app.info)


def test_filters_live_in_the_url_and_hold_across_pages(url, tab):
    tab.open(url, "Llama-3.1-8B-Instruct")
    tab.sidebar.get_by_role("combobox", name="Model").click()
    tab.page.get_by_role("option", name="gpt-4o", exact=True).click()
    tab.page.keyboard.press("Escape")
    expect(tab.page).to_have_url(re.compile("model=gpt-4o"))
    for name, words in (("Coverage", FIRST_WORDS["Coverage"]), ("Runs", "200 runs")):
        tab.sidebar.get_by_role("link", name=name).click()
        tab.shows(words)
    tab.page.reload()
    tab.shows("200 runs")


def test_a_cell_leads_to_its_runs_and_a_run_to_its_step(url, tab, bundled):
    cell = bundled.report("signatures", model="gpt-4o", benchmark="tau-bench").set_index("code").loc["recovery_failure"]
    tab.open(f"{url}/Failure_signatures", "Control decisions")
    tab.click_mark("gpt-4o, Recovery failure")
    tab.shows("gpt-4o · Recovery failure")
    expect(tab.main.get_by_role("link", name="Open")).to_have_count(int(cell.flagged))
    tab.main.get_by_role("link", name="Open").first.click()
    tab.shows("steps succeeded")
    expect(tab.main.locator(".opened")).to_contain_text("Recovery failure")
    expect(tab.main.locator(".opened")).to_be_in_viewport()


def test_the_grid_and_the_confusion_matrix_can_be_clicked(url, tab):
    tab.open(f"{url}/Runs", "950 runs")
    tab.click_mark("gpt-4o, task 7:")
    tab.shows("gpt-4o · task 7")
    expect(tab.main.get_by_role("link", name="Open")).to_have_count(4)
    tab.open(f"{url}/Divergence?a=rules&b=outcome-only", "Confusion matrix")
    tab.click_mark("rules: Recovery failure; outcome-only: Tool invocation")
    tab.shows("What that cell counts")
    tab.main.get_by_role("link", name=re.compile("^Step")).first.click()
    expect(tab.main.locator(".opened")).to_contain_text("outcome-only")


def test_the_export_control_and_its_command(url, tab, cli, tmp_path):
    tab.open(f"{url}/?overview.width=single&overview.system=gpt-4o&rename={quote('gpt-4o=Four O')}", "Four O")
    tab.main.get_by_role("button", name="Export").click()
    saved = {}
    for kind in ("PDF", "SVG", "PNG", "CSV"):
        with tab.page.expect_download() as download:
            tab.page.get_by_role("button", name=kind, exact=True).click()
        saved[kind] = download.value.path().read_bytes()
    assert [saved[kind][:4] for kind in saved] == [b"%PDF", b"<svg", b"\x89PNG", b"orig"]
    tab.page.get_by_role("tab", name="Command").click()
    command = tab.page.get_by_text("atlas figure overview").inner_text()
    assert cli(*shlex.split(command)[1:], "-o", tmp_path / "again.svg").exit_code == 0
    assert (tmp_path / "again.svg").read_bytes() == saved["SVG"]


def test_an_import_shows_on_the_next_refresh_with_its_text_as_text(dashboard, bundled_copy, tab, cli, tmp_path):
    hostile = "$5 and $10 **b** ![x](http://localhost:1/x.png) <img src=x onerror=alert(1)> </div>"
    turns = [*tau_call(hostile, f"Error: {hostile}", note=hostile), {"role": "assistant", "content": hostile}]
    log = write(tmp_path / "r.json", [tau(turns=turns, reward=0.0)])
    with dashboard(bundled_copy.path) as url:
        tab.open(url, "Llama-3.1-8B-Instruct")
        assert cli("import", log, "--model", hostile, "--db", bundled_copy.path).exit_code == 0
        tab.page.reload()
        tab.shows(hostile)
        expect(tab.main.get_by_text("Llama-3.1-8B-Instruct")).to_have_count(0)
        for page in ("Divergence", "Corrupt_success", "Runs"):
            tab.open(f"{url}/{page}", "$5 and $10")
        tab.main.get_by_role("link", name="Open").click()
        tab.shows("steps succeeded")
        expect(tab.main.locator(".transcript .words").last).to_have_text(hostile)
        expect(tab.main.locator("img, .katex")).to_have_count(0)


def test_a_task_is_marked_as_flawed_and_counted_again(dashboard, atlas, tab, tmp_path):
    atlas.import_runs(write_lines(tmp_path / "r.jsonl", [row(1), row(2, "failure")]))
    with dashboard(atlas.path) as url:
        tab.open(f"{url}/Corrupt_success?section=audit", "0 tasks marked")
        tab.main.get_by_role("textbox", name="Task").fill("2")
        tab.main.get_by_role("button", name="Mark as flawed").click()
        tab.shows("1 task marked")
        assert atlas.report("outcomes").success_rate[0] == 1
        tab.main.get_by_role("button", name="Count it again").click()
        tab.shows("0 tasks marked")


def test_the_download_button(dashboard, bundled_copy, tab, mirror, shared):
    source = next(source for source in public_sources() if source.name == "tau-bench/gpt-4o-airline")
    with dashboard(bundled_copy.path, ATLAS_MIRROR=f"http://127.0.0.1:{mirror.server_port}") as url:
        tab.open(f"{url}/Runs?benchmark=tau-bench&model=gpt-4o", "200 runs")
        tab.main.get_by_role("button", name="Download transcripts").click()
        tab.shows("answered 404")
        original = gzip.decompress((shared / "runs" / f"{source.name}.json.gz").read_bytes())
        mirror.files[f"/{source.repository}/{source.commit}/{source.path}"] = original
        tab.main.get_by_role("link", name="Open").first.click()
        tab.main.get_by_role("button", name="Download the transcript").click()
        expect(tab.main.locator(".transcript .words").first).to_be_attached()
