import pytest

from atlas_core.errors import ConfirmationNeeded, UsageError
from atlas_core.ingest.uploads import safe_path, uploaded
from tests.logs import row, tau, write


def systems(atlas):
    return atlas.library.systems()[["model", "runs"]].values.tolist()


def test_a_run_goes_with_its_last_collection_and_leaves_nothing(atlas, load, cli):
    load([tau(1, reward=0.0), tau(2)], "a.json", model="m", collection="a")
    load([tau(2)], "b.json", model="m", collection="b")
    lost, kept = atlas.sql("FROM runs ORDER BY task_id").run_id
    queue = atlas.review.random_queue(among="failed").number
    atlas.review.mark("ann", lost, "planning", queue=queue)
    atlas.review.confirm("ann", lost, atlas.run(lost).labels[-1])
    atlas.review.mark("ann", kept, "planning")
    atlas.mark_flawed("tau-bench", "airline", "1")
    atlas.library.rename_collection("a", "pilot")
    with pytest.raises(UsageError, match="already"):
        atlas.library.rename_collection("b", "pilot")
    unconfirmed = cli("collections", "--remove", "pilot", "--db", atlas.path)
    assert "1 run would go, and with them 1 human label, 1 human review and 1 confirmation" in unconfirmed.stderr
    assert (unconfirmed.exit_code, list(atlas.library.collections().runs)) == (1, [1, 2])
    assert cli("collections", "--remove", "pilot", "--yes", "--db", atlas.path).exit_code == 0
    assert atlas.library.collections()[["collection", "runs", "human_labels"]].values.tolist() == [["b", 1, 1]]
    assert atlas.run(kept).task.instruction
    atlas.library.remove_collection("b")
    tables = atlas.sql("SELECT table_name FROM duckdb_columns() WHERE column_name = 'run_key'").table_name
    everything = [*tables, "shared_texts", "flawed_tasks", "review_queues", "collections", "imported_files"]
    counts = " UNION ALL ".join(f"SELECT '{name}' AS name, count(*) AS n FROM {name}" for name in everything)
    assert list(atlas.sql(f"FROM ({counts}) WHERE n > 0").name) == []


def test_a_merge_outlives_the_same_file_and_leads_a_new_one(atlas, load, cli):
    load([tau(1)], "a.json", model="gpt4o")
    load([tau(2)], "b.json", model="gpt-4o")
    merge = ("rename", "--model", "gpt4o", "--to-model", "gpt-4o", "--db", atlas.path)
    unconfirmed = cli(*merge)
    assert "1 run of gpt4o · tool-calling would join the 1 of gpt-4o · tool-calling" in unconfirmed.stderr
    assert (unconfirmed.exit_code, systems(atlas)) == (1, [["gpt-4o", 1], ["gpt4o", 1]])
    assert cli(*merge, "--yes").stdout == "Renamed 1 run.\n"
    assert load([tau(1)], "a.json", model="gpt4o").changes == {"unchanged": 1}
    load([tau(3)], "c.json", model="gpt4o")
    assert systems(atlas) == [["gpt-4o", 3]]
    atlas.library.rename_system("gpt-4o", "GPT")
    assert list(atlas.library.aliases().new_name) == ["GPT", "GPT"]
    atlas.library.rename_system("GPT", "gpt4o")
    atlas.library.forget_alias("GPT")
    assert atlas.library.aliases()[["old_name", "new_name"]].values.tolist() == [["gpt-4o", "gpt4o"]]


def test_renaming_a_benchmark_carries_flawed_marks_and_merged_rows_stay_two(atlas, load):
    for model in "mn":
        load([row(1, model=model), row(2, model=model)], f"{model}.jsonl")
    atlas.mark_flawed("b", "default", "1", "wrong key")
    assert atlas.library.rename_benchmark("b", "Bench", new_suite="main") == 4
    with pytest.raises(ConfirmationNeeded, match="cannot be separated"):
        atlas.library.rename_system("m", "n")
    atlas.library.rename_system("m", "n", yes=True)
    assert load([row(1), row(2)], "m.jsonl").added == 0
    assert atlas.sql("FROM flawed_tasks").values.tolist() == [["Bench", "main", "1", "wrong key"]]
    assert atlas.report("outcomes")[["benchmark", "model", "runs"]].values.tolist() == [["Bench", "n", 2]]
    for names, cause in ((("absent", "x"), "No run has"), (("n", " "), "empty"), (("n",), "Give a new")):
        with pytest.raises(UsageError, match=cause):
            atlas.library.rename_system(*names)


def test_merging_two_suites_asks_first(atlas, load):
    load([row(1, benchmark="a"), row(1, benchmark="b")])
    with pytest.raises(ConfirmationNeeded, match="1 run of a · default would join the 1 of b · default"):
        atlas.library.rename_benchmark("a", "b")
    assert atlas.library.aliases().empty
    assert atlas.library.rename_benchmark("a", "b", yes=True) == 1


def test_naming_an_unknown_benchmark_does_not_name_the_next(atlas, load):
    load([row(1, benchmark="unknown")], "first.jsonl")
    atlas.library.rename_benchmark("unknown", "mine")
    load([row(1, benchmark="unknown")], "first.jsonl")
    load([row(2, benchmark="unknown")], "second.jsonl")
    assert list(atlas.sql("FROM runs ORDER BY task_id").benchmark) == ["mine", "unknown"]


def test_a_preview_stores_nothing(atlas, tmp_path, cli):
    write(tmp_path / "in" / "r.json", [tau(1), tau(2, reward=0.0)])
    (tmp_path / "in" / "notes.md").write_text("hello")
    found = atlas.library.preview(tmp_path / "in", model="m")
    assert [(g.format, g.model, dict(n)) for g, n in found.outcomes.items()] == [
        ("tau-bench", "m", {"success": 1, "failure": 1})
    ]
    assert "2 runs in 1 file, 0 tables and 1 unrelated" in cli("preview", tmp_path / "in", "--db", atlas.path).stderr
    assert not atlas.path.exists()


@pytest.mark.parametrize(
    ("name", "safe"),
    [
        ("../../r.json", "r.json"),
        ("/logs/.claude/r.jsonl", "logs/claude/r.jsonl"),
        ("C:\\logs\\nul.json", "C_/logs/_nul.json"),
        ("..", "upload"),
        ("é" * 300 + ".json", "é" * 97 + ".json"),
    ],
)
def test_an_uploads_name_stays_in_its_folder(name, safe):
    assert safe_path(name).as_posix() == safe


def test_uploads_of_one_name_are_both_kept_and_then_removed():
    with uploaded([("result.json", b"1"), ("result.json", b"2")]) as (folder, _):
        assert sorted(path.read_bytes() for path in folder.rglob("result.json")) == [b"1", b"2"]
    assert not folder.exists()
