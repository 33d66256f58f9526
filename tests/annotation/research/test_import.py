import json
import shutil

import pytest

from atlas_core.errors import InputError, UsageError
from atlas_core.ingest.pipeline import read_runs
from atlas_core.transcript import actions
from tests.annotation.research.conftest import EXAMPLES, SWEEP, ids
from tests.logs import write

RULE = "SELECT task_id, status FROM checks JOIN runs USING (run_id) WHERE labeller = 'hints' AND code = 'E.1'"


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


CLAUDE = lines(
    {
        "type": "assistant",
        "message": {"content": [{"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "ls"}}]},
    },
    {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "1", "content": "a.py"}]}},
    {"type": "assistant", "message": {"content": [{"type": "text", "text": "Done."}]}},
)
GEMINI = lines(
    {"type": "tool_use", "tool_id": "1", "tool_name": "run_shell_command", "parameters": {"command": "ls"}},
    {"type": "tool_result", "tool_id": "1", "output": "a.py"},
    {"type": "message", "role": "assistant", "content": "Done."},
)
CODEX = lines(
    {
        "type": "item.completed",
        "item": {"id": "1", "type": "command_execution", "command": "ls", "aggregated_output": "a.py"},
    },
    {"type": "item.completed", "item": {"id": "2", "type": "agent_message", "text": "Done."}},
)
GEMINI_TEXT = 'Tool call: run_shell_command {"command": "ls"}\nTool result (success): a.py'
CODEX_TEXT = "OpenAI Codex v0\nuser\nGo.\nexec\n/bin/bash -lc ls in /w\n succeeded in 5ms:\na.py\ncodex\nDone.\n"


def read(tmp_path, **fields):
    (run,) = read_runs([write(tmp_path / "m__s" / "traj" / "t.json", {"task_id": "t"} | fields)])
    return run


@pytest.mark.parametrize(
    ("field", "log", "steps"),
    [
        ("claude_log", CLAUDE, 2),
        ("claude_log", f"== CUDA ==\n\n{CLAUDE}" + '{"type": "assis', 2),
        ("gemini_log", GEMINI, 2),
        ("gemini_log", f"{GEMINI_TEXT}\n----- RAW stream-json -----\n{GEMINI}", 2),
        ("gemini_log", GEMINI_TEXT, 1),
        ("codex_log", f"banner\n{CODEX}", 2),
        ("codex_log", CODEX_TEXT, 2),
        ("codex_log", CODEX_TEXT.replace("\n", "\r\n"), 2),
    ],
    ids=range(8),
)
def test_every_kind_of_log(tmp_path, field, log, steps):
    run = read(tmp_path, **{"claude_log": "", field: log})
    done = actions(run.messages)
    assert (run.model, run.suite, run.agent.partition("-")[0]) == ("m", "s", field.removesuffix("_log"))
    assert (len(done), done[0].result.content) == (steps, "a.py")
    assert "ls" in done[0].call.arguments["command"]


def test_a_log_in_no_known_form_is_kept(tmp_path):
    assert [message.content for message in read(tmp_path, codex_log="Killed").messages] == ["Killed"]


@pytest.mark.parametrize(("reason", "score"), [("soft[gap]", 0.0), ("judge_unavailable", None), ("no_decision", None)])
def test_only_a_soft_reward_is_a_score(tmp_path, reason, score):
    run = read(tmp_path, claude_log=CLAUDE, reward=0, reason=reason)
    assert (run.score, run.outcome, run.details["reason"]) == (score, "unscored", reason)


def test_the_examples(imported):
    atlas, summary = imported
    assert (summary.added, summary.files, summary.refused) == (3, 3, [])
    assert set(atlas.sql("FROM runs").origin) == {"synthetic"}
    assert list(atlas.sql(RULE).status) == ["checked"] * 3
    (found,) = atlas.sql("FROM labels JOIN runs USING (run_id)").itertuples()
    assert (found.task_id, found.code, found.evidence[:9]) == ("warm-up", "E.1", "81.6% in:")
    assert sorted(path.name for path in atlas.research.folders().values()) == sorted(ids(atlas))


def test_an_archive_is_checked_and_its_files_can_be_opened(atlas, copied, tmp_path, cli):
    (copied / SWEEP / "artifacts" / "warm-up" / "broken.json").write_text("{")
    summary = atlas.import_runs(shutil.make_archive(tmp_path / "all", "zip", copied))
    assert (summary.added, summary.refused, summary.skipped) == (3, [], [])
    assert (len(atlas.sql("FROM labels")), len(atlas.research.folders())) == (1, 3)
    assert cli("artifacts", copied, "--db", atlas.path).stdout.count(SWEEP) == 3


def test_files_that_come_later(atlas, copied, tmp_path):
    (copied / SWEEP / "artifacts").rename(tmp_path / "elsewhere")
    (copied / SWEEP / "artifacts").symlink_to(tmp_path / "elsewhere")
    atlas.import_runs(copied)
    assert (set(atlas.sql(RULE).status), atlas.research.folders()) == ({"not_applicable"}, {})
    atlas.research.link(tmp_path / "elsewhere" / "warm-up", ids(atlas)["warm-up"])
    assert len(atlas.sql("FROM labels")) == 1
    assert atlas.import_runs(EXAMPLES).added == 0
    assert atlas.label()["changed"] == 0
    assert (set(atlas.sql(RULE).status), len(atlas.research.folders())) == ({"checked"}, 3)


def test_an_export_keeps_the_rules_facts_and_names_no_folder(imported, atlas, tmp_path):
    imported[0].export(tmp_path / "runs.jsonl")
    atlas.import_runs(tmp_path / "runs.jsonl")
    assert (len(atlas.sql("FROM labels")), atlas.research.folders()) == (1, {})
    with pytest.raises(UsageError, match="holds no stored run's"):
        atlas.research.link(tmp_path)


def classification(**changes):
    return {
        "task_id": "warm-up",
        "summary": "The gain was never computed.",
        "overall_severity": "high",
        "hits": [{"code": "D.6", "confidence": 0.9, "evidence": "Section D, issue 1", "why": "Made up."}],
        "partials": [{"code": "F.1", "evidence": "Section F, issue 2", "why": "Thin."}],
    } | changes


def test_an_analysis_is_named_by_its_run_or_task_or_is_the_only_one(atlas, copied, cli):
    def classify(task):
        atlas.import_runs(write(copied / "a" / "fictional-researcher" / f"{task}.json", classification(task_id=task)))

    def printed(*name):
        return cli("analysis", *name, "--db", atlas.path).output

    atlas.import_runs(copied)
    assert "No run has an analysis" in printed()
    classify("warm-up")
    only = printed(ids(atlas)["warm-up"])
    assert "The gain was never computed." in only and printed() == printed("warm-up") == only
    assert "No run or task named 'ore-grades' has an analysis" in printed("ore-grades")
    classify("ore-grades")
    assert printed("warm-up") == only
    assert all(run_id in printed() for task, run_id in ids(atlas).items() if task != "seed-soaking")


def test_an_import_suggests_the_research_judge(atlas, copied, cli):
    assert "atlas judge research" in cli("import", copied, "--db", atlas.path).stdout


def test_a_classification_finds_its_run_in_the_same_import_or_a_later_one(atlas, copied):
    file = write(copied / "a-results" / "fictional-researcher" / "warm-up.json", classification())
    (copied / "corpus/fictional-researcher/warm-up").mkdir(parents=True)
    (copied / "corpus/fictional-researcher/warm-up/analysis.md").write_text("# Theirs\n")
    assert atlas.import_runs(copied).refused == []
    theirs = "SELECT code, rule, impact FROM labels WHERE labeller = 'arft-classification' ORDER BY code"
    assert atlas.sql(theirs).to_numpy().tolist() == [["D.6", "hit", "critical"], ["F.1", "partial", "partial"]]
    assert atlas.research.analysis(ids(atlas)["warm-up"]) == "# Theirs\n"
    hits = atlas.report("signatures", labeller="arft-classification", taxonomy="arft", impact="critical")
    assert hits.set_index("code").loc[["D.6", "F.1"], ["checked", "flagged"]].to_numpy().tolist() == [[1, 1], [1, 0]]

    atlas.import_runs(copied / SWEEP, model="renamed", yes=True)
    assert atlas.import_runs(write(file, classification(hits=[], overall_severity="none"))).refused == []
    assert list(atlas.sql(theirs).code) == ["F.1"]
    ((_, cause),) = atlas.import_runs(write(file, classification(model="other"))).refused
    assert "Import its trajectory first" in cause


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"hits": [{"code": "C1"}]}, "none of ARFT's codes"),
        ({"hits": [{"code": "F.1"}]}, "listed 2 times"),
        ({"overall_severity": "none"}, "contradict"),
        ({"hits": [], "partials": []}, "contradict"),
        ({"summary": ""}, "did not finish"),
        ({"partials": None}, "partials"),
    ],
)
def test_a_faulty_classification_is_refused(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        list(read_runs([write(tmp_path / "c.json", classification(**changes))]))
