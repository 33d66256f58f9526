"""The events of `codex exec --json`. They hold no prompt, model or time."""

from collections import defaultdict
from collections.abc import Iterator

from atlas_core.importers.chat import as_dict, as_text, call_arguments, content_text
from atlas_core.importers.coding.sessions import Event, Session, positive_total, usage_total
from atlas_core.records import Call, Message
from atlas_core.transcript import with_exit_code

_TOOLS = {  # an item's type -> the fields that are its arguments
    "command_execution": ("command",),
    "file_change": ("changes",),
    "web_search": ("query",),
    "collab_tool_call": ("prompt", "receiver_thread_ids"),
    "mcp_tool_call": (),
}


def _call(item: Event, kind: str, call_id: str) -> Call:
    arguments = {name: item[name] for name in _TOOLS[kind] if name in item}
    return Call(as_text(item.get("tool")) or kind, arguments or call_arguments(item.get("arguments")), call_id)


def _result(item: Event, call_id: str) -> Message:
    output = item.get("aggregated_output") or as_dict(item.get("result")).get("content") or item.get("agents_states")
    text = content_text(output or as_dict(item.get("error")).get("message"))
    failed = item.get("status") in ("failed", "declined")
    return Message("tool", with_exit_code(text, item.get("exit_code")), tool_call_id=call_id, error=failed)


def _messages(events: list[Event]) -> list[Message]:
    messages: list[Message] = []
    indexes: dict[str, int] = {}  # an item is sent when it starts and again when it ends
    thoughts: list[object] = []
    turn = 0
    for n, event in enumerate(events):
        turn += event.get("type") == "turn.started"
        item, ended = as_dict(event.get("item")), event.get("type") == "item.completed"
        kind, call_id = as_text(item.get("type") or item.get("item_type")) or "", f"{turn}/{item.get('id', n)}"
        if kind in _TOOLS:
            calls = (_call(item, kind, call_id),)
            if call_id not in indexes:
                indexes[call_id] = len(messages)
                messages.append(Message("assistant", "", content_text(thoughts), calls))
                thoughts = []
            messages[indexes[call_id]] = Message("assistant", "", messages[indexes[call_id]].reasoning, calls)
            if ended:
                messages.append(_result(item, call_id))
        elif ended and kind == "reasoning":
            thoughts.append(item.get("text"))
        elif ended and kind in ("agent_message", "assistant_message", "plan"):
            messages.append(Message("assistant", content_text(item.get("text")), content_text(thoughts)))
            thoughts = []
    return messages


def exec_sessions(lines: list[Event]) -> Iterator[Session]:
    threads: dict[str | None, list[Event]] = defaultdict(list)
    thread = None
    for line in lines:
        thread = as_text(line.get("thread_id")) if line.get("type") == "thread.started" else thread
        threads[thread].append(line)
    for thread, events in threads.items():
        last = events[-1]
        failure = as_dict(last.get("error")) or last if last.get("type") in ("turn.failed", "error") else None
        yield Session(
            _messages(events),
            events,
            thread or events[0],
            id=thread,
            termination="agent_stop" if last.get("type") == "turn.completed" else None,
            error=None if failure is None else content_text(failure.get("message")) or "the turn failed",
            tokens=positive_total(usage_total(event.get("usage"), "input_tokens", "output_tokens") for event in events),
        )
