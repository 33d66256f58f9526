"""The first message of a run that contains a token."""

from collections.abc import Iterable
from functools import lru_cache
from math import inf

from atlas_core.labellers.values import tokens


@lru_cache(maxsize=8)
def prompt_tokens(prompt: str) -> frozenset[str]:
    """For a system prompt or a policy, which many runs share."""
    return frozenset(tokens(prompt))


class FirstSeen:
    """Takes (message index, text) pairs in order, and tokenizes only as many as the lookups need."""

    def __init__(self, texts: Iterable[tuple[int, str]]) -> None:
        self._unread = iter(texts)
        self._first: dict[str, int] = {}

    def index(self, token: str) -> float:
        """The index of the first message with this token, or infinity if there is none."""
        first = self._first
        if token not in first:
            for index, text in self._unread:
                for each in tokens(text):
                    if each not in first:
                        first[each] = index
                if token in first:
                    break
        return first.get(token, inf)
