"""What `codex exec` prints. Early versions begin each block with the time, and later ones with a bare word."""

import re
from collections.abc import Iterator
from itertools import pairwise

from atlas_core.importers.grader_output import plain_text
from atlas_core.importers.research.transcripts.text_logs import call_messages, text_message
from atlas_core.records import Call, Message

_BLOCK = re.compile(
    r"^(exec(?=\n\S*sh -l?c )|apply patch(?=\npatch: )|codex|thinking|user|tokens used)\n", re.MULTILINE
)
_TIMED_BLOCK = re.compile(r"^\[(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\] ", re.MULTILINE)
_STATUS = re.compile(
    r"(?:^| )(succeeded|exited -?\d{1,9}|(?:failed|timed out).{0,200}) in (?:\d{1,9}m ?)?[\d.]{1,12}m?s: *$",
    re.MULTILINE,
)
_FILE_NAME = re.compile(r"(?:[a-z0-9_-]+/?|[\w-]+(?:\.\w+)+)?")
_MODEL = re.compile(r"^model: (\S+) *$", re.MULTILINE)
_BANNER = "OpenAI Codex"


def codex_model(messages: list[Message]) -> str | None:
    found = _MODEL.search(messages[0].content) if messages[0].role == "system" else None
    return found[1] if found else None


def _opening(text: str) -> list[Message]:
    """A log that lost its beginning opens with the rest of some output, which is no system prompt."""
    if _BANNER in text[:2000] or not text.strip():
        return text_message("system", text)
    return [Message("tool", text.strip())]


def _is_listed_file(log: str, word: re.Match[str]) -> bool:
    """True for a speaker's name in a command's output that another file's name follows, or nothing."""
    following = log[word.end() : word.end() + 256].partition("\n")[0]
    return word[1] in ("codex", "thinking", "user") and bool(_FILE_NAME.fullmatch(following))


def _untimed(log: str) -> list[Message]:
    starts: list[re.Match[str]] = []
    for word in _BLOCK.finditer(log):
        if not (starts and starts[-1][1] == "exec" and _is_listed_file(log, word)):
            starts.append(word)
    kinds = {start[1] for start in starts}
    if not (kinds & {"exec", "apply patch"} or ("codex" in kinds and _BANNER in log[:2000])):
        return []
    messages = _opening(log[: starts[0].start()])
    for start, end in zip(starts, [*(start.start() for start in starts[1:]), None], strict=True):
        kind, body = start[1], log[start.end() : end]
        if kind == "exec":
            status = _STATUS.search(body)
            command = body[: status.start() if status else None].strip()
            result = body[status.end() :] if status else None
            messages += call_messages("exec", {"command": command}, result, bool(status and status[1] != "succeeded"))
        elif kind == "apply patch":
            outcome, _, patch = body.partition("\n")
            messages += call_messages("apply_patch", {"patch": patch.strip()}, outcome, "completed" not in outcome)
        elif kind == "thinking":
            messages.append(Message("assistant", reasoning=body.strip(), scripted=True))
        else:
            messages += text_message("assistant" if kind == "codex" else "user" if kind == "user" else "system", body)
    return messages


def _timed_blocks(log: str) -> Iterator[str]:
    """A time that goes back is quoted: the agent has printed its own log."""
    starts: list[re.Match[str]] = []
    for start in _TIMED_BLOCK.finditer(log):
        if not starts or start[1] >= starts[-1][1]:
            starts.append(start)
    yield from (log[start.end() : following.start()] for start, following in pairwise(starts))
    yield log[starts[-1].end() :]


def _timed(log: str) -> list[Message]:
    messages: list[Message] = []
    for block in _timed_blocks(log):
        head, _, body = block.partition("\n")
        head = head.rstrip()
        if head.startswith("exec "):
            command = block[5:].strip()
            call = Call("exec", {"command": command.rpartition(" in ")[0] or command})
            messages.append(Message("assistant", tool_calls=(call,)))
        elif head.startswith("apply_patch "):
            messages += call_messages("apply_patch", {"patch": body.strip()}, None, False)
        elif head == "thinking":
            messages.append(Message("assistant", reasoning=body.strip(), scripted=True))
        elif head in ("codex", "User instructions:"):
            messages += text_message("assistant" if head == "codex" else "user", body)
        elif messages and messages[-1].tool_calls and (status := _STATUS.search(block)):
            failed = status[1] not in ("succeeded", "exited 0")
            messages.append(Message("tool", block[status.end() :].strip("\n"), error=failed))
        elif not head.startswith("tokens used"):
            messages += text_message("system", block)
    return messages


def codex_messages(log: str) -> list[Message]:
    """Empty for any other log."""
    log = plain_text(log)
    first = _TIMED_BLOCK.search(log)
    if first and log.startswith(_BANNER, first.end()) and not _BLOCK.search(log, 0, first.start()):
        return _timed(log)
    return _untimed(log)
