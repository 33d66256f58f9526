import io
import json
import shutil
import zipfile

import pytest

from atlas_core.paths import DATA_DIR
from tests.logs import tau
from tests.pages.app import page_text, press
from tests.test_cases import CASES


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


def test_an_uploaded_procedure_can_be_tried_first(open_page, empty_atlas):
    empty_atlas.import_runs(DATA_DIR.parent / "docs/guides/shop.jsonl")
    file = """name = "shop"
        tools.refund_order.kind = "write"
        clauses.not_a1 = { wording = "Never A1.", tools = ["refund_order"], require = "args.order_id != 'A1'" }"""
    app = open_page(empty_atlas, "Data", section="definitions")
    app.file_uploader[1].set_value(("shop.toml", file.encode(), "text/plain")).run()
    press(app, "Try it on the stored runs")
    assert "Tried on 2 runs: 2 hits." in page_text(app) and "args.order_id: A1" in page_text(app)
    assert empty_atlas.library.procedures() == []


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


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, value in files.items():
            archive.writestr(name, json.dumps(value))
    return packed.getvalue()


def fill(app, label, text):
    next(box for box in app.text_input if box.label == label).input(text).run()


@pytest.mark.slow
def test_a_layout_is_previewed_and_a_bad_one_is_explained(open_page, empty_atlas):
    chat = {"messages": [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "yes"}]}
    app = open_page(empty_atlas, "Data")
    app.file_uploader[0].upload("r.zip", zipped({"sort/take2/big/log.json": chat})).run()
    fill(app, "Layout of the paths", "{tsak}/*")
    assert "“Layout of the paths” cannot have" in app.error[0].value and not app.exception
    fill(app, "Layout of the paths", "{task}/take{trial}/{model}/*")
    assert "log.json gives task sort, trial 2, model big" in page_text(app)
    press(app, "Import")
    assert empty_atlas.sql("SELECT model, task_id, trial FROM runs").to_numpy().tolist() == [["big", "sort", 2]]


@pytest.mark.slow
def test_an_ambiguous_job_is_asked_about_and_the_answer_scores_it(open_page, empty_atlas):
    log = json.loads((CASES / "mini-swebench/trajs/toy__toy-0/toy__toy-0.traj.json").read_text())
    reports = {
        f"job/toy__toy-0/eval/{name}.report.json": {"toy__toy-0": {"patch_successfully_applied": True, "resolved": ok}}
        for name, ok in (("before", False), ("after", True))
    }
    app = open_page(empty_atlas, "Data")
    app.file_uploader[0].upload("r.zip", zipped({"job/toy__toy-0/toy__toy-0.traj.json": log, **reports})).run()
    assert "Score that decides" in app.warning[0].value
    press(app, "Import")
    assert "Score that decides" in app.warning[0].value
    fill(app, "Score that decides", "after")
    press(app, "Import")
    assert not app.warning and empty_atlas.sql("FROM runs").outcome.tolist() == ["success"]


@pytest.mark.slow
def test_an_uploaded_job_gives_what_the_command_does_and_is_checked(open_page, empty_atlas, atlas, tmp_path):
    packed = shutil.make_archive(tmp_path / "job", "gztar", CASES, "mini-swebench")
    app = open_page(empty_atlas, "Data")
    app.file_uploader[0].upload("job.tar.gz", (tmp_path / packed).read_bytes()).run()
    press(app, "Import")
    assert "agrees with the job's own 4 of 10" in page_text(app)
    atlas.import_runs(CASES / "mini-swebench")
    query = "SELECT run_id, benchmark, suite, model, agent, task_id, outcome, failure_mode, job FROM runs ORDER BY ALL"
    assert empty_atlas.sql(query).equals(atlas.sql(query))
