"""Which role first mentioned a value, and in which message."""

from functools import lru_cache
from itertools import accumulate

from atlas_core.labellers.values import leaves, tokens
from atlas_core.labellers.view import RunView


class Mentions:
    def __init__(self, view: RunView) -> None:
        self._first_seen = view.first_seen_by_role
        self._opened = {
            str(value): step.message_index
            for step in reversed(view.calls)
            if step.kind == "read" and step.worked
            for _, value in leaves(step.arguments)
        }

    def first(self, role: str, identifier: str) -> float:
        """Goes by the identifier's last part, as people drop the `order_` of `order_123456`."""
        return self._first_seen[role].index("".join(tokens(identifier)[-1:]))

    def mentioned(self, role: str, identifier: str, before: int) -> bool:
        return self.first(role, identifier) < before

    def opened(self, record: str, before: int) -> bool:
        """Whether the agent had looked this record up."""
        return self._opened.get(record, before) < before


@lru_cache(maxsize=1)  # several rules ask about the same run in turn
def mentions(view: RunView) -> Mentions:
    return Mentions(view)


@lru_cache(maxsize=1)
def _user_lines(view: RunView) -> tuple[str, list[int]]:
    """All that the user said, and how much of it comes before each message."""
    lines = [f"{m.content}\n".lower().replace("’", "'") if m.role == "user" else "" for m in view.messages]
    return "".join(lines), list(accumulate(map(len, lines), initial=0))


def user_text_before(view: RunView, before: int) -> str:
    text, lengths = _user_lines(view)
    return text[: lengths[before]].removesuffix("\n")
