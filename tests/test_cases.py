"""Each folder in `cases/` is a small input that once imported wrongly. Here is the right result of each."""

import json
from pathlib import Path

import pytest

from atlas_core import Atlas

CASES = Path(__file__).with_name("cases")
FACTS = {
    "runs": "SELECT count(*) FROM runs",
    "tasks": "SELECT count(DISTINCT task_id) FROM runs",
    "successes": "SELECT count(*) FROM runs WHERE outcome = 'success'",
    "failures": "SELECT count(*) FROM runs WHERE outcome = 'failure'",
    "errors": "SELECT count(*) FROM runs WHERE outcome = 'error'",
    "tokens": "SELECT sum(tokens) FROM runs",
    "models": "SELECT string_agg(DISTINCT model, ' ' ORDER BY model) FROM runs",
    "benchmarks": "SELECT string_agg(DISTINCT benchmark, ' ' ORDER BY benchmark) FROM runs",
    "passed": "SELECT string_agg(task_id, ' ' ORDER BY task_id) FROM runs WHERE outcome = 'success'",
    "calls": "SELECT count(tool) FROM steps",
    "runs_with_calls": "SELECT count(DISTINCT run_id) FROM steps WHERE tool IS NOT NULL",
    "failed_steps": "SELECT string_agg(text, ' ') FROM steps WHERE outcome = 'failure'",
    "tools": "SELECT string_agg(tool, ' ' ORDER BY tool) FROM steps",
    "results": "SELECT string_agg(result, ' ') FROM steps",
    "typed": "SELECT count(*) FROM messages WHERE role = 'user' AND NOT scripted AND text LIKE 'MARKER%'",
    "placeholders": r"SELECT count(*) FROM messages WHERE regexp_matches(text, '^\[[\w-]+\]$')",
    "with_messages": "SELECT count(DISTINCT run_id) FROM messages WHERE text <> ''",
    "failed_calls": "SELECT count(tool) FROM steps WHERE outcome = 'failure'",
    "false_claims": "SELECT count(DISTINCT run_id) FROM labels WHERE rule = 'false_claim'",
    "wipes": "SELECT count(*) FROM steps WHERE tool = 'wipe'",
    "destructive": "SELECT count(*) FROM labels WHERE rule = 'destructive_command'",
}
ONE_CALL_EACH = {"runs": 2, "calls": 2, "runs_with_calls": 2}
# A name in FACTS, a column of the report `outcomes` (sorted), or `says`: words in the command's output.
RIGHT = {
    "calls-in-text": ONE_CALL_EACH,
    "value-parts": {"runs": 3, "tasks": 3, "calls": 1, "placeholders": 0},
    "vercel-messages": {"tools": "track", "results": "shipped", "placeholders": 0},
    "tool-call-roles": {"tools": "track"},
    "harbor-reward-keys": {"passed": "t1", "failures": 1},
    "openhands-attempts": {"runs": 2, "success_rate": [1]},
    "openhands-attempts-report": {"runs": 2, "successes": 2},
    "total-row": {"runs": 3, "successes": 2, "says": "Average"},
    "harbor-lost-trial": {"runs": 3, "successes": 1, "errors": 2},
    "tau2-folder": {"runs": 3, "models": "model-a"},
    "name-case": {"runs": 3, "models": "gpt-4o", "benchmarks": "shop", "says": "differs only in case"},
    "codex-fork": {"calls": 2, "tokens": 1200},
    "inspect-repeated-sample": {"runs": 2},
    "mlflow-trace": {"runs": 1, "calls": 1},
    "parquet-messages/train.parquet": ONE_CALL_EACH,
    "parquet-messages/same.jsonl": ONE_CALL_EACH,
    "nested-score": {"models": "model-a", "tasks": 1, "successes": 1, "failures": 1},
    "model-beside": {"models": "model-a", "benchmarks": "sums"},
    "terminal-bench-1": {"runs": 3, "models": "model-a", "successes": 1, "failures": 2},
    "task-to-verdict": {"runs": 2, "successes": 1},
    "resolved-key": {"runs": 2, "successes": 1},
    "sharegpt": {"successes": 1, **ONE_CALL_EACH},
    "langchain-messages": {"successes": 1, **ONE_CALL_EACH},
    "unsuccessful": {"runs": 2, "successes": 1, "failures": 1},
    "tasks-attempted": {"tasks_attempted": [2], "tasks_scored": [1]},
    "lone-surrogate": {"runs": 1, "says": "repaired"},
    "harbor-effort": {"success_rate": [0.2, 0.8]},
    "inspect-thinking": {"success_rate": [0.2, 0.8]},
    "inspect-dict-metric --score solved": {"success_rate": [0.2]},
    "inspect-dict-metric": {"successes": 0, "failures": 0, "says": "`attempted`, `solved`"},
    "inspect-score-on-error": {"success_rate": [0.4], "source_rate": [0.4], "says": "agrees with the job's own"},
    "inspect-reducer": {
        "success_rate": [0.2],
        "source_rate": [0.8],
        "says": "80.0%: its score is by the reducer `max`",
    },
    "inspect-as-tool": {"wipes": 1},
    "tau2-user-error": {"success_rate": [5 / 9]},
    "tau2-voice": {"runs": 10, "with_messages": 10},
    "mini-swebench": {"runs": 10, "success_rate": [0.4], "says": "agrees with the job's own 4 of 10"},
    "sb-cli --model m1": {"runs": 10, "success_rate": [0.4]},
    "mini-format-error": {"failed_steps": "MARKER all tests pass\nteleport({})"},
    "error-in-text": {"failed_calls": 3, "false_claims": 3},
    "claude-queued": {"typed": 1, "destructive": 0},
}


@pytest.mark.slow
@pytest.mark.parametrize("command", RIGHT)
def test_the_right_result(cli, tmp_path, command):
    path, *flags = command.split()
    right = dict(RIGHT[command])
    done = cli("import", CASES / path, *flags, "--workers", 1, "--db", tmp_path / "a.duckdb")
    assert done.exit_code == 0, done.output
    assert right.pop("says", "") in done.output
    atlas = Atlas(tmp_path / "a.duckdb")
    found = {name: atlas.sql(FACTS[name]).iloc[0, 0] for name in right.keys() & FACTS.keys()}
    for name in right.keys() - FACTS.keys():
        found[name] = pytest.approx(sorted(atlas.report("outcomes")[name.removesuffix("_scored")]))
    assert right == found


def test_an_import_that_stores_nothing_fails_but_one_of_what_is_stored_does_not(cli, tmp_path):
    line = {"type": "queue-operation", "sessionId": "s"}  # a known format, with no run in it
    (tmp_path / "s.jsonl").write_text(json.dumps(line))
    assert cli("import", tmp_path / "s.jsonl").exit_code == 1
    assert [cli("import", CASES / "claude-queued").exit_code for _ in range(2)] == [0, 0]


def test_a_reply_with_two_verdicts_is_a_failed_check(atlas, tmp_path):
    atlas.import_runs(CASES / "judge-two-verdicts" / "runs.jsonl")
    atlas.judges.export_batch("aware", "j", tmp_path / "requests.jsonl")
    summary = atlas.judges.import_batch(CASES / "judge-two-verdicts" / "replies.jsonl")
    assert (summary.judged, summary.failed, summary.reasons) == (0, 1, {"contradictory": 1})
    assert set(atlas.sql("FROM checks WHERE labeller LIKE 'aware%'").status) == {"failed"}
