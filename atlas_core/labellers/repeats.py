"""Finds calls made again when nothing can have changed their answer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from atlas_core.labellers.view import Move, RunView

_UNDER_WAY = re.compile(r"in.progress|running|queued|not ready|waiting|processing|^\W{0,3}(?:status\W{1,4})?pending")
_ASKS_AGAIN = re.compile(r"again|double.check|re-?check|re-?try|once more|one more time|verify|check|look|sure\?")


@dataclass(frozen=True)
class Repeat:
    move: Move
    earlier: Move
    count: int  # 2 for the second such call
    user_spoke: int  # the user's latest message

    @property
    def after_reply(self) -> bool:
        return self.user_spoke > self.earlier.at


@lru_cache(maxsize=1)  # several rules ask about the same run in turn
def repeats(view: RunView) -> list[Repeat]:
    """The same call with the same result, with no write between and no request to look again."""
    answers = {move.result for move in view.calls}
    return list(_repeats(view)) if len(answers) < len(view.calls) else []


def _repeats(view: RunView) -> Iterator[Repeat]:
    @cache
    def asks_again(index: int) -> bool:
        return bool(_ASKS_AGAIN.search(view.messages[index].content.lower()))

    def had_reason(earlier: Move, rejected: int, user_spoke: int) -> bool:
        return rejected > earlier.at or (user_spoke > earlier.at and asks_again(user_spoke))

    calls: dict[int, list[Move]] = {}
    for move in view.calls:
        calls.setdefault(move.at, []).append(move)
    seen: dict[str, tuple[Move, int]] = {}
    user_spoke = write_failed = -1
    for index, message in enumerate(view.messages):
        if view.coding and message.role != "tool" and not message.tool_calls:
            seen = {}  # a person may have edited the files, or the context was compacted, or a subagent took over
        if message.role == "user":
            user_spoke = index
            if message.tool_calls:
                seen = {}
        for move in calls.get(index, ()):
            if move.kind == "note" or move.action.result is None:
                continue
            earlier, count = seen.get(move.signature, (None, 0))
            # A rejected write is a fair reason to read again.
            rejected = write_failed if move.kind == "read" and not move.failed else -1
            if earlier is None or earlier.result != move.result or had_reason(earlier, rejected, user_spoke):
                count = 0
            elif not _UNDER_WAY.search(move.result[:100].lower()):
                yield Repeat(move, earlier, count + 1, user_spoke)
            if move.kind in ("write", "other") and not move.failed:
                seen = {}
            elif move.kind == "write":
                write_failed = index
            seen[move.signature] = (move, count + 1)
