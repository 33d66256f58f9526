"""A research agent's log, in any of its forms, as the part of a run that it describes."""

from pathlib import PurePath
from typing import Any

from msgspec.structs import replace

from atlas_core.errors import InputError
from atlas_core.files.json_text import loads_or_text
from atlas_core.importers import coding
from atlas_core.importers.base import Document, Note
from atlas_core.importers.coding import claude_code
from atlas_core.importers.research.transcripts.aider import aider_messages, aider_model
from atlas_core.importers.research.transcripts.codex_console import codex_messages, codex_model
from atlas_core.importers.research.transcripts.text_logs import gemini_messages
from atlas_core.records import UNNAMED, Message, Run
from atlas_core.text import counted

_RAW_EVENTS = "----- RAW stream-json -----"
NO_LOG = Run("", UNNAMED, "", "unscored")


def _early_claude_code_event(record: dict[str, Any]) -> dict[str, Any]:
    """Before 1.0, Claude Code printed bare API messages, and then its totals with the role `system`."""
    if record.get("role") == "system":
        return {**record, "type": "result", "session_id": None}
    return {"type": record.get("role"), "message": record}


def _from_events(log: str, path: PurePath, agent: str, notes: list[Note]) -> Run | None:
    """One JSON array, or JSON lines: a banner may come first, and a run that was killed leaves half a line."""
    whole = loads_or_text(log) if log.lstrip().startswith("[") else None
    if isinstance(whole, list):
        values = dict(enumerate(whole, start=1))
    else:
        lines = enumerate(log.rpartition(_RAW_EVENTS)[2].split("\n"), start=1)
        values = {number: loads_or_text(line) for number, line in lines if line.lstrip().startswith("{")}
    events = {number: value for number, value in values.items() if isinstance(value, dict)}
    if any(event.get("type") == "message" and "stop_reason" in event for event in events.values()) and (
        agent == "claude-code" or any("duration_api_ms" in event for event in events.values())
    ):
        events, agent = {n: _early_claude_code_event(event) for n, event in events.items()}, "claude-code"
    embedded = Document(path, list(events.values()), list(events))
    reader = next((importer for importer in coding.IMPORTERS if events and importer.recognises(embedded)), None)
    if agent == "claude-code" and any(event.get("type") == "assistant" for event in events.values()):
        reader = claude_code.IMPORTER  # its name is enough, even if the log lacks its usual keys
    if reader is None:
        return None
    if broken := len(values) - len(events):
        notes.append(Note(f"left out {counted(broken, 'line')} of broken JSON in its log"))
    try:
        sessions = reader.read(embedded).runs
    except InputError as error:
        raise InputError(f"in its log, {error}") from None
    if len(sessions) < 2:
        return sessions[0] if sessions else None
    messages = tuple(message for session in sessions for message in session.messages)
    return replace(NO_LOG, agent=sessions[0].agent, task=sessions[0].task, messages=messages)


def split_log(log: str, path: PurePath, agent: str, notes: list[Note]) -> Run | None:
    """None for a log in no known form. `agent` is the one that the log's name suggests, if any."""
    if messages := aider_messages(log):
        return replace(NO_LOG, agent="aider", model=aider_model(log) or UNNAMED, messages=tuple(messages))
    # Codex's console may quote another agent's events in a command's output, so it is tried before them.
    if agent in ("codex", "") and (messages := codex_messages(log)):
        return replace(NO_LOG, agent="codex", model=codex_model(messages) or UNNAMED, messages=tuple(messages))
    if run := _from_events(log, path, agent, notes):
        return run
    if messages := gemini_messages(log):
        return replace(NO_LOG, agent="gemini-cli", messages=tuple(messages))
    return None


def unsplit_log(log: str, notes: list[Note]) -> Run:
    """The whole log as one step of the agent's. As a system message, judges would take it for the policy."""
    if not log.strip():
        notes.append(Note("its log is empty"))
        return NO_LOG
    notes.append(Note("its log cannot be split into steps, so it is shown as one"))
    return replace(NO_LOG, messages=(Message("assistant", log.strip()),), calls_recorded=False)
