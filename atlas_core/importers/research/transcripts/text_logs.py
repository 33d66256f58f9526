"""Gemini CLI's log as plain text, and what the readers of such logs share."""

import re
from collections.abc import Iterator

from atlas_core.files.json_text import loads_or_text
from atlas_core.records import Call, Message, Role

_GEMINI_CALL = re.compile(r"^(?:\S+ )?Tool call: (\S+) (\{.*)$", re.MULTILINE)
_GEMINI_RESULT = re.compile(r"^Tool result \(([^)\n]*)\): ?", re.MULTILINE)


def text_message(role: Role, text: str) -> list[Message]:
    return [Message(role, text.strip(), scripted=role == "system")] if text.strip() else []


def call_messages(name: str, arguments: object, result: str | None, failed: bool) -> Iterator[Message]:
    yield Message("assistant", tool_calls=(Call(name, arguments),))
    if result is not None:
        yield Message("tool", result.strip("\n"), error=failed)


def gemini_messages(log: str) -> list[Message]:
    opening, *blocks = _GEMINI_CALL.split(log)
    if not blocks:
        return []
    messages = text_message("assistant", opening)
    for name, arguments, rest in zip(blocks[::3], blocks[1::3], blocks[2::3], strict=True):
        status = _GEMINI_RESULT.search(rest)
        failed = bool(status and status[1].lower() in ("error", "failed"))
        messages += call_messages(name, loads_or_text(arguments), rest[status.end() :] if status else None, failed)
        messages += text_message("assistant", rest[: status.start() if status else None])
    return messages
