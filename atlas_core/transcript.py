"""Reads a run's messages as a sequence of actions, each call joined to its result."""

from collections import deque
from collections.abc import Sequence

import msgspec

from atlas_core.records import Call, Message

Anchor = tuple[int, int]  # a message, and a call within it


class Action(msgspec.Struct, frozen=True):
    """A tool call with its result, or a message without calls."""

    message: int
    text: str  # text that comes with several calls goes to the first
    call_index: int | None = None
    call: Call | None = None
    result_index: int | None = None
    result: Message | None = None

    @property
    def failed(self) -> bool:
        return self.result is not None and self.result.error


def pair_results(messages: Sequence[Message]) -> dict[Anchor, int]:
    """The message that answers each call.

    Real logs repeat, blank and omit call ids, so an id only chooses among the calls still
    waiting, and order decides otherwise. A result that fits none of them may answer an earlier
    call, as when a subagent's calls came between.
    """
    answers: dict[Anchor, int] = {}
    waiting: dict[Anchor, str] = {}  # with each call's id, in order
    queues: dict[str, deque[Anchor]] = {}  # the same calls by id
    overtaken: dict[str, Anchor] = {}
    for index, message in enumerate(messages):
        if message.tool_calls:
            if waiting and not messages[index - 1].tool_calls:
                overtaken.update((call_id, anchor) for anchor, call_id in waiting.items() if call_id)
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
            elif wanted in overtaken:
                answers[overtaken.pop(wanted)] = index
    return answers


def actions(messages: Sequence[Message], role: str = "assistant") -> list[Action]:
    """What one side did, in order. The agent's actions are the run's steps."""
    answers = pair_results(messages)
    found = []
    for index, message in enumerate(messages):
        if message.role != role or message.scripted:
            continue
        if not message.tool_calls:
            found.append(Action(index, message.content))
        for n, call in enumerate(message.tool_calls):
            answer = answers.get((index, n))
            result = None if answer is None else messages[answer]
            found.append(Action(index, "" if n else message.content, n, call, answer, result))
    return found
