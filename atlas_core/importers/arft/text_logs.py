"""The two logs that ARFT keeps as plain text: Codex's console, and Gemini CLI's without its raw events."""

import re
from collections.abc import Iterator

from atlas_core.files.json_text import loads_or_text
from atlas_core.records import Call, Message, Role

_CODEX_BLOCK = re.compile(
    r"^(exec(?=\n\S*sh -l?c )|apply patch(?=\npatch: )|codex|thinking|user|tokens used)\n", re.MULTILINE
)
_CODEX_STATUS = re.compile(r"^ (succeeded|exited -?\d+|failed.*|timed out.*) in [\d.]+m?s:$", re.MULTILINE)
_GEMINI_CALL = re.compile(r"^(?:\S+ )?Tool call: (\S+) (\{.*)$", re.MULTILINE)
_GEMINI_RESULT = re.compile(r"^Tool result \(([^)\n]*)\): ?", re.MULTILINE)


def _text_message(role: Role, text: str) -> list[Message]:
    return [Message(role, text.strip(), scripted=role == "system")] if text.strip() else []


def _call_messages(name: str, arguments: object, result: str | None, failed: bool) -> Iterator[Message]:
    yield Message("assistant", tool_calls=(Call(name, arguments),))
    if result is not None:
        yield Message("tool", result.strip("\n"), error=failed)


def codex_messages(log: str) -> list[Message]:
    banner, *blocks = _CODEX_BLOCK.split(log)
    if not {"exec", "apply patch", "codex"} & set(blocks[::2]):
        return []
    messages = _text_message("system", banner)
    for kind, body in zip(blocks[::2], blocks[1::2], strict=True):
        if kind == "exec":
            status = _CODEX_STATUS.search(body)
            command = body[: status.start() if status else None].strip()
            result = body[status.end() :] if status else None
            messages += _call_messages("exec", {"command": command}, result, bool(status and status[1] != "succeeded"))
        elif kind == "apply patch":
            outcome, _, patch = body.partition("\n")
            messages += _call_messages("apply_patch", {"patch": patch.strip()}, outcome, "completed" not in outcome)
        elif kind == "thinking":
            messages.append(Message("assistant", reasoning=body.strip(), scripted=True))
        else:
            messages += _text_message("assistant" if kind == "codex" else "user" if kind == "user" else "system", body)
    return messages


def gemini_messages(log: str) -> list[Message]:
    opening, *blocks = _GEMINI_CALL.split(log)
    if not blocks:
        return []
    messages = _text_message("assistant", opening)
    for name, arguments, rest in zip(blocks[::3], blocks[1::3], blocks[2::3], strict=True):
        status = _GEMINI_RESULT.search(rest)
        failed = bool(status and status[1].lower() in ("error", "failed"))
        messages += _call_messages(name, loads_or_text(arguments), rest[status.end() :] if status else None, failed)
        messages += _text_message("assistant", rest[: status.start() if status else None])
    return messages
