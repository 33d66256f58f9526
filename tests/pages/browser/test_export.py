"""A figure's Export control: what is typed or chosen there is in every file, and in the rest of the page."""

import io
import shlex

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.logs import row, write_lines

pytestmark = pytest.mark.slow


@pytest.fixture
def three_systems(empty_atlas, tmp_path):
    """On the 10 tasks that all three ran, `ash` leads. On the 30 that it shares with `birch`, it trails."""
    runs = [row(n, "success" if n < 9 else "failure", "ash") for n in range(30)]
    runs += [row(n, "success" if n >= 6 else "failure", "birch") for n in range(30)]
    runs += [row(n, "failure", "cedar") for n in range(10)]
    empty_atlas.import_runs(write_lines(tmp_path / "runs.jsonl", runs))
    return empty_atlas


def download(tab, kind):
    with tab.page.expect_download() as started:
        tab.page.get_by_role("button", name=kind, exact=True).click()
    return started.value.path().read_bytes()


def save_as(tab, name):
    tab.page.get_by_label("Keep it under a name").fill(name)
    tab.page.get_by_role("button", name="Save", exact=True).click()


def test_what_is_typed_without_enter_is_exported(dashboard, three_systems, tab):
    tab.open(dashboard(three_systems), "Reliability and errored runs")
    tab.main.get_by_role("button", name="Export").click()
    plain = download(tab, "PDF")
    title = tab.page.get_by_role("textbox", name="Title")
    title.fill("A title with other letters: XYZQ")
    assert len(download(tab, "PDF")) != len(plain)
    title.fill("Second title")
    assert b"Second title" in download(tab, "SVG")
    tab.page.get_by_text("Short names").click()
    tab.page.get_by_role("textbox", name="ash").fill("Fraxinus")
    svg = download(tab, "SVG")
    assert b"Fraxinus" in svg and b"Second title" in svg

    tab.page.get_by_label("Keep it under a name").fill("typed")
    title.fill("Third title")
    tab.page.get_by_role("button", name="Save", exact=True).click()
    expect(tab.page.get_by_text("Saved. The Publish page")).to_be_visible()
    request = three_systems.publishing.saved_figure("typed").request
    assert (request.title, request.rename) == ("Third title", ("ash=Fraxinus",))


def test_systems_chosen_under_export_give_the_page_one_set_of_numbers(dashboard, three_systems, tab, cli):
    tab.open(f"{dashboard(three_systems)}/?shared_tasks=1", "Reliability and errored runs")
    expect(tab.main.get_by_role("row").filter(has_text="ash")).to_contain_text("90")
    tab.main.get_by_role("button", name="Export").click()
    for system in ("birch", "ash"):
        tab.page.get_by_role("combobox", name="Systems, in order").click()
        tab.page.get_by_role("option", name=system).click()
        expect(tab.sidebar).to_contain_text(system)
        tab.page.get_by_role("textbox", name="Title").click()
    rows = tab.main.get_by_role("row").filter(has_text="30 tasks")
    expect(rows).to_contain_text(["birch", "ash"])
    expect(rows).to_contain_text(["80", "30"])
    expect(tab.main.get_by_text("success, 95% interval (30 tasks)")).to_be_attached()

    expected = [("birch", 0.8, 30), ("ash", 0.3, 30)]

    def numbers(table):
        return list(table[["system", "success_rate", "success_tasks"]].drop_duplicates().itertuples(False, None))

    assert numbers(pd.read_csv(io.BytesIO(download(tab, "CSV")))) == expected
    save_as(tab, "two")
    expect(tab.page.get_by_text("Saved. The Publish page")).to_be_visible()
    assert (
        numbers(three_systems.result("overview", three_systems.publishing.saved_figure("two").request).data) == expected
    )
    tab.page.get_by_role("tab", name="Command").click()
    command = shlex.split(tab.page.get_by_text("atlas figure overview").inner_text())
    assert "60 runs on 30 tasks" in cli(*command[1:], "-o", three_systems.path.with_name("again.svg")).stdout


def test_a_double_click_removes_one_saved_figure(dashboard, three_systems, tab):
    for name in ("first", "second"):
        three_systems.publishing.save(name, "outcomes")
    tab.open(f"{dashboard(three_systems)}/Publish", "Remove this saved figure")
    assert download(tab, "SVG").startswith(b"<svg")
    tab.main.get_by_role("button", name="Remove this saved figure").dblclick(delay=60)
    tab.main.get_by_role("button", name="Remove it").dblclick(delay=60)
    expect(tab.main.get_by_role("button", name="Remove it")).to_have_count(0)
    tab.shows("Remove this saved figure")
    assert list(three_systems.publishing.saved().name) == ["second"]
