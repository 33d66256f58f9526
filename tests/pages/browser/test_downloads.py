"""No page offers an empty download, and a plain zip of a table imports."""

import re

import pytest
from playwright.sync_api import expect

from tests.ingest.tables.test_packed_tables import zipped
from tests.logs import judged, row

pytestmark = pytest.mark.slow


def test_a_download_is_offered_only_if_it_would_hold_something(atlas, load, dashboard, tab):
    load([judged(1, found=["planning"]), row(1, model="other", benchmark="c")])
    buttons = tab.main.get_by_role("button", name=re.compile("Download .|JSON Lines|gzipped"))

    def choose(label, option):
        tab.main.get_by_test_id("stMultiSelect").filter(has_text=label).get_by_role("combobox").click()
        tab.page.get_by_role("option", name=option, exact=True).click()
        tab.page.keyboard.press("Escape")

    tab.open(f"{dashboard(atlas)}/Data?section=download", "Download labels (CSV)")
    choose("Benchmark", "c")
    tab.shows("no labels by people or judges")
    expect(buttons).to_have_text(["Runs as JSON Lines", "The same, gzipped"])
    choose("Model", "m")
    tab.shows("No run of the benchmark 'c' has the model 'm'.")
    expect(buttons).to_have_count(0)


def test_a_plain_zip_of_a_table_imports(empty_atlas, dashboard, tab, tmp_path):
    tab.open(f"{dashboard(empty_atlas)}/Data", "Drop log files")
    tab.main.locator("input[type=file]").set_input_files(zipped(tmp_path / "results.zip", "results.csv"))
    tab.shows("results.zip/results.csv")
    tab.main.get_by_role("button", name="Import", exact=True).last.click()
    tab.shows("Imported 3 runs")
