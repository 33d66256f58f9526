import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from atlas_core.figures.coverage_explore import hierarchy_treemap
from atlas_core.figures.text_metrics import text_width
from atlas_core.paths import APP_DIR

SECTIONS = ["work", "gaps", "inventory", "tasks", "behaviour", "measured", "method"]
_LEFT_OF_ANCHOR = {"left": 0, "center": 0.5, "right": 1}


def text_boxes(spec):
    for layer in spec["layer"]:
        mark = layer["mark"]
        if mark["type"] == "text" and not mark["angle"]:
            for text in spec["datasets"][layer["data"]["name"]]:
                width = text_width(text["text"], mark["fontSize"], mark["fontWeight"] == "bold")
                left = text["x"] - width * _LEFT_OF_ANCHOR[mark["align"]]
                yield left, left + width, text["y"], text["text"]


def test_names_are_not_read_as_html_by_plotly():
    row = {"group_id": 0, "group_name": "<b>x", "cluster_id": 0, "name": "<a href=y>", "tasks": 1, "example": "<i>"}
    trace = hierarchy_treemap(pd.DataFrame([row | {"colour": "#000000"}])).data[0]
    assert list(trace.labels[1:]) == ["&lt;b&gt;x", "&lt;a href=y&gt;"]


def opened(atlas, monkeypatch, **query):
    monkeypatch.setenv("ATLAS_DB", str(atlas.path))
    app = AppTest.from_file(APP_DIR / "dashboard.py", default_timeout=120).switch_page("pages/Coverage.py")
    app.query_params.update(query)
    app.run()
    assert not app.exception and not app.error
    return app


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
def test_every_section_opens(bundled, monkeypatch, query):
    assert opened(bundled, monkeypatch, **query).title[0].value == "Coverage"


def test_saving_an_untouched_editor_changes_nothing(bundled_copy, monkeypatch):
    for section in ("inventory", "behaviour"):
        before = bundled_copy.revision()
        app = opened(bundled_copy, monkeypatch, section=section)
        next(button for button in app.button if button.label == "Save changes").click().run()
        assert not app.exception and bundled_copy.revision() != before
    assert all(bundled_copy.sql(f"FROM edited_{table}").empty for table in ("units", "links", "behaviour"))


def texts(atlas, name, **options):
    return [box[3] for box in text_boxes(atlas.figure(name, **options).to_dict(validate=False))]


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
    drawn = texts(bundled, "coverage-families", width=width)
    for row in bundled.report("coverage-families").itertuples():
        assert any(f"({row.tasks:,.0f}/{row.all_tasks:,.0f})" in text for text in drawn)


def test_operations_with_no_work_in_the_selection_are_not_counted(bundled, monkeypatch):
    present = bundled.report("coverage", family="legal").query("salience > 0")
    missing = (present.tier == "missing").sum()
    assert 0 < missing < 10
    assert f"missing (0 units): {missing} operations" in " ".join(texts(bundled, "coverage", family="legal"))
    page = opened(bundled, monkeypatch, family="Legal").get("html")
    assert any(f"{missing} of {len(present)} operations" in each.proto.body for each in page)


def test_only_a_change_to_the_shown_table_stops_a_save(bundled_copy, monkeypatch):
    app = opened(bundled_copy, monkeypatch, section="inventory")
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


def test_the_page_says_what_reset_deletes_and_that_it_is_gone(bundled_copy, monkeypatch):
    bundled_copy.coverage.import_inventory(one_unit("A"), inventory="lab")
    app = opened(bundled_copy, monkeypatch, section="inventory", inventory="lab")
    lost = "the inventory lab, with its 1 scored unit of 1 benchmark"
    assert any(f"This deletes {lost}" in text.value.replace("\\", "") for text in app.markdown)
    press(app, "Delete this inventory")
    assert app.toast[0].value.replace("\\", "") == f"Deleted {lost}." and not app.warning
    warning = opened(bundled_copy, monkeypatch, inventory="lab").warning[0].value
    assert "There is no inventory 'lab', so this is working" in warning.replace("\\", "")
