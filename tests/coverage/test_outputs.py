import pandas as pd
import pytest

from atlas_core.figures.coverage_explore import hierarchy_treemap
from tests.figures.drawing import texts

SECTIONS = ["work", "gaps", "inventory", "tasks", "behaviour", "measured", "method"]


def test_names_are_not_read_as_html_by_plotly():
    row = {"group_id": 0, "group_name": "<b>x", "cluster_id": 0, "name": "<a href=y>", "tasks": 1, "example": "<i>"}
    trace = hierarchy_treemap(pd.DataFrame([row | {"colour": "#000000"}])).data[0]
    assert list(trace.labels[1:]) == ["&lt;b&gt;x", "&lt;a href=y&gt;"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "query",
    [
        *({"section": section} for section in SECTIONS),
        {"section": "tasks", "part": "map"},
        {"section": "tasks", "part": "examples", "grouping": "clusters"},
        {"section": "inventory", "inventory": "wider"},
        {"section": "gaps", "operations": "published-24", "inventory": "wider"},
    ],
    ids=str,
)
def test_every_section_opens(bundled, open_page, query):
    assert open_page(bundled, "Coverage", **query).title[0].value == "Coverage"


def test_saving_an_untouched_editor_changes_nothing(bundled_copy, open_page):
    for section in ("inventory", "behaviour"):
        before = bundled_copy.revision()
        app = open_page(bundled_copy, "Coverage", section=section)
        next(button for button in app.button if button.label == "Save changes").click().run()
        assert not app.exception and bundled_copy.revision() != before
    assert all(bundled_copy.sql(f"FROM edited_{table}").empty for table in ("units", "links", "behaviour"))


def drawn_texts(atlas, name, **options):
    return [text for text, _, _ in texts(atlas.figure(name, **options))]


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not app.exception


def one_unit(name):
    return pd.DataFrame({"benchmark": [name], "operations": ["design"]})


def test_units_are_drawn_under_the_operations_names(bundled):
    drawn = bundled.figure("inventory", inventory="wider").to_json(validate=False)
    assert "Self-study" in drawn and "Self study" not in drawn


@pytest.mark.parametrize("width", ["single", "double"])
def test_a_familys_counts_stay_on_one_line(bundled, width):
    drawn = drawn_texts(bundled, "coverage-families", width=width)
    for row in bundled.report("coverage-families").itertuples():
        assert any(f"({row.tasks:,.0f}/{row.all_tasks:,.0f})" in text for text in drawn)


def test_operations_with_no_work_in_the_selection_are_not_counted(bundled, open_page):
    present = bundled.report("coverage", family="legal").query("salience > 0")
    missing = (present.tier == "missing").sum()
    assert 0 < missing < 10
    assert f"missing (0 units): {missing} operations" in " ".join(drawn_texts(bundled, "coverage", family="legal"))
    page = open_page(bundled, "Coverage", family="Legal").get("html")
    assert any(f"{missing} of {len(present)} operations" in each.proto.body for each in page)


def test_only_a_change_to_the_shown_table_stops_a_save(bundled_copy, open_page):
    app = open_page(bundled_copy, "Coverage", section="inventory")
    editor = app.dataframe[0].proto.id
    bundled_copy.coverage.import_inventory(one_unit("A"), inventory="lab")
    assert app.run().dataframe[0].proto.id == editor
    bundled_copy.coverage.import_inventory(one_unit("B"))
    revision = bundled_copy.revision()
    press(app, "Save changes")
    assert app.error[0].value.startswith("Nothing was saved") and not app.toast
    assert bundled_copy.revision() == revision
    press(app, "Save changes")
    assert not app.error and app.toast[0].value.startswith("Saved")


def test_the_page_says_what_reset_deletes_and_that_it_is_gone(bundled_copy, open_page):
    bundled_copy.coverage.import_inventory(one_unit("A"), inventory="lab")
    app = open_page(bundled_copy, "Coverage", section="inventory", inventory="lab")
    lost = "the inventory lab, with its 1 scored unit of 1 benchmark"
    assert any(f"This deletes {lost}" in text.value.replace("\\", "") for text in app.markdown)
    press(app, "Delete this inventory")
    assert app.toast[0].value.replace("\\", "") == f"Deleted {lost}." and not app.warning
    warning = open_page(bundled_copy, "Coverage", inventory="lab").warning[0].value
    assert "There is no inventory 'lab', so this is working" in warning.replace("\\", "")
