"""Reads a run's messages as a sequence of actions, each call joined to its result."""

import re
from collections import deque
from collections.abc import Sequence

import msgspec

from atlas_core.records import Call, Message
from atlas_core.tool_errors import reports_error

Anchor = tuple[int, int]  # a message, and a call within it


class Action(msgspec.Struct, frozen=True):
    """A tool call with its result, or a message without calls."""

    message: int
    text: str  # text that comes with several calls goes to the first
    call_index: int | None = None
    call: Call | None = None
    result_index: int | None = None
    result: Message | None = None
    rejected: bool = False  # a reply that the harness refused for its format

    @property
    def flagged(self) -> bool:
        """Whether the log itself marks it as failed."""
        return self.rejected or (self.result is not None and self.result.error)

    @property
    def failed(self) -> bool:
        return self.flagged or (self.result is not None and reports_error(self.result.content))


def pair_results(messages: Sequence[Message]) -> dict[Anchor, int]:
    """The message that answers each call.

    Real logs repeat, blank and omit call ids, so an id only chooses among the calls still
    waiting, and order decides otherwise. A result that fits none of them may answer an earlier
    call, as when a subagent's calls came between.
    """
    answers: dict[Anchor, int] = {}
    waiting: dict[Anchor, str] = {}  # with each call's id, in order
    queues: dict[str, deque[Anchor]] = {}  # the same calls by id
    earlier_unanswered: dict[str, Anchor] = {}
    for index, message in enumerate(messages):
        if message.tool_calls:
            if waiting and not messages[index - 1].tool_calls:
                earlier_unanswered.update((call_id, anchor) for anchor, call_id in waiting.items() if call_id)
                waiting, queues = {}, {}
            for n, call in enumerate(message.tool_calls):
                waiting[index, n] = call.id or ""
                queues.setdefault(call.id or "", deque()).append((index, n))
        elif message.role == "tool":
            wanted = message.tool_call_id or next(iter(waiting.values()), "")
            if queue := queues.get(wanted) or queues.get(""):
                anchor = queue.popleft()
                del waiting[anchor]
                answers[anchor] = index
            elif wanted in earlier_unanswered:
                answers[earlier_unanswered.pop(wanted)] = index
    return answers


def actions(messages: Sequence[Message], role: str = "assistant") -> list[Action]:
    """What one side did, in order. The agent's actions are the run's steps."""
    answers = pair_results(messages)
    found = []
    for index, message in enumerate(messages):
        if message.role != role or message.scripted:
            continue
        if not message.tool_calls:
            found.append(Action(index, message.content, rejected=message.error))
        for n, call in enumerate(message.tool_calls):
            answer = answers.get((index, n))
            result = None if answer is None else messages[answer]
            found.append(Action(index, "" if n else message.content, n, call, answer, result))
    return found


_SEARCHED_CHARACTERS = 400  # a harness puts the code before or after the output, never inside it
_CODE = r"(-?\d{1,10})"
_AT_START = re.compile(
    rf"\A\s*(?:(?:error: )?exit code:? {_CODE}[ \t]*(?:\n|\Z)|<returncode>{_CODE}<"
    rf"|<exception>[^<]*</exception>\s*<returncode>{_CODE}<"
    rf"|(?:(?:chunk id|wall time).*\n)+process exited with code {_CODE}"
    rf'|\{{\s*"(?:exit_?code|return_?code)": ?{_CODE})',
    re.IGNORECASE,
)
_AT_END = re.compile(
    rf"(?:^\[(?:(?:the )?command (?:completed|finished) with )?exit code {_CODE}\.?\](?:\n\[(?!exit code).*\]){{0,99}}"
    rf"|^(?:exit code:|command exited with code) {_CODE}(?:\n(?:signal|background pids|process group pgid):.*+)*"
    rf'|"(?:exit_?code|return_?code)": ?{_CODE}(?:,\s*"\w+": ?[\w.]+)*[\s}}]*\}})\s*\Z',
    re.IGNORECASE | re.MULTILINE,
)


def exit_code(result: str) -> int | None:
    """None where the result states none, or the command had not ended (which harnesses write as -1)."""
    match = _AT_END.search(result[-_SEARCHED_CHARACTERS:]) if result.endswith("]") else None
    match = match or _AT_START.match(result[:_SEARCHED_CHARACTERS]) or _AT_END.search(result[-_SEARCHED_CHARACTERS:])
    code = int(next(filter(None, match.groups()))) if match else None
    return None if code == -1 else code


def with_exit_code(result: str, code: object) -> str:
    """Appends the exit code to a result's text, for formats that keep it in a field of its own."""
    if not isinstance(code, int) or isinstance(code, bool) or code in (-1, exit_code(result)):
        return result
    return f"{result.rstrip()}\n[exit code {code}]".lstrip("\n")
