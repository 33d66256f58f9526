"""Replacing, merging and deleting ask first, and a double click acts once."""

import pytest
from playwright.sync_api import expect

from tests.logs import row
from tests.store.search.conftest import RUNS

pytestmark = pytest.mark.slow


def button(tab, name):
    return tab.page.get_by_role("button", name=name, exact=True)


def click_twice(tab, target, pause_ms):
    """At one spot, whatever the page puts there meanwhile."""
    target.hover()
    for _ in range(2):
        tab.page.mouse.down()
        tab.page.mouse.up()
        tab.page.wait_for_timeout(pause_ms)


@pytest.mark.parametrize("pause_ms", [30, 600])
def test_a_double_click_forgets_one_alias(dashboard, atlas, load, tab, pause_ms):
    load([row(1, model=model) for model in "abc"])
    for model in "abc":
        atlas.library.rename_system(model, model.upper())
    tab.open(f"{dashboard(atlas)}/Data?section=names", "Imports read c")
    # Controls load after the text, and move what is under them.
    for role, count in (("combobox", 2), ("textbox", 4)):
        expect(tab.main.get_by_role(role)).to_have_count(count)
    expect(button(tab, "Forget")).to_have_count(3)
    click_twice(tab, button(tab, "Forget").first, pause_ms)
    tab.shows("Later imports would keep the name a")
    assert len(atlas.library.aliases()) == 3
    expect(button(tab, "Cancel")).to_be_visible()
    click_twice(tab, button(tab, "Forget it"), pause_ms)
    expect(tab.main.get_by_text("Imports read a")).to_have_count(0)
    tab.shows("Imports read b")
    assert list(atlas.library.aliases().old_name) == ["b", "c"]


def test_a_merge_typed_without_enter_asks_first(dashboard, atlas, load, tab):
    load([row(1, model=model) for model in "ab"])
    tab.open(f"{dashboard(atlas)}/Data?section=names", "New model name")
    tab.main.get_by_role("textbox", name="New model name").fill("b")
    button(tab, "Rename").first.dblclick()
    tab.shows("cannot be separated")
    assert len(atlas.library.systems()) == 2
    button(tab, "Merge for good").click()
    tab.shows("Renamed 1 run")
    assert list(atlas.library.systems().runs) == [2]


def test_a_second_kept_search_does_not_replace_the_first(dashboard, atlas, load, tab):
    def keep(words, name):
        tab.main.get_by_role("textbox", name="Word or phrase").fill(words)
        tab.page.keyboard.press("Enter")
        expect(tab.main.locator("mark").first).to_have_text(words)
        tab.shows("Keep as a label")
        tab.main.get_by_text("Keep as a label").first.click()
        field = tab.page.get_by_role("textbox", name="Name", exact=True)
        expect(field).to_have_value("")
        field.fill(name)
        button(tab, "Keep").click()

    load(RUNS)
    tab.open(f"{dashboard(atlas)}/Search", "Word or phrase")
    keep("Farewell", "Mine")
    tab.shows("Kept searches (1)")
    tab.page.keyboard.press("Escape")
    keep("Done", "Mine")
    expect(tab.page.get_by_text("Mine is kept already")).to_be_visible()
    assert list(atlas.search.kept().text) == ["Farewell"]
    button(tab, "Replace it").click()
    expect(tab.main.get_by_role("cell", name="Done", exact=True)).to_be_attached()
    assert list(atlas.search.kept().text) == ["Done"]
