from tests.ingest.tables.conftest import outcomes
from tests.pages.app import page_text, press


def drop(open_page, atlas, text):
    app = open_page(atlas, "Data")
    return app.file_uploader[0].set_value([("mine.csv", text.encode(), "text/csv")]).run()


def choose(app, field, column):
    next(box for box in app.selectbox if box.label == field).select(column).run()


def test_a_guess_is_corrected_before_the_import(open_page, empty_atlas):
    app = drop(open_page, empty_atlas, "model,task,success,verdict\nm,1,,good\nm,2,,fail\n")
    choose(app, "success", "verdict")
    assert "line 2" in app.error[0].value
    assert app.button[0].disabled
    next(area for area in app.text_area if area.label == "Values").input("success:good=pass").run()
    assert outcomes(empty_atlas) == []
    press(app, "Import this table")
    assert outcomes(empty_atlas) == ["success", "failure"]


def test_correcting_the_task_column_afterwards_offers_to_undo_the_first_import(open_page, empty_atlas):
    app = drop(open_page, empty_atlas, "model,task,name,success\nm,1,first,1\nm,2,second,0\n")
    press(app, "Import this table")
    choose(app, "task_id", "name")
    assert "already brought 2 runs" in page_text(app)
    for label in ("Undo that import", "Undo the import", "Import this table"):
        press(app, label)
    assert sorted(empty_atlas.sql("FROM runs").task_id) == ["first", "second"]
