"""Finds calls made again when nothing can have changed their answer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from atlas_core.labellers.values import as_text
from atlas_core.labellers.view import RunView, StepView

_IN_PROGRESS = re.compile(r"in.progress|running|queued|not ready|waiting|processing|^\W{0,3}(?:status\W{1,4})?pending")
_ASKS_AGAIN = re.compile(r"again|double.check|re-?check|re-?try|once more|one more time|verify|check|look|sure\?")


@dataclass(frozen=True)
class Repeat:
    step: StepView
    earlier: StepView
    count: int  # 2 for the second such call
    last_user_message: int  # the user's latest message

    @property
    def after_reply(self) -> bool:
        return self.last_user_message > self.earlier.message_index


@lru_cache(maxsize=1)  # several rules ask about the same run in turn
def repeats(view: RunView) -> list[Repeat]:
    """The same call with the same result, with no write between and no request to look again."""
    answers = {step.result for step in view.calls}
    return list(_repeats(view)) if len(answers) < len(view.calls) else []


def _gist(step: StepView) -> str:
    """The call, whatever the spelling of its values: 5 or "5", an empty argument given or left out."""
    if not step.named_arguments or step.coding_action:
        return step.signature
    given = {name: value for name, value in step.named_arguments.items() if value not in (None, "")}
    plain = {name: str(value).strip() if type(value) in (int, str) else value for name, value in given.items()}
    return f"{step.name} {as_text(plain)}"


def _repeats(view: RunView) -> Iterator[Repeat]:
    @cache
    def asks_again(index: int) -> bool:
        return bool(_ASKS_AGAIN.search(view.messages[index].content.lower()))

    def had_reason(earlier: StepView, rejected: int, last_user_message: int) -> bool:
        return rejected > earlier.message_index or (
            last_user_message > earlier.message_index and asks_again(last_user_message)
        )

    calls: dict[int, list[StepView]] = {}
    for step in view.calls:
        calls.setdefault(step.message_index, []).append(step)
    seen: dict[tuple[str | None, str], tuple[StepView, int]] = {}
    last_user_message = write_failed = -1
    for index, message in enumerate(view.messages):
        if view.coding and message.role != "tool" and not message.tool_calls:
            seen = {}  # a person may have edited the files, or the context was compacted, or a subagent took over
        if message.role == "user":
            last_user_message = index
            if message.tool_calls:
                seen = {}
        for step in calls.get(index, ()):
            if step.kind == "note" or step.action.result is None:
                continue
            earlier, count = seen.get(key := (message.subagent, _gist(step)), (None, 0))
            # A rejected write is a fair reason to read again.
            rejected = write_failed if step.kind == "read" and not step.failed else -1
            if earlier is None or earlier.result != step.result or had_reason(earlier, rejected, last_user_message):
                count = 0
            elif not _IN_PROGRESS.search(step.result[:100].lower()):
                yield Repeat(step, earlier, count + 1, last_user_message)
            if step.kind in ("write", "other") and not step.failed:
                seen = {}
            elif step.kind == "write":
                write_failed = index
            seen[key] = (step, count + 1)
