"""Small logs in the general formats, written for the tests."""

import json

ASK = {"role": "user", "content": "Add them."}
CALL = {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "add", "arguments": '{"x": 1}'}}]}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "2"}
DONE = {"role": "assistant", "content": "It is 2."}
CHAT = [ASK, CALL, RESULT, DONE]
ADDED = [("add", {"x": 1}, "2", False)]
KEY = "sk-abcdefghij0123456789abcdef"


def inspect_sample(sample_id=1, epoch=1, value="C", **more):
    call = {"role": "assistant", "content": "", "tool_calls": [{"id": "c1", "function": "add", "arguments": {"x": 1}}]}
    return {
        "id": sample_id,
        "epoch": epoch,
        "input": "Add them.",
        "target": "2",
        "attachments": {"h": "2"},
        "messages": [ASK, call, {**RESULT, "content": "attachment://h"}, DONE],
        "scores": {"match": {"value": value}},
        "model_usage": {"openai/m": {"total_tokens": 9}, "openai/grader": {"total_tokens": 100}},
        **more,
    }


def inspect_log(*samples, **more):
    spec = {"task": "sums", "task_id": "T1", "model": "openai/m", "model_args": {"api_key": KEY}}
    plan = {"steps": [{"solver": "react"}]}
    return {"version": 2, "status": "success", "eval": spec, "plan": plan, "samples": list(samples), **more}


def trajectory(ask="Add them.", **more):
    acted = {
        "source": "agent",
        "message": "",
        "tool_calls": [{"tool_call_id": "c1", "function_name": "add", "arguments": {"x": 1}}],
        "observation": {"results": [{"source_call_id": "c1", "content": "2"}]},
    }
    steps = [{"source": "user", "message": ask}, acted]
    agent = {"name": "a", "model_name": "m"}
    return {"schema_version": "ATIF-v1.7", "session_id": "s", "agent": agent, "steps": steps, **more}


def trial_result(reward=1.0, exception=None):
    return {
        "task_name": "sums",
        "trial_name": "sums__Abc1234",
        "source": "bench",
        "agent_info": {"name": "a", "model_info": {"name": "m"}},
        "verifier_result": None if reward is None else {"rewards": {"reward": reward}},
        "exception_info": exception and {"exception_type": exception, "exception_message": f"failed with {KEY}"},
    }


def stream(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


def exchange(request, response, status=200):
    sent = {"headers": {"x-api-key": "hidden-in-a-header"}, "body": {"model": "m", **request}}
    return {"request": sent, "response": {"status_code": status, "body": response}}


def _chunk(**delta):
    return {"choices": [{"index": 0, "delta": delta}]}


CHAT_EXCHANGES = [
    exchange(
        {"messages": [ASK]},
        stream(
            _chunk(tool_calls=[{"index": 0, "id": "c1", "function": {"name": "add", "arguments": '{"x"'}}]),
            _chunk(tool_calls=[{"index": 0, "function": {"arguments": ": 1}"}}]),
        ),
    ),
    exchange({"messages": CHAT[:3]}, {"error": {"message": "slow down, hidden-in-a-header"}}, 429),
    exchange({"messages": CHAT[:3]}, {"choices": [{"message": DONE}], "usage": {"total_tokens": 7}}),
]
_USE = {"type": "tool_use", "id": "c1", "name": "add", "input": {"x": 1}}
_USED = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "2"}]}
ANTHROPIC_EXCHANGES = [
    exchange(
        {"system": [{"type": "text", "text": "Be brief."}], "messages": [ASK]},
        stream(
            {"type": "message_start", "message": {"content": []}},
            {"type": "content_block_start", "index": 0, "content_block": {**_USE, "input": {}}},
            *({"type": "content_block_delta", "index": 0, "delta": {"partial_json": p}} for p in ('{"x"', ": 1}")),
        ),
    ),
    exchange(
        {"system": "Be brief.", "messages": [ASK, {"role": "assistant", "content": [_USE]}, _USED]},
        {"content": [{"type": "text", "text": "It is 2."}], "stop_reason": "end_turn"},
    ),
]
ITEMS = [
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Easy."}]},
    {"type": "function_call", "id": "fc", "call_id": "c1", "name": "add", "arguments": '{"x": 1}'},
    {"type": "function_call_output", "call_id": "c1", "output": "2"},
]
RESPONSES_EXCHANGES = [
    exchange({"input": "Add them."}, {"id": "r1", "object": "response", "output": ITEMS[:2]}),
    exchange({"input": ITEMS[2:], "previous_response_id": "r1"}, {"id": "r2", "object": "response", "output": [DONE]}),
]


def span(number, attributes, parent="", **more):
    pairs = [
        {"key": key, "value": {"stringValue": value if isinstance(value, str) else json.dumps(value)}}
        for key, value in attributes.items()
    ]
    ids = {"traceId": "ab" * 16, "spanId": f"{number:016x}", "parentSpanId": parent and f"{parent:016x}"}
    return {**ids, "name": "span", "startTimeUnixNano": str((17 * 10**8 + number) * 10**9), "attributes": pairs, **more}


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(reversed(spans))}]}]}


_PARTS = [
    {"role": "user", "parts": [{"type": "text", "content": "Add them."}]},
    {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": "add", "arguments": {"x": 1}}]},
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "2"}]},
    {"role": "assistant", "parts": [{"type": "text", "content": "It is 2."}]},
]
_CHAT = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m", "gen_ai.usage.input_tokens": 5}
GENAI = [
    span(1, _CHAT),
    span(2, {**_CHAT, "gen_ai.input.messages": _PARTS[:1], "gen_ai.output.messages": _PARTS[1:2]}, parent=1),
    span(3, {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "add", "gen_ai.tool.call.id": "c1"}),
    span(4, {**_CHAT, "gen_ai.input.messages": _PARTS[:3], "gen_ai.output.messages": _PARTS[3:]}),
]
_LLM = {"openinference.span.kind": "LLM", "llm.model_name": "m"}
_ASKED = {"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": "Add them."}
_CALLED = "llm.output_messages.0.message.tool_calls.0.tool_call.function."
OPENINFERENCE = [
    span(1, {**_LLM, **_ASKED, f"{_CALLED}name": "add", f"{_CALLED}arguments": {"x": 1}}),
    span(2, {"openinference.span.kind": "TOOL", "tool.name": "add", "input.value": {"x": 1}, "output.value": "2"}),
    span(3, {**_LLM, **_ASKED, "llm.output_messages.0.message.content": "It is 2."}),
]
