from streamlit.testing.v1 import AppTest

from tests.ingest.tables.conftest import outcomes


def page(path):
    from atlas_core import Atlas
    from pages.widgets.table_import import export_labels, import_table

    import_table(Atlas(path), "mine.csv", b"model,task,verdict\nm,1,good\nm,2,fail\n")
    export_labels(Atlas(path))


def test_a_guess_is_corrected_before_the_import(empty_atlas):
    app = AppTest.from_function(page, args=(str(empty_atlas.path),), default_timeout=60).run()
    assert app.button[0].disabled
    next(box for box in app.selectbox if box.label == "success").select("verdict").run()
    assert "line 2" in app.error[0].value
    next(area for area in app.text_area if area.label == "Values").input("success:good=pass").run()
    assert outcomes(empty_atlas) == []
    app.button[0].click().run()
    assert not app.exception
    assert outcomes(empty_atlas) == ["success", "failure"]
