"""Saved conversations of the model APIs, and traces."""

import pytest

from tests.importers import samples
from tests.importers.damage import assert_damage_is_named
from tests.importers.reading import calls, read
from tests.importers.samples import ADDED, ASK, CALL, CHAT, DONE, GENAI, ITEMS, otlp, span

LAYOUTS = {
    "messages": ("openai-chat", CHAT),
    "record": ("openai-chat", {"messages": CHAT, "model": "m", "task_id": 3, "reward": 1}),
    "prompt and completion": ("openai-chat", [{"prompt": [ASK], "completion": CHAT[1:]}]),
    "snapshots": ("openai-chat", [{"messages": CHAT[:n], "step": n} for n in (1, 3, 4)]),
    "chat exchanges": ("openai-chat", samples.CHAT_EXCHANGES),
    "anthropic exchanges": ("anthropic", samples.ANTHROPIC_EXCHANGES),
    "chained responses": ("openai-responses", samples.RESPONSES_EXCHANGES),
    "newest item first": ("openai-responses", {"object": "list", "data": [ASK, *ITEMS, DONE][::-1]}),
    "genai": ("otel", otlp(*GENAI)),
    "openinference": ("otel", otlp(*samples.OPENINFERENCE)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_conversation(layout):
    name, value = LAYOUTS[layout]
    reading = read(value)
    (run,) = reading.runs
    assert (reading.format, calls(run)) == (name, ADDED)
    assert [m.content for m in run.messages if m.role != "system"] == ["Add them.", "", "2", "It is 2."]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_damage_is_named(layout):
    assert_damage_is_named("log.json", LAYOUTS[layout][1])


@pytest.mark.parametrize(
    "value",
    [
        [{"role": "admin", "content": "x"}],
        {"messages": ["Hello"], "data": [1]},
        {"messages": [ASK]},
        [{"type": "phone_call", "name": "x"}],
        {"spans": [{"name": "x"}], "steps": [], "eval": 1},
    ],
)
def test_unrelated_json_is_not_claimed(value):
    assert read(value) is None


def test_scores_keep_their_value_and_state_the_threshold():
    rewards = [1, 0.9999999999, 0.5, -1, None, float("nan"), "yes"]
    reading = read([{"messages": CHAT, "reward": reward} for reward in rewards], "log.jsonl")
    outcomes = ["success", "success", "failure", "failure", "unscored", "unscored", "success"]
    assert [run.outcome for run in reading.runs] == outcomes
    assert reading.runs[2].score == 0.5
    assert any("--threshold" in note.text for note in reading.notes)


def test_whole_numbers_written_with_a_point_name_the_same_task():
    (run,) = read({"messages": CHAT, "task_id": 7.0, "trial": 0.0}).runs
    assert (run.task_id, run.trial) == ("7", 0)


def test_separate_runs_are_never_joined():
    alike = [{"messages": CHAT}, {"messages": CHAT}]
    scored = [{"messages": CHAT[:3], "reward": 0}, {"messages": CHAT, "reward": 1}]
    named = [{"messages": CHAT[:3], "id": "a"}, {"messages": CHAT, "id": "b"}]
    for records in (alike, scored, named):
        assert len(read(records, "log.jsonl").runs) == 2


def test_a_grown_log_updates_its_run(load):
    load(CHAT[:3])
    assert load([*CHAT, {"reward": 1}]).changes == {"updated": 1}
    load(otlp(*GENAI[:3]), "trace.json")
    assert load(otlp(*GENAI), "trace.json").changes == {"updated": 1}


def test_odd_calls_and_results_are_kept():
    odd = {"role": "assistant", "function_call": {"name": "add", "arguments": "{x"}}
    (run,) = read([ASK, CALL, {"role": "tool", "tool_call_id": "other", "content": "lost"}, odd]).runs
    assert calls(run) == [("add", {"x": 1}, None, False), ("add", "{x", None, False)]
    assert run.messages[2].content == "lost"


def test_a_request_that_failed_last_is_an_error_without_its_key():
    (run,) = read(samples.CHAT_EXCHANGES[:2]).runs
    assert (run.outcome, run.details) == ("error", {"error": "slow down, [removed]"})


def test_given_history_is_not_the_models_work():
    (run,) = read({"responses_create_params": {"input": [ASK, *ITEMS]}, "response": {"output": [DONE]}}).runs
    assert (calls(run), len(run.messages)) == ([], 4)


def test_a_server_tools_result_stays_with_its_call():
    blocks = [
        {"type": "tool_use", "id": "a", "name": "add", "input": {"x": 1}},
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": {"type": "search_error", "code": 1}},
    ]
    answer = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "2"}]}
    (run,) = read([ASK, {"role": "assistant", "content": blocks}, answer]).runs
    assert calls(run) == [("web_search", {}, '{"code":1}', True), *ADDED]


def test_nested_spans_count_a_model_call_once():
    assert read(otlp(*GENAI)).runs[0].tokens == 10


def test_a_failed_tool_span_is_a_tool_error_and_a_failed_last_call_ends_the_run():
    failed = {"status": {"code": "STATUS_CODE_ERROR", "message": "no"}}
    (run,) = read(otlp(*GENAI[:2], GENAI[2] | failed)).runs
    assert (calls(run), run.outcome) == ([("add", {"x": 1}, "no", True)], "unscored")
    assert read(otlp(*GENAI[:3], GENAI[3] | failed)).runs[0].outcome == "error"


def test_the_rest_of_a_trace_in_another_file_replaces_nothing():
    assert read(otlp(*GENAI[:2])).runs[0].run_id != read(otlp(*GENAI[2:])).runs[0].run_id


def test_each_trace_with_a_model_is_a_run():
    other, plain = GENAI[3] | {"traceId": "cd" * 16}, span(9, {"http.method": "GET"}) | {"traceId": "ef" * 16}
    assert len(read(otlp(*GENAI, other, plain)).runs) == 2
