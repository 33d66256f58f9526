"""How a judge asks.

A judge is run again from its start whenever work resumes. Requests that have a stored reply get it at once, so one
function serves a live endpoint, a dry run and any number of Batch rounds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from atlas_core.annotation.judges.exchange import BadReply, Prompt, Reply, tokens_in
from atlas_core.annotation.judges.settings import Settings
from atlas_core.records import digest

T = TypeVar("T")


class Waiting(Exception):
    """The run cannot go on until a request is answered. Judges let it pass."""


@dataclass(frozen=True)
class Question:
    id: str
    body: dict[str, Any]
    tokens: int  # estimated
    expected_tokens: int


@dataclass(frozen=True)
class Failure:
    reason: str
    request: str | None = None
    reply: str = ""


class Ask:
    """One run's requests. `source` gives a reply, or None where there is none yet."""

    def __init__(self, settings: Settings, source: Callable[[Question], Reply | None]) -> None:
        self._settings, self._source = settings, source
        self._last: tuple[str | None, str] = (None, "")
        self.unanswered: list[Question] = []
        self.failures: list[Failure] = []
        self.replies = 0

    def __call__(self, prompt: Prompt) -> Reply:
        """A reply that is whole; BadReply for any other."""
        self._last = (None, "")
        body = self._settings.body(prompt)
        tokens = tokens_in([prompt.messages, prompt.tools])
        if tokens > self._settings.room:
            raise BadReply(f"too long: about {tokens:,} tokens, with room for {self._settings.room:,}; raise --context")
        # The cap on a reply's length is left out, so that raising it does not pay again for the whole replies.
        name = digest({key: value for key, value in body.items() if key != "max_completion_tokens"}, 20)
        question = Question(name, body, tokens, min(prompt.expected_tokens, self._settings.reply_tokens))
        reply = self._source(question)
        if reply is None:
            self.unanswered.append(question)
            raise Waiting
        self._last = (name, reply.raw)
        self.replies += 1
        return reply.whole()

    def each(self, prompts: Sequence[Prompt], read: Callable[[int, Reply], T]) -> list[T | None]:
        """For requests that do not depend on one another, and so share a Batch round. None marks a failure."""
        found: list[T | None] = []
        for n, prompt in enumerate(prompts):
            try:
                found.append(read(n, self(prompt)))
            except BadReply as error:
                self.blame(error)
                found.append(None)
            except Waiting:
                continue
        if self.unanswered:
            raise Waiting
        return found

    def blame(self, error: BadReply) -> None:
        """Records a failure against the latest reply, which --retry-failed will then ask for again."""
        self.failures.append(Failure(str(error), *self._last))
