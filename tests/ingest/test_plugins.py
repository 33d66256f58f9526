"""The format and the rule of docs/plugins.md, from files and from an installed package."""

import json
import re
import shlex
import sys
from dataclasses import replace

import pytest

from atlas_core import Atlas
from atlas_core.errors import InputError, UsageError
from atlas_core.ingest import parallel
from atlas_core.ingest.plugins import find_plugins
from tests.conftest import ROOT
from tests.importers.reading import calls
from tests.logs import tau, write, write_lines

MANUAL = (ROOT / "docs/plugins.md").read_text(encoding="utf-8")


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


FORMAT, RULE = examples("python")
LOG = json.loads(*examples("json"))


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny.py").write_text(FORMAT)
    (tmp_path / "house.py").write_text(RULE)
    write(tmp_path / "logs" / "a.json", LOG)


def findings(atlas):
    query = "SELECT task_id, labeller, rule FROM labels JOIN runs USING (run_id) WHERE labeller LIKE 'plugin:%'"
    return sorted(atlas.sql(query).values.tolist())


SUDO = ["8", "plugin:house", "used_sudo"]


def test_the_manuals_commands(cli):
    results = [cli(*shlex.split(command)[1:]) for command in examples("sh")[0].splitlines()]
    assert [result.exit_code for result in results] == [0, 0, 0]
    assert "2 new" in results[0].stdout and "label as plugin:house" in results[0].stdout
    assert "2 runs: 0 changed" in results[2].stdout
    assert findings(Atlas()) == [SUDO]
    assert "2 runs in 1 file" in cli("preview", "logs", "--plugin", "tiny.py").stderr
    assert "known format" in cli("import", "logs/a.json").stderr


def test_the_manuals_format_reads_its_log(atlas):
    Atlas(atlas.path, plugins="tiny.py").import_runs("logs")
    run = next(atlas.runs())
    assert (run.task_id, run.outcome) == ("7", "success")
    assert calls(run) == [("shell", {"command": "ls"}, "notes.txt", False)]


def test_runs_imported_without_a_rule_are_unchecked_until_relabelled(atlas, tmp_path, monkeypatch):
    Atlas(atlas.path, plugins=["tiny.py", "house.py"]).import_runs("logs")
    Atlas(atlas.path, plugins="tiny.py").import_runs(write(tmp_path / "b.json", LOG | {"model": "other"}))

    def checked_and_flagged():
        report = atlas.report("signatures", labeller="plugin:house").query("code == 'over_execution'")
        return {row.model: (row.checked, row.flagged) for row in report.itertuples() if row.checked}

    assert checked_and_flagged() == {"my-model": (2, 1)}
    assert atlas.label()["changed"] == 0
    monkeypatch.setenv("ATLAS_PLUGINS", "house.py")
    assert Atlas(atlas.path).label()["changed"] == 2
    assert checked_and_flagged() == {"my-model": (2, 1), "other": (2, 1)}


def test_a_changed_plugin_has_unchanged_files_read_again(atlas, tmp_path):
    atlas = Atlas(atlas.path, plugins=["tiny.py", "house.py"])
    atlas.import_runs("logs")
    (tmp_path / "house.py").write_text(RULE.replace('"sudo "', '"ls"'))
    assert atlas.import_runs("logs").changes == {"updated": 2}
    assert findings(atlas) == [["7", "plugin:house", "used_sudo"]]


def test_a_package_and_a_file_work_in_worker_processes(atlas, tmp_path, monkeypatch, request):
    site = tmp_path / "site"
    for name, text in {
        "my_package/__init__.py": "",
        "my_package/rules.py": FORMAT + RULE,
        "my_package-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: my-package\nVersion: 1\n",
        "my_package-1.dist-info/entry_points.txt": "[agent_atlas.plugins]\nhouse = my_package.rules\n",
    }.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    monkeypatch.syspath_prepend(site)
    request.addfinalizer(lambda: [sys.modules.pop(name) for name in ("my_package", "my_package.rules")])
    hint = RULE.replace('"used_sudo"', '"maybe_sudo"').replace("    find,\n", "    find,\n    hint=True,\n")
    (tmp_path / "more.py").write_text(FORMAT.replace('"tiny"', '"small"') + hint)
    write(tmp_path / "logs" / "b.json", LOG | {"harness": "small", "model": "other"})
    monkeypatch.setattr(parallel, "CHUNK_BYTES", 1)
    summary = Atlas(atlas.path, plugins="more.py").import_runs("logs", workers=2)
    assert (summary.added, summary.refused) == (4, [])
    assert findings(atlas) == [SUDO, SUDO, *[["8", "plugin:more-hints", "maybe_sudo"]] * 2]
    assert atlas.library.formats()[0] == "tiny"
    (installed,) = find_plugins([])
    with pytest.raises(UsageError, match="another version"):
        assert replace(installed, digest="from another machine").rules


def test_a_rule_sees_the_outcome_that_a_table_gives(atlas, tmp_path):
    (tmp_path / "house.py").write_text(RULE.replace("bool(view.calls)", 'view.outcome == "failure"'))
    write(tmp_path / "logs" / "a.json", LOG | {"episodes": [LOG["episodes"][1] | {"score": None}]})
    (tmp_path / "logs" / "results.csv").write_text("model,task,passed\nmy-model,8,no\n")
    Atlas(atlas.path, plugins=["tiny.py", "house.py"]).import_runs("logs")
    assert findings(atlas) == [SUDO]


def test_a_format_of_flat_rows_is_not_taken_for_a_table(atlas, tmp_path):
    (tmp_path / "flat.py").write_text(
        "from atlas_core.importers.base import Importer, Reading, identified\n"
        "from atlas_core.records import Run\n"
        "read = lambda file: Reading(identified((Run('flat', 'm', r['task'], 'success'), r, r) for r in file.value))\n"
        "IMPORTER = Importer('flat', lambda file: 'flat' in str(file.value), read)\n"
    )
    log = write_lines(tmp_path / "r.jsonl", [{"task": task, "score": 0, "flat": True} for task in "ab"])
    Atlas(atlas.path, plugins="flat.py").import_runs(log)
    assert list(atlas.sql("FROM runs").benchmark) == ["flat", "flat"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (None, "cannot be read"),
        ("x = 1\n1 / 0", "line 2: ZeroDivisionError"),
        ("def", "SyntaxError"),
        ("from atlas_core.importers.tau_bench import IMPORTER", "defines no Importer or Rule"),
        (FORMAT.replace('Importer("tiny"', 'Importer("atif"'), "More than one format is named 'atif'"),
        (RULE.replace("used_sudo", "false_claim"), "More than one rule"),
        (RULE.replace("agentatlas-poc", "mine"), "no known taxonomy: 'mine'"),
        (RULE.replace("over_execution", "rude"), "the code 'rude'"),
    ],
    ids=["missing", "raises", "not Python", "empty", "format's name", "rule's name", "taxonomy", "code"],
)
def test_a_plugin_that_cannot_be_used_stops_the_import(atlas, tmp_path, source, cause):
    if source:
        (tmp_path / "bad.py").write_text(source)
    with pytest.raises(UsageError, match=cause):
        Atlas(atlas.path, plugins="bad.py").import_runs(write(tmp_path / "r.json", [tau()]))
    assert not atlas.path.exists()


@pytest.mark.parametrize(
    ("file", "source", "cause"),
    [
        ("tiny.py", FORMAT.replace("episode.prompt", "episode.typo"), r"tiny.py failed \(line \d+: AttributeError"),
        ("tiny.py", FORMAT.replace("identified(found)", "[x[0] for x in found]"), r"Reading\(identified"),
        ("house.py", RULE.replace('"critical"', '"awful"'), "impact is one of"),
    ],
    ids=["raises", "no ids", "impact"],
)
def test_a_plugin_that_fails_on_a_file_has_that_file_refused(atlas, tmp_path, file, source, cause):
    (tmp_path / file).write_text(source)
    write(tmp_path / "logs" / "b.json", [tau()])
    summary = Atlas(atlas.path, plugins=["tiny.py", "house.py"]).import_runs("logs")
    ((name, said),) = summary.refused
    assert (summary.added, name.endswith("a.json")) == (1, True)
    assert re.search(cause, said)


def test_a_rule_that_fails_stops_relabelling(atlas, load, tmp_path):
    load([tau()], "r.json")
    (tmp_path / "house.py").write_text(RULE.replace("view.calls:", "view.typo:"))
    with pytest.raises(InputError, match=r"house.py failed \(line 6"):
        Atlas(atlas.path, plugins="house.py").label()


def test_a_table_that_scores_stored_runs_applies_the_plugins_rules(atlas):
    Atlas(atlas.path, plugins="tiny.py").import_runs("logs")
    table = ("results.csv", b"model,task_id,success\nmy-model,8,error\n")
    with_rule = Atlas(atlas.path, plugins="house.py")
    with_rule.import_uploads([table], overwrite_outcomes=True)
    with_rule.import_uploads([(table[0], table[1].replace(b"error", b"pass"))], overwrite_outcomes=True)
    assert findings(atlas) == [SUDO]
    assert atlas.report("signatures", labeller="plugin:house").flagged.sum() == 1
