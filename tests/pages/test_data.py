import json

from tests.logs import tau
from tests.pages.app import page_text, press


def test_an_upload_is_previewed_and_imported_in_the_encoding_given(open_page, empty_atlas):
    log = json.dumps([tau(turns=[{"role": "assistant", "content": "Привет"}])], ensure_ascii=False)
    app = open_page(empty_atlas, "Data")
    app.file_uploader[0].set_value([("m-airline.json", log.encode("cp1251"), "application/json")]).run()
    assert "Recognised 1 run in 1 file" in page_text(app) and "read as Windows-1252" in page_text(app)
    next(box for box in app.text_input if box.label == "Encoding").input("cp1251").run()
    press(app, "Import")
    assert "Imported 1 run: 1 new" in page_text(app)
    (run,) = empty_atlas.runs()
    assert (run.source, run.messages[-1].content) == ("m-airline.json", "Привет")


def test_an_uploaded_procedure_is_stored(open_page, empty_atlas):
    app = open_page(empty_atlas, "Data", section="definitions")
    app.file_uploader[1].set_value(("shop.toml", b'name = "shop"', "text/plain")).run()
    press(app, "Load the procedure")
    assert [procedure.name for procedure in empty_atlas.library.procedures()] == ["shop"]
    app.file_uploader[1].set_value(("other.toml", b'name = "shop"\napplies_to = ["b"]', "text/plain")).run()
    press(app, "Load the procedure")
    assert not empty_atlas.library.procedures()[0].applies_to
    press(app, "Replace it")
    assert list(empty_atlas.library.procedures()[0].applies_to) == ["b"]
