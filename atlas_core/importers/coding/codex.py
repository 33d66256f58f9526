"""Codex: rollout files, and what `codex exec --json` prints."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from atlas_core.files.json_text import loads_or_text
from atlas_core.importers.base import Document, Importer, Note, Reading
from atlas_core.importers.chat import as_dict, as_text, content_text
from atlas_core.importers.coding.codex_exec import exec_sessions
from atlas_core.importers.coding.forks import FORK_NOTE, as_history, inherited_by_codex
from atlas_core.importers.coding.sessions import (
    Event,
    Session,
    elapsed,
    ends_on_reply,
    first_records,
    records,
    sessions_reading,
    usage_total,
)
from atlas_core.importers.general.responses_items import responses_messages
from atlas_core.importers.settings import job_settings
from atlas_core.records import Message
from atlas_core.transcript import with_exit_code

_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|<(\w{1,80}_\w{1,80}|skill|permissions instructions)>.*</\1>\s*\Z)", re.DOTALL
)


def _is_early_header(line: Event) -> bool:
    """Until September 2025 a rollout was a header and then bare items."""
    return {"id", "timestamp", "instructions"} <= line.keys() <= {"id", "timestamp", "instructions", "git"}


def _is_exec_event(line: Event) -> bool:
    kind = line.get("type")
    return (kind == "thread.started" and "thread_id" in line) or (kind == "item.completed" and "item" in line)


def _recognises(document: Document) -> bool:
    lines = first_records(document)
    return (bool(document.lines and lines) and _is_early_header(lines[0])) or any(
        (line.get("type") in ("session_meta", "response_item") and "payload" in line)
        or _is_exec_event(line)
        or line == {"record_type": "state"}
        for line in lines
    )


def _payloads(lines: list[Event], kind: str) -> list[Event]:
    return [as_dict(line.get("payload")) for line in lines if line.get("type") == kind]


def _items(lines: list[Event]) -> Iterator[Event]:
    for line in lines:
        payload = as_dict(line.get("payload"))
        if line.get("type") == "compacted":
            yield {"role": "system", "content": payload.get("message") or "The conversation was compacted."}
        elif line.get("type") == "response_item" and payload.get("type") == "agent_message":  # from another agent
            yield {"role": "system", "content": payload.get("content")}
        elif line.get("type") == "response_item" and payload:
            yield payload
        elif "payload" not in line and "type" in line:
            yield line


def _normalized(message: Message) -> Message:
    if message.role == "user" and _INJECTED.match(message.content):
        return replace(message, role="system")
    if message.role == "tool" and message.content.startswith('{"output"'):
        wrapped = as_dict(loads_or_text(message.content))
        if wrapped.keys() == {"output", "metadata"}:
            code = as_dict(wrapped["metadata"]).get("exit_code")
            return replace(message, content=with_exit_code(content_text(wrapped["output"]), code))
    return message


def _ending(lines: list[Event], messages: list[Message]) -> tuple[str | None, str | None]:
    """How the last turn ended, and with what error. Only later versions mark a turn's end."""
    marks_turns = any(event.get("type") == "task_started" for event in _payloads(lines, "event_msg"))
    termination, error = None, None
    for line in lines:
        payload = as_dict(line.get("payload"))
        kind = payload.get("type")
        if kind == "task_started" or (line.get("type") == "response_item" and payload.get("role") != "developer"):
            termination, error = termination if termination == "user_stop" and kind == "message" else None, None
        elif kind == "turn_aborted":
            termination = "user_stop"
        elif kind == "error":
            error = content_text(payload.get("message")) or "error"
        elif kind == "task_complete":
            termination, error = "agent_stop", as_text(as_dict(payload.get("error")).get("message")) or error
    return termination or ("agent_stop" if not marks_turns and ends_on_reply(messages) else None), error


def _messages(lines: list[Event]) -> list[Message]:
    return list(map(_normalized, responses_messages(list(_items(lines)), "the rollout")))


def _running_totals(lines: list[Event]) -> list[float]:
    counts = (as_dict(event.get("info")).get("total_token_usage") for event in _payloads(lines, "event_msg"))
    return [total for count in counts if (total := usage_total(count, "total_tokens"))]


def _tokens(copied: list[Event], own: list[Event]) -> float | None:
    """A fork's total goes on from its source's, unless it starts lower."""
    before, totals = max(_running_totals(copied), default=0), _running_totals(own)
    return max(totals) - (before if totals[0] >= before else 0) or None if totals else None


def _rollout(lines: list[Event]) -> Session:
    meta = next(iter(_payloads(lines, "session_meta")), lines[0])
    start = inherited_by_codex(lines, meta)
    history, own = as_history(_messages(lines[:start])), lines[start:]
    messages = [*history, *_messages(own)]
    contexts = _payloads(own, "turn_context") or _payloads(lines, "turn_context")
    notes = [FORK_NOTE] if history else []
    termination, error = _ending(lines, messages)
    if "subagent" in as_dict(meta.get("source")):
        notes.append(Note("a subagent's rollout is read as a run of its own"))
    return Session(
        messages,
        lines,
        lines[0],
        unique=bool(meta.get("id")),
        id=as_text(meta.get("id")),
        models=[as_text(context.get("model")) for context in contexts],
        settings=job_settings({"effort": contexts[0].get("effort")} if contexts else None),
        termination=termination,
        error=error,
        tokens=_tokens(lines[:start], own),
        seconds=elapsed(line.get("timestamp") for line in own),
        details={"version": as_text(meta.get("cli_version"))},
        notes=notes,
    )


def _read(document: Document) -> Reading:
    lines = records(document)
    from_exec = any(map(_is_exec_event, lines))
    return sessions_reading("codex", document, exec_sessions(lines) if from_exec else [_rollout(lines)])


IMPORTER = Importer("codex", _recognises, _read, printed=True)
