import io
import json
import zipfile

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


def test_a_name_typed_for_a_second_file_is_not_offered_to_the_first(open_page, empty_atlas):
    def add(name, content, model, button):
        app.file_uploader[0].upload(name, content.encode()).run()
        next(box for box in app.text_input if box.label == "Model").input(model).run()
        assert [each.label for each in app.button if "Undo the last" not in each.label] == [button]
        press(app, button)

    app = open_page(empty_atlas, "Data")
    add("log.json", json.dumps([tau()]), "A", "Import")
    add("first.csv", "task,success\n7,1\n8,0\n", "B", "Import this table")
    add("second.csv", "task,success\n7,0\n8,0\n", "C", "Import this table")
    assert not app.warning and [each.label for each in app.button] == ["Undo the last import"]
    assert sorted(empty_atlas.sql("FROM runs").model) == ["A", "B", "B", "C", "C"]


def test_a_packed_table_says_how_to_reach_the_controls_that_its_refusal_names(open_page, empty_atlas):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("r.csv", "model,task,success\nm,1,maybe\n")
    app = open_page(empty_atlas, "Data")
    app.file_uploader[0].upload("r.zip", packed.getvalue()).run()
    assert "r.zip/r.csv" in page_text(app) and "No runs were recognised" not in page_text(app)
    press(app, "Import")
    assert "under “Values”" in page_text(app) and "drop it by itself" in app.info[0].value


def test_an_unnamed_upload_is_not_called_after_a_temporary_folder(empty_atlas):
    chat = {"messages": [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "yes"}]}
    empty_atlas.import_uploads([("chat.json", json.dumps(chat).encode())])
    assert empty_atlas.sql("FROM runs").model[0].startswith("unknown (upload #")
