from playwright.sync_api import expect

from tests.logs import row, tau, write


def test_an_uploaded_log_reaches_its_heatmap(dashboard, atlas, load, tab, tmp_path):
    load([row(1)])
    log = write(tmp_path / "my results.json", [tau(task, reward=task % 2) for task in range(12)])
    with dashboard(atlas.path) as url:
        tab.open(f"{url}/Data", "Drop log files")
        tab.main.locator("input[type=file]").set_input_files(log)
        tab.shows("Recognised 12 runs in 1 file")
        tab.main.get_by_role("textbox", name="Model").fill("my-model")
        tab.page.keyboard.press("Enter")
        expect(tab.main.get_by_role("cell", name="my-model")).to_be_visible()
        assert len(atlas.sql("FROM runs")) == 1
        tab.main.get_by_role("button", name="Import", exact=True).last.click()
        tab.shows("Imported 12 runs: 12 new")
        tab.main.get_by_role("link", name="See the heatmap").click()
        expect(tab.main.locator('path[aria-label^="my-model, Planning"]').first).to_be_attached()
    assert list(atlas.sql("SELECT DISTINCT source FROM runs WHERE model = 'my-model'").source) == ["my results.json"]
