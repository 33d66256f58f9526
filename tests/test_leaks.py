"""Keys, this machine's paths and removed text, on every way out."""

import json
import random
import stat

import duckdb
import pytest

from atlas_core import Atlas
from atlas_core.annotation.judges.research.tools import FolderTools
from atlas_core.errors import StoreError, UsageError
from atlas_core.importers.masking import placeholder
from atlas_core.importers.research.artifacts import MemoryArtifacts
from atlas_core.store import database
from tests.importers.test_masking import KEYS, TAIL
from tests.logs import row, tau, tau_call, write, write_lines
from tests.pages.app import page_text
from tests.store.test_schema import unpack

KEY, OTHER_KEY = KEYS[:2]
MASK = placeholder(KEY)
LEAKY = tau(turns=tau_call("bash", f"OPENAI_API_KEY={KEY}\n{OTHER_KEY} in /home/alice/app", command=f"echo {KEY}"))


def all_tables(atlas):
    names = atlas.sql("SELECT table_name FROM duckdb_tables() WHERE table_name NOT SIMILAR TO '(work|task)_.*'")
    with atlas.database.read() as connection:
        return repr([connection.execute(f"FROM {name}").fetchall() for name in names.table_name])


def texts_under(folder):
    return "".join(path.read_text(encoding="utf-8") for path in folder.rglob("*") if path.is_file())


def ways_out(atlas, run_id, folder):
    folder.mkdir()
    atlas.export_atif(folder / "atif")
    atlas.judges.export_batch("aware", "j", folder / "batch.jsonl")
    return {
        "export": b"".join(atlas.export_lines()).decode(),
        "excerpt": atlas.publishing.excerpt(run_id, format="markdown", limit=0).replace("\\", ""),
        "atif": texts_under(folder / "atif"),
        "judge": (folder / "batch.jsonl").read_text(encoding="utf-8"),
        "tables": all_tables(atlas),
    }


def test_an_import_masks_keys_and_says_how_many(atlas, cli, tmp_path):
    log = write(tmp_path / "m-airline.json", [LEAKY, tau(1)])
    for changes in ("2 new", "2 already stored"):
        output = cli("import", log, "--db", atlas.path).stdout
        assert changes in output and "Masked 2 secrets" in output
    for way, text in ways_out(atlas, next(atlas.runs()).run_id, tmp_path / "out").items():
        assert TAIL not in text and f"OPENAI_API_KEY={MASK}" in text and placeholder(OTHER_KEY) in text, way
    assert "Masked" not in cli("import", log, "--keep-secrets", "--db", atlas.path).stdout
    assert KEY in b"".join(atlas.export_lines()).decode()
    summary = atlas.import_runs(log)
    assert (summary.changes, summary.masked_secrets) == ({"updated": 1, "unchanged": 1}, 2)
    assert TAIL not in repr(list(atlas.runs()))


@pytest.mark.parametrize("kept", [(False, False), (True, False), (False, True)])
def test_a_grown_log_is_the_same_run_although_more_of_it_is_masked(atlas, load, kept):
    start = [{"role": "user", "content": f"Use {KEY} or Tr0ub4dor&3"}, {"role": "assistant", "content": "Looking."}]
    load([row(1, "unscored", messages=start)], keep_secrets=kept[0])
    grown = [*start, {"role": "user", "content": "DB_PASSWORD=Tr0ub4dor&3"}]
    assert load([row(1, messages=grown)], keep_secrets=kept[1]).changes == {"updated": 1}
    assert ("Tr0ub" in repr(list(atlas.runs()))) == kept[1]


def test_trials_that_differ_only_in_a_key_stay_two(load):
    for name, key in (("a.jsonl", KEY), ("b.jsonl", OTHER_KEY)):
        messages = [{"role": "user", "content": "Go"}, {"role": "assistant", "content": key}]
        assert load([row(1, messages=messages)], name).added == 1


def test_labels_from_tables_and_classifications_are_masked(atlas, load, tmp_path):
    load({"task_id": "t", "claude_log": "", "report_md": f"Ran with {KEY}"}, "m__s/traj/t.json")
    hit = {"code": "A.1", "evidence": KEY}
    verdict = {"task_id": "t", "model": "m", "summary": KEY, "overall_severity": "low", "hits": [hit], "partials": []}
    assert load(verdict, "verdict.json").masked_secrets == 1
    (tmp_path / "labels.csv").write_text(f"task_id,labeller,code,note,evidence\nt,ann,planning,{KEY},{OTHER_KEY}\n")
    assert atlas.import_runs(tmp_path / "labels.csv").masked_secrets == 2
    assert TAIL not in all_tables(atlas) and MASK in atlas.tables.labels().to_csv()


def test_a_judge_reads_a_run_s_files_masked():
    files = FolderTools(MemoryArtifacts({"env.txt": f"HF_TOKEN={TAIL}\n{KEYS[-2]}\n/home/alice/x".encode()}))
    assert files.text("env.txt") == f"HF_TOKEN={placeholder(TAIL)}\n{placeholder(KEYS[-2])}\n~/x"
    assert TAIL not in files.search("token") + files.search(TAIL[:8])


@pytest.mark.parametrize("released", [1, 2])
def test_an_older_database_is_masked_and_loses_nothing(released, tmp_path, open_page):
    path = unpack(released, tmp_path / "old.duckdb")
    with duckdb.connect(path) as old:
        key, run_id = old.execute("SELECT run_key, run_id FROM stored_runs WHERE has_transcript").fetchall()[0]
        said = f" TOKEN={TAIL} {KEY}"
        old.execute("UPDATE stored_messages SET content = content || ? WHERE run_key = ?", [said, key])
        old.execute("UPDATE shared_texts SET text = text || ? WHERE text NOT LIKE '{%'", [f" {KEY}"])
        old.execute("UPDATE stored_labels SET evidence = ? WHERE run_key = ?", [TAIL, key])
        if released > 1:
            old.execute("INSERT INTO judge_replies VALUES ('r', ?, ?, '[]', 'stop', '', 1, 1)", [key, f"saw {TAIL}"])
    atlas = Atlas(path)
    shown = ways_out(atlas, run_id, tmp_path / "out") | {"page": page_text(open_page(atlas, "Runs", run=run_id))}
    for way, text in shown.items():
        assert TAIL not in text and MASK in text, way
    whole = b"".join(atlas.export_lines(keep_secrets=True)).decode()
    assert said in whole and "[secret-" not in whole
    with pytest.raises(UsageError, match="stay masked"):
        Atlas(path, read_only=True).export_lines(keep_secrets=True)
    (tmp_path / "whole.jsonl").write_text(whole, encoding="utf-8")
    assert atlas.import_runs(tmp_path / "whole.jsonl").added == 0
    names = atlas.run(run_id).collections
    assert f"delete old.duckdb.format-{released}.bak" in str(atlas.library.removal(names[0]))
    for name in atlas.library.collections().collection:
        atlas.library.remove_collection(name)
    assert atlas.sql("FROM original_secrets").empty


@pytest.fixture
def joined(atlas, load, tmp_path):
    """A log and a table that gave its outcome, imported by their full paths."""
    messages = [{"role": "user", "content": "See /Users/alice/a.py"}, {"role": "assistant", "content": "/home/alice"}]
    load([row(1, "unscored", messages=messages, details={"log": f"{tmp_path}/1.txt"})])
    (tmp_path / "results.csv").write_text("model,task_id,success\nm,1,1\n")
    atlas.import_runs(tmp_path / "results.csv")
    assert next(atlas.runs()).outcome_from == str(tmp_path / "results.csv")
    return atlas


def test_exports_hold_no_import_path_and_excerpts_no_home_folder(joined, tmp_path):
    shown = ways_out(joined, next(joined.runs()).run_id, tmp_path / "out")
    assert tmp_path.name not in shown["export"] + shown["atif"] + shown["excerpt"]
    assert "alice" not in shown["excerpt"] and "See ~/a.py" in shown["excerpt"]
    run = json.loads(shown["export"].splitlines()[-1])
    assert (run["source"], run["outcome_from"], run["details"]) == ("runs.jsonl", "results.csv", {"log": "1.txt"})
    joined.export(tmp_path / "export.jsonl")
    assert joined.import_runs([tmp_path / "export.jsonl", tmp_path / "out" / "atif"]).changes == {"unchanged": 2}


def test_a_bundle_names_no_folder_where_its_inputs_share_none(atlas, load):
    load([row(1, source="/home/alice/a.json"), row(2, source="/scratch/alice/b.json")])
    files = atlas.publishing.build_bundle(reports="outcomes").files
    assert b"b.json" in b"".join(files.values()) and b"alice" not in b"".join(files.values())


def test_a_read_only_database_shows_no_path(joined, tmp_path, open_page, monkeypatch):
    monkeypatch.setenv("ATLAS_READ_ONLY", "1")
    text = page_text(open_page(joined, "Runs", run=next(joined.runs()).run_id))
    assert "outcome from results.csv" in text and tmp_path.name not in text
    (tmp_path / "junk.duckdb").write_text("no database")
    for name in ("missing.duckdb", "junk.duckdb"):
        with pytest.raises(StoreError, match=name) as raised:
            Atlas(tmp_path / name).revision()
        assert tmp_path.name not in str(raised.value)


def bytes_beside(atlas):
    return b"".join(path.read_bytes() for path in atlas.path.parent.glob(f"{atlas.path.name}*"))


def test_a_removed_collection_s_text_leaves_the_file(atlas, load, tmp_path):
    # The two databases get the same writes, and only the text of the removed runs differs. Since DuckDB compresses,
    # a search for that text could miss it; but nothing of it can be left in a file that is no larger for it.
    def fill(target, size):
        noise = random.Random(0).randbytes(size).hex()
        said = [{"role": role, "content": f"Private words. {noise}"} for role in ("system", "user", "assistant")]
        target.import_runs(write_lines(tmp_path / "kept.jsonl", [row(n) for n in range(9)]), collection="kept")
        target.import_runs(write_lines(tmp_path / "gone.jsonl", [row(9, messages=said)]), collection="gone")

    small = Atlas(tmp_path / "small.duckdb")
    fill(atlas, 500_000), fill(small, 1)
    atlas.path.chmod(0o640)
    assert b"Private words" in bytes_beside(small)
    kept, revision = list(atlas.runs(collection="kept")), atlas.revision()
    for each in (atlas, small):
        assert each.library.remove_collection("gone").runs == 1
        assert b"Private words" not in bytes_beside(each)
    assert len(bytes_beside(atlas)) == len(bytes_beside(small))
    assert list(atlas.runs()) == kept and atlas.revision() != revision
    assert stat.S_IMODE(atlas.path.stat().st_mode) == 0o640


def test_an_undone_import_s_text_leaves_the_file(atlas, load):
    load([row(1, messages=[{"role": role, "content": KEY} for role in ("system", "user")])], keep_secrets=True)
    assert KEY.encode() in bytes_beside(atlas)
    atlas.undo_import(yes=True)
    assert KEY.encode() not in bytes_beside(atlas)


def test_masking_runs_that_kept_their_secrets_erases_them(atlas, tmp_path):
    messages = [{"role": "user", "content": f"Use {KEYS[0]}"}]
    path = write_lines(tmp_path / "a.jsonl", [row(1, "success", messages=messages, policy=KEYS[0])])
    atlas.import_runs(path, keep_secrets=True)
    assert atlas.import_runs(path, keep_secrets=True, model="other", yes=True).import_id
    assert KEYS[0].encode() in atlas.path.read_bytes()
    assert "Erased the secrets" in atlas.import_runs(path).lines[-1]
    assert KEYS[0].encode() not in atlas.path.read_bytes()
    assert atlas.last_import() is None


def test_a_removal_that_fills_the_disk_removes_nothing(atlas, load, monkeypatch):
    def full(connection, target, access_of):
        target.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    load([row(1)])
    monkeypatch.setattr(database, "copy_database", full)
    with pytest.raises(StoreError, match="No space left"):
        atlas.library.remove_collection("imported")
    assert len(list(atlas.runs())) == 1
    assert {path.suffix for path in atlas.path.parent.glob("atlas.*")} == {".duckdb", ".lock", ".gate"}
