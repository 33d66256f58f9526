"""An export carries all that changes a number, and people's work. Its import merges both, and loses nothing."""

import gzip
import json
import re
import shutil

import pandas as pd
import pytest

from atlas_core import Atlas
from atlas_core.errors import ConfirmationNeeded, UsageError
from atlas_core.files import json_parts
from atlas_core.ingest import finding, parallel
from atlas_core.reports.registry import REPORTS
from atlas_core.scoring.corrected import OUTSIDE_FRAME
from atlas_core.store.extras import EXTRA_TABLES
from tests.annotation.judges.conftest import AWARE, task_of
from tests.annotation.judges.server import scripted_server
from tests.annotation.research.conftest import EXAMPLES
from tests.annotation.research.test_import import classification
from tests.logs import row, tau, write, write_lines

TRAVELS = {
    *("stored_runs", "shared_texts", "stored_messages", "stored_steps", "stored_measures", "stored_labels"),
    "stored_evidence",
    *("stored_checks", "collections", "labellers", "taxonomies", "categories", "flawed_tasks", "procedures"),
    *("samples", "sample_runs", "sample_members", "review_queues", "review_actions", "kept_searches", "name_aliases"),
    *(table.name for table in EXTRA_TABLES.values()),
}
STAYS = {
    "it describes this file or this machine": (
        *("atlas_meta", "imported_files", "input_files", "imports", "import_changes", "applied_actions"),
        *("research_folders", "original_secrets"),
    ),
    "it only saves asking a judge again": ("judge_replies", "judge_requests", "background_jobs", "latest_grouping"),
    "it says how to draw figures of this database, and changes no number": ("saved_figures", "system_marks"),
    "every database has it": ("published_figures", "shipped_units", "shipped_links", "shipped_behaviour"),
    "it is about no run, and has the files of `atlas coverage`": (
        *("operations", "work_corpora", "work_totals", "work_tasks", "task_clusters", "task_points", "task_examples"),
        *("edited_units", "edited_links", "edited_behaviour"),
    ),
}
VIEWS = ("runs", "steps", "messages", "labels", "checks", "reviews", "confirmations", "analyses")
VIEWS += ("evidence", "test_results")
CODE, JUDGE = "hallucination", "aware judge v1 (j)"
KEY = "sk-proj-" + "a1B2c3D4e5F6g7H8" * 3
PROCEDURE = 'name = "{}"\napplies_to = ["{}"]\n[tools.get_reservation_details]\nkind = "{}"\nconfirm = true\n'
TAXONOMY = 'name = "mine"\nsource = "Us"\n[[categories]]\ncode = "{}"\nname = "Rude"\ndefinition = "{}"\n'


def add_runs(atlas, tasks, model="m", collection="first", trial=0):
    runs = [tau(task, trial, reward=task % 2, by=model) for task in tasks]
    path = write(atlas.path.with_name(f"{model}-{collection}-airline.json"), runs)
    assert atlas.import_runs(path, model=model, collection=collection).added == len(tasks)


def add_procedure(atlas, name="strict", place="tau-bench/airline", kind="write"):
    atlas.add_procedure("procedure.toml", PROCEDURE.format(name, place, kind).encode())


def review(atlas, queue, count, reviewer="ann", note=""):
    for _ in range(count):
        run_id = atlas.review.next_run(queue, reviewer)
        if int(atlas.run(run_id).task_id) % 3 == 0:
            atlas.review.mark(reviewer, run_id, CODE, step=2, queue=queue)
        atlas.review.finish(reviewer, run_id, queue=queue, note=note)


def build(path):
    """Twelve runs of each of two models are sampled. Then six more of one of them come."""
    atlas, folder = Atlas(path), path.parent
    for model in ("m", "old-name"):
        add_runs(atlas, range(12), model)
    add_procedure(atlas)
    atlas.label()
    atlas.library.rename_system("old-name", "n")
    atlas.mark_flawed("tau-bench", "airline", "1", "no valid answer")
    atlas.add_taxonomy("mine.toml", TAXONOMY.format("rude", "It insults.").encode())
    review(atlas, atlas.review.random_queue(6, strata=["system", "outcome"]).number, 5, note=f"It printed {KEY}")
    sheet = atlas.tables.sample(21, labeller="dee")
    atlas.tables.save(sheet.assign(code=[CODE, "none", "none"] * 7), folder / "sheet.csv")
    assert atlas.import_runs(folder / "sheet.csv").refused == []
    with scripted_server(lambda body: AWARE if task_of(body) % 4 else "no JSON") as server:
        atlas.judges.run("aware", "j", server.url, sample=14)
    run = next(run for run in atlas.runs() if any(label.labeller == "rules" for label in run.labels))
    atlas.review.confirm("bob", run.run_id, next(label for label in run.labels if label.labeller == "rules"), False)
    atlas.review.finish("bob", run.run_id, taxonomy="mine", judged=False, note="Cut short.")
    add_runs(atlas, range(6), "n", "later", trial=1)
    atlas.search.keep("trip 3", "third")
    atlas.search.keep("trip 4", "forgotten")
    atlas.review.finish("bob", run.run_id, taxonomy="kept-searches")
    atlas.search.forget("forgotten")
    evidence = {"patch": "+4", "targets_passed": ["a", "b"], "others_failed": ["c"], "tools": [{"name": "add"}]}
    answer = {"messages": [{"role": "assistant", "content": "Four."}], "evidence": evidence, "job": {"name": "quiz-1"}}
    write_lines(folder / "quiz.jsonl", [row(1, "unscored", **answer)])
    (folder / "quiz.csv").write_text("model,task_id,success\nm,1,yes\n", encoding="utf-8")
    research = shutil.copytree(EXAMPLES, folder / "research")
    write(research / "a-results" / "fictional-researcher" / "warm-up.json", classification())
    (research / "corpus/fictional-researcher/warm-up").mkdir(parents=True)
    (research / "corpus/fictional-researcher/warm-up/analysis.md").write_text("# Theirs\n", encoding="utf-8")
    assert atlas.import_runs(research).refused == []
    assert atlas.import_runs([folder / "quiz.jsonl", folder / "quiz.csv"], benchmark="quiz").refused == []
    with atlas.database.write() as connection:
        connection.execute(
            f"INSERT INTO judge_unmapped VALUES (1, '{JUDGE}', 'agentatlas-poc', 1, 'benign', 'Odd', '')"
        )


@pytest.fixture(scope="module")
def source(build_once):
    """A database with rows in every table that travels. Only read it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        return Atlas(build_once("to-export", build))


@pytest.fixture(scope="module")
def exported(source, tmp_path_factory):
    path = tmp_path_factory.mktemp("exported") / "runs.jsonl"
    source.export(path)
    return path


@pytest.fixture
def original(source, tmp_path):
    return Atlas(shutil.copy(source.path, tmp_path / "original.duckdb"))


def send(sender, receiver, **filters):
    path = receiver.path.with_name("sent.jsonl")
    sender.export(path, yes=True, **filters)
    summary = receiver.import_runs(path)
    assert summary.refused == []
    return "\n".join([*summary.lines, *(note for _, note in summary.notes)])


def view(atlas, name):
    """Paths and keys do not leave."""
    rows = atlas.sql(f"FROM {name} ORDER BY ALL").drop(columns="source", errors="ignore")
    return rows.replace(rf"{KEY}|\[secret-\w+\]", "", regex=True)


def assert_same_views(atlas, source):
    for name in VIEWS:
        pd.testing.assert_frame_equal(view(atlas, name), view(source, name), obj=name)
    pd.testing.assert_frame_equal(atlas.review.queues(), source.review.queues())


def corrected(atlas, reference="ann", **options):
    table = atlas.report("corrected-signatures", reference=reference, benchmark="tau-bench", **options)
    return table[table.code == CODE].set_index("model")


def assert_same_rates(atlas, source, **filters):
    for reference in ("ann", "dee", JUDGE):
        pd.testing.assert_frame_equal(corrected(atlas, reference, **filters), corrected(source, reference, **filters))


def size(atlas, table):
    return int(atlas.sql(f"SELECT count(*) AS n FROM {table}").n[0])


def test_every_table_travels_or_has_a_reason_to_stay(source):
    """For a new table: add it to `store/extras` and to `build` above, or say in STAYS why it need not travel."""
    tables = source.sql("SELECT table_name FROM duckdb_tables()").table_name
    assert sorted(tables) == sorted([*TRAVELS, *(table for tables in STAYS.values() for table in tables)])
    assert [table for table in TRAVELS if not size(source, table)] == []


def test_an_import_of_an_export_is_the_original_and_says_what_came(source, exported, atlas):
    lines = "\n".join(atlas.import_runs(exported).lines)
    assert "1 task is now marked flawed, so every report leaves out 3 runs." in lines
    assert "1 kept search, 1 corrected name, 1 procedure, 3 samples' frames, 1 review queue" in lines
    assert "7 reviews, 1 vote" in lines
    assert {table: size(atlas, table) for table in TRAVELS} == {table: size(source, table) for table in TRAVELS}
    assert_same_views(atlas, source)
    assert_same_rates(atlas, source)
    by_sheet = corrected(atlas, "dee")
    assert by_sheet.note["n"] == OUTSIDE_FRAME
    assert 0 < by_sheet.rate["m"] < by_sheet.high["m"]

    assert atlas.import_runs(exported).lines == ["m, job quiz-1: 1 run, 1 solved."]
    assert b"".join(atlas.export_lines()) == exported.read_bytes()


def test_an_export_holds_no_key_and_no_path(source, exported):
    text = exported.read_text(encoding="utf-8")
    assert KEY not in text
    assert not re.search(r'"(/|[A-Z]:\\\\)[^"]*\.(csv|json)', text)
    assert KEY.encode() in b"".join(source.export_lines(keep_secrets=True))


def outcome(atlas, name, **options):
    try:
        return atlas.report(name, **options)
    except UsageError as error:
        return pd.DataFrame({"error": [str(error)]})


def assert_same_reports(atlas, source, **filters):
    for name in REPORTS:
        pd.testing.assert_frame_equal(outcome(atlas, name, **filters), outcome(source, name, **filters), obj=name)


@pytest.mark.slow
def test_every_report_is_equal_after_a_gzipped_export_is_read_in_parts_by_workers(source, atlas, monkeypatch, tmp_path):
    monkeypatch.setattr(finding, "WHOLE_BYTES", 20_000)
    monkeypatch.setattr(json_parts, "PART_BYTES", 10_000)
    monkeypatch.setattr(parallel, "CHUNK_BYTES", 10_000)
    source.export(tmp_path / "runs.jsonl.gz")
    assert len(gzip.decompress((tmp_path / "runs.jsonl.gz").read_bytes())) > 100_000
    assert atlas.import_runs(tmp_path / "runs.jsonl.gz", workers=2).refused == []
    assert_same_views(atlas, source)
    assert_same_rates(atlas, source)
    assert_same_reports(atlas, source)


@pytest.mark.slow
def test_an_uploaded_export_says_what_came(source, exported, empty_atlas, open_page):
    page = open_page(empty_atlas, "Data")
    page.file_uploader[0].upload(exported.name, exported.read_bytes()).run()
    next(button for button in page.button if button.label == "Import").click().run()
    assert "1 task is now marked flawed" in "".join(str(shown.proto) for shown in page.get("html"))
    assert_same_views(empty_atlas, source)


@pytest.mark.slow
def test_filtered_exports_keep_their_rates_and_add_up_to_the_whole(source, atlas):
    send(source, atlas, model="m")
    assert_same_rates(atlas, source, model="m")
    assert size(atlas, "name_aliases") == 0
    assert "came" not in send(source, atlas, model="m")
    assert_same_rates(atlas, source, model="m")
    send(source, atlas, model="n")
    assert_same_rates(atlas, source)
    pd.testing.assert_frame_equal(atlas.review.queues(), source.review.queues())


@pytest.mark.slow
def test_a_run_keeps_its_chance_where_a_filter_leaves_out_the_reviews_of_its_stratum(original, atlas):
    queues = (original.review.random_queue(2, seed=n, strata="outcome", collection="first").number for n in range(20))
    of_both = next(n for n in queues if len({x.model for x in original.review.progress(n, "cy").entries}) == 2)
    review(original, of_both, 2, "cy")  # a success of one model, and a failure of the other
    filters = {"model": "m", "collection": "first"}
    send(original, atlas, **filters)
    assert corrected(atlas, "cy").unreached_runs["m"] == 0
    pd.testing.assert_frame_equal(corrected(atlas, "cy"), corrected(original, "cy", **filters))


@pytest.mark.slow
def test_an_export_changes_nothing_in_its_own_database(source, original):
    for filters in ({}, {"model": "m"}):
        assert "came" not in send(source, original, **filters)
    assert list(original.export_lines(keep_secrets=True)) == list(source.export_lines(keep_secrets=True))


@pytest.mark.slow
def test_the_receivers_own_runs_are_outside_the_samples_and_its_queue_keeps_its_number(source, exported, atlas):
    add_runs(atlas, range(12), collection="own", trial=5)
    review(atlas, atlas.review.random_queue(2).number, 1, "cy")
    lines = "\n".join(atlas.import_runs(exported).lines)
    assert "leaves out 4 runs, 1 of them not in this file" in lines
    assert "'strict' also fits 12 other runs" in lines
    assert (corrected(atlas).note["m"], corrected(atlas).unreached_runs["m"]) == (OUTSIDE_FRAME, 11)
    assert_same_rates(atlas, source, collection="first")
    assert atlas.review.queues()[["queue", "finished"]].values.tolist() == [[2, "ann 5"], [1, "cy 1"]]


@pytest.mark.slow
def test_undoing_the_import_takes_back_all_that_came(exported, atlas):
    def contents():
        return {table: atlas.sql(f"FROM {table} ORDER BY ALL").to_json() for table in TRAVELS}

    add_runs(atlas, range(12))
    add_runs(atlas, range(2), collection="own", trial=5)
    before = contents()
    with pytest.raises(ConfirmationNeeded):
        atlas.import_runs(exported, model="renamed")
    assert contents() == before
    atlas.import_runs(exported)
    assert [table for table, rows in contents().items() if rows == before[table]] == []
    atlas.undo_import(yes=True)
    assert contents() == before


@pytest.mark.slow
def test_a_review_that_goes_on_elsewhere_comes_back_with_the_chances_of_all_of_it(exported, original, atlas):
    atlas.import_runs(exported)
    atlas.review.extend(1, 4)
    review(atlas, 1, 4, note="Later.")
    assert "with the runs came 4 reviews." in send(atlas, original)
    assert original.import_runs(exported).refused == []  # an older copy takes nothing back
    assert_same_views(original, atlas)
    assert_same_rates(original, atlas)


@pytest.mark.slow
def test_what_the_receiver_has_under_the_same_name_stays(source, atlas):
    add_runs(atlas, range(2), "old-name", "own", trial=5)
    add_procedure(atlas, kind="read")
    atlas.add_taxonomy("mine.toml", TAXONOMY.format("rude", "Ours.").encode())
    atlas.search.keep("trip 0", "third")
    atlas.mark_flawed("tau-bench", "airline", "1", "ours")
    tables = ["procedures", "kept_searches", "flawed_tasks", "name_aliases"]
    tables.append("categories WHERE taxonomy = 'mine'")
    before = [atlas.sql(f"FROM {table}").to_json() for table in tables]
    said = send(source, atlas)
    assert [atlas.sql(f"FROM {table}").to_json() for table in tables] == before
    for kind in ("procedure 'strict'", "kept search 'third'"):
        assert f"its {kind} differs from yours of that name, and yours was kept" in said
    assert "its taxonomy 'mine' defines rude otherwise; yours was kept" in said
    assert "will not apply to later files" in said


@pytest.mark.slow
def test_a_procedure_takes_no_runs_from_the_receivers_own(source, atlas):
    add_runs(atlas, range(2), collection="own", trial=5)
    add_procedure(atlas, "wide", "tau-bench", "read")
    said = send(source, atlas)
    assert "its procedure 'strict' was left out: your 'wide' fits those runs" in said
    assert "The procedure of 30 runs was 'strict' and is 'wide' here" in said
    assert set(atlas.sql("FROM runs WHERE benchmark = 'tau-bench'").procedure) == {"wide"}


def test_a_file_adds_to_a_taxonomy_and_never_takes_a_persons_name_or_a_judges_answer(atlas, load, tmp_path):
    def header(*codes, **more):
        categories = [{"code": code, "name": code, "definition": code} for code in codes]
        return {"atlas_format": 1, "taxonomies": [{"name": "mine", "source": "Us", "categories": categories}], **more}

    def checked(**more):
        return row(1, checks=[{"labeller": "j", "taxonomy": "mine", "codes": ["a"], **more}])

    load([header("a", "b", labellers=[{"name": "ann", "kind": "person"}]), checked()])
    load([header("a", "c", labellers=[{"name": "ann", "kind": "other"}]), checked(failed=["a"])])
    assert list(atlas.sql("FROM categories WHERE taxonomy = 'mine' ORDER BY position").code) == ["a", "b", "c"]
    assert list(atlas.sql("FROM checks").status) == ["checked"]
    path = write_lines(tmp_path / "judge.jsonl", [header("a", labellers=[{"name": "ann", "kind": "judge"}]), row(2)])
    assert "'ann' is of the kind person here, not judge" in atlas.import_runs(path).refused[0][1]


def test_bad_extras_are_refused_with_their_line(atlas, tmp_path):
    path = write_lines(tmp_path / "runs.jsonl", [row(1), row(2, extras={"flawd": "typo"})])
    assert re.match("line 2, in `extras`.*flawd", atlas.import_runs(path).refused[0][1])


def without_extras(sender, path, chances=True):
    """As earlier releases exported."""
    header, *runs = map(json.loads, sender.export_lines())
    for run in runs:
        run.pop("extras", None)
        for check in run.get("checks", []) if not chances else []:
            check.pop("chance", None)
    return write_lines(path, [{name: header[name] for name in ("atlas_format", "labellers")}, *runs])


def add_two_collections(atlas):
    add_runs(atlas, range(20))
    add_runs(atlas, range(4), collection="second", trial=1)


def by_table(sender, receiver):
    add_two_collections(receiver)
    sender.tables.save(sender.tables.labels(), receiver.path.with_name("labels.csv"))
    return receiver.path.with_name("labels.csv")


ROUTES = {
    "table": by_table,
    "earlier export": lambda sender, receiver: without_extras(sender, receiver.path.with_name("old.jsonl")),
    "with no chances": lambda sender, receiver: without_extras(sender, receiver.path.with_name("old.jsonl"), False),
}


@pytest.mark.slow
@pytest.mark.parametrize("route", ROUTES)
def test_labels_that_travel_without_their_frame_give_no_rate_that_was_withheld(route, build_once, atlas):
    frames = {"all": {}, "failures": {"among": "failed"}, "first": {"collection": "first"}}

    def sample(path):
        add_two_collections(sender := Atlas(path))
        for reviewer, filters in frames.items():
            review(sender, sender.review.random_queue(10, seed=2, **filters).number, 3 if filters else 10, reviewer)

    sender = Atlas(build_once("three-frames", sample))
    assert atlas.import_runs(ROUTES[route](sender, atlas)).refused == []
    assert [corrected(atlas, reviewer).note["m"] for reviewer in ("failures", "first")] == [OUTSIDE_FRAME] * 2
    if route != "with no chances":
        assert corrected(atlas, "all").rate["m"] == corrected(sender, "all").rate["m"]


@pytest.mark.slow
def test_a_label_table_of_one_model_keeps_its_frame(source, exported, atlas, tmp_path):
    runs = [json.loads(line) for line in exported.read_bytes().splitlines()[1:]]
    bare = [run | {"labels": [], "checks": [], "extras": None} for run in runs]
    add_procedure(atlas)
    atlas.import_runs(write_lines(tmp_path / "bare.jsonl", bare))
    atlas.mark_flawed("tau-bench", "airline", "1")
    for model in ("m", "n"):
        source.tables.save(source.tables.labels(model=model, labeller="dee"), tmp_path / f"{model}.csv")
        assert atlas.import_runs(tmp_path / f"{model}.csv").refused == []
        pd.testing.assert_frame_equal(corrected(atlas, "dee", model=model), corrected(source, "dee", model=model))


@pytest.mark.slow
def test_the_bundled_runs_and_their_judges_samples_give_the_same_reports(bundled_copy, atlas):
    bundled_copy.mark_flawed("tau-bench", "airline", "0")
    send(bundled_copy, atlas, benchmark="tau-bench")
    for name in ("outcomes", "corrupt", "corrected-signatures", "corrected-corrupt", "unmapped", "judge-failures"):
        expected = bundled_copy.report(name, benchmark="tau-bench")
        pd.testing.assert_frame_equal(atlas.report(name, benchmark="tau-bench"), expected, obj=name)
