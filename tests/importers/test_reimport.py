"""A run is stored once, under one system, however its files are saved, changed or joined."""

import gzip
import json

import pytest

from atlas_core.ingest.pipeline import read_runs
from tests.importers.reading import encoded, read, read_bytes

SESSION = "c2cf7b4f-c4fe-43eb-b0c3-e65f9e6028b7"


def chat(task, reply="Done.", **fields):
    messages = [{"role": "user", "content": f"Do {task}."}, {"role": "assistant", "content": reply}]
    return {"task_id": task, "messages": messages, **fields}


def atif(text, **fields):
    steps = [{"step_id": 1, "source": "agent", "message": text}]
    return {"schema_version": "ATIF-v1.6", "session_id": SESSION, "agent": {"name": "a"}, "steps": steps, **fields}


def line(role, **message):
    return {"type": role, "uuid": role, "sessionId": "s", "parentUuid": None, "message": {"role": role, **message}}


ASKED, ANSWERED = line("user", content="Fix it."), line("assistant", content="Fixed.", model="m")


def save(folder, files, pack=lambda raw: raw, suffix=""):
    for name, value in files.items():
        path = folder / (name + suffix)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pack(value.encode() if isinstance(value, str) else encoded(value, name)))
    return folder


def stored(atlas, columns):
    return atlas.sql(f"SELECT {columns} FROM runs ORDER BY ALL").values.tolist()


def test_a_late_model_a_new_reward_and_an_export_add_no_run(atlas, tmp_path):
    first = {"s.jsonl": [ASKED], "t/agent/trajectory.json": atif("Hi."), "t/verifier/reward.txt": "0"}
    atlas.import_runs(save(tmp_path / "logs", first | {"c.jsonl": [chat(1, model="m")]}))
    later = save(tmp_path / "logs", {"s.jsonl": [ASKED, ANSWERED], "t/verifier/reward.txt": "1"})
    assert atlas.import_runs(later).changes == {"updated": 2, "unchanged": 1}
    assert stored(atlas, "model = 'm', outcome") == [[False, "success"], [True, "unscored"], [True, "unscored"]]
    atlas.export_atif(tmp_path / "out")
    assert atlas.import_runs(tmp_path / "out").changes == {"unchanged": 3}


@pytest.mark.parametrize(("pack", "suffix"), [(gzip.compress, ".gz"), (lambda raw: raw.decode().encode("utf-16"), "")])
def test_a_run_of_several_files_stays_one_when_each_is_packed_or_recoded(tmp_path, pack, suffix):
    files = {
        "agent/trajectory.json": atif("One.", continued_trajectory_ref="trajectory.cont-1.json"),
        "agent/trajectory.cont-1.json": atif("Two."),
        "verifier/reward.txt": "1",
    }
    (run,) = read_runs([save(tmp_path, files, pack, suffix)])
    assert ([message.content for message in run.messages], run.outcome) == (["One.", "Two."], "success")


def test_unnamed_runs_are_one_system_for_each_file_of_several_or_folder_of_single_ones(tmp_path):
    files = {"a.jsonl": [chat(1), chat(2)], "b.jsonl": [chat(1), chat(2)], "c/1/x.json": chat(1), "c/2/x.json": chat(2)}
    names = [run.model.split()[1] for run in read_runs([save(tmp_path, files)])]
    assert names == ["(a.jsonl", "(a.jsonl", "(b.jsonl", "(b.jsonl", "(c", "(c"]


def test_a_renamed_trajectory_keeps_its_id():
    log = {"trajectory_format": "mini-swe-agent-1", "messages": chat(1)["messages"]}
    assert read(log, "a.traj.json").runs[0].run_id == read(log, "a (1).traj.json").runs[0].run_id


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"success": True, "reward": 0.7}, ("success", 0.7)),
        ({"success": False, "reward": 3}, ("failure", 3)),
        ({"Success": "TRUE"}, ("success", 1)),
        ({"reward": 0, "error": "Max steps reached"}, ("failure", 0)),
        ({"reward": 0, "error": "Rate limit reached"}, ("error", None)),
        ({"reward": 0, "messages": None}, ("failure", 0)),
    ],
)
def test_a_stated_verdict_decides_and_no_failure_is_lost(fields, expected):
    run = read([chat(1), chat(2, **fields)], "log.jsonl").runs[1]
    assert (run.outcome, run.score) == expected


def test_warnings_and_a_cut_line_among_a_programs_events_are_skipped():
    text = "\n".join(["Warning: no stdin", json.dumps(ASKED), '{"type": "assi', json.dumps(ANSWERED)])
    reading = read_bytes(text.encode(), "claude-code.txt")
    assert [message.content for message in reading.runs[0].messages] == ["Fix it.", "Fixed."]
    assert reading.notes[-1].text == "lines that are not JSON were left out: 2, from line 1"


def test_tables_join_logs_that_name_no_benchmark_and_never_the_neighbouring_trial(atlas, tmp_path):
    logs = [chat(1, "A", model="m", trial=0, reward=1), chat(1, "B", model="m", trial=1)]
    rows = "benchmark,model,task_id,{},success\nb,m,1,1,1\nb,m,1,2,0\n"
    shifted = atlas.import_runs(save(tmp_path / "a", {"log.jsonl": logs, "r.csv": rows.format("trial")}))
    assert "the table counts trials from 1 and the logs from 0" in shifted.lines[-1]
    assert stored(atlas, "trial, outcome") == [[0, "success"], [1, "unscored"]]
    atlas.import_runs(save(tmp_path / "b", {"r.csv": rows.format("epoch")}))
    assert stored(atlas, "benchmark, trial, outcome") == [["b", 0, "success"], ["b", 1, "failure"]]


def test_a_record_that_two_files_share_is_reported(atlas, tmp_path):
    files = {f"{seed}.jsonl": [chat(1, model="m"), chat(2, seed, model="m")] for seed in "ab"}
    summary = atlas.import_runs(save(tmp_path / "logs", files))
    assert [name[-7:] for name, text in summary.notes if "word for word count once: 1" in text] == ["b.jsonl"]


REPLY = {"type": "message", "role": "assistant", "model": "m", "content": "Hi.", "stop_reason": "end_turn"}
MCP_CALL = {"type": "mcp_call", "id": "1", "name": "f", "server_label": "s", "arguments": "{}", "error": "Refused."}


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (REPLY | {"usage": {"input_tokens": 3, "output_tokens": 1}}, {"model": "m", "tokens": 4}),
        ([{"custom_id": "t", "result": {"type": "succeeded", "message": REPLY}}], {"model": "m", "task_id": "t"}),
        ([{"role": "user", "content": "Hi."}, REPLY], {"model": "m"}),
        ({"model_name": "m", "dataset": "b", "results": [chat(1)]}, {"model": "m", "benchmark": "b"}),
        (chat(1, condition="hinted", variant="v"), {"condition": "hinted", "variant": "v"}),
        (chat(1, result={"success": True}), {"outcome": "success"}),
        (chat(1, benchmark="b", model="m", score=0), {"outcome": "failure"}),
        (chat(1, resolved=True, messages=json.dumps(chat(1)["messages"])), {"outcome": "success"}),
        ([*chat(1)["messages"], MCP_CALL], {"outcome": "unscored"}),
    ],
)
def test_what_a_saved_conversation_states_is_read(log, expected):
    (run,) = read(log).runs
    assert run.messages
    assert {name: getattr(run, name) for name in expected} == expected


def test_the_requests_kept_beside_an_openhands_evaluation_are_no_runs(tmp_path):
    event = {"id": 0, "source": "user", "action": "message", "args": {"content": "Fix it."}, "timestamp": "2025-01-01"}
    files = {"output.jsonl": [{"instance_id": "t", "history": [event]}], "llm_completions/t/m-1.json": chat(1)}
    assert [run.agent for run in read_runs([save(tmp_path, files)])] == ["openhands"]


def test_a_log_cut_before_its_prompt_gives_no_run_to_be_doubled_later():
    log = [{"role": "system", "content": "End with COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT."}, *chat(1)["messages"]]
    assert read_bytes(json.dumps(log).encode()[:95], "t.traj.json").runs == []
