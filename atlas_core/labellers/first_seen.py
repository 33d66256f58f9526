"""Where in a run a token first turns up."""

from collections.abc import Iterable
from functools import lru_cache
from math import inf

from atlas_core.labellers.values import tokens


@lru_cache(maxsize=8)
def prompt_tokens(prompt: str) -> frozenset[str]:
    """For a system prompt or a policy, which many runs share."""
    return frozenset(tokens(prompt))


class FirstSeen:
    """Takes messages' places and texts, in order, and reads only as far as the questions need."""

    def __init__(self, texts: Iterable[tuple[int, str]]) -> None:
        self._unread = iter(texts)
        self._first: dict[str, int] = {}

    def at(self, token: str) -> float:
        """Infinite for a token that is in none of them."""
        first = self._first
        if token not in first:
            for index, text in self._unread:
                for each in tokens(text):
                    if each not in first:
                        first[each] = index
                if token in first:
                    break
        return first.get(token, inf)
