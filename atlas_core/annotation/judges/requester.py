"""Sends one run's requests for a judge, and collects the failures.

A judge is run again from its start whenever work resumes. Requests that have a stored reply get it at once, so one
function serves a live endpoint, a dry run and any number of Batch rounds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from atlas_core.annotation.judges.chat import BadReply, Prompt, Reply, estimate_tokens
from atlas_core.annotation.judges.settings import Settings
from atlas_core.records import digest

T = TypeVar("T")


class ReplyPending(Exception):
    """The run cannot go on until a request is answered. Judges must not catch it."""


@dataclass(frozen=True)
class ChatRequest:
    id: str
    body: dict[str, Any]
    tokens: int  # estimated
    expected_tokens: int


@dataclass(frozen=True)
class Failure:
    reason: str
    request: str | None = None
    reply: str = ""


class Requester:
    """One run's requests. `source` gives a reply, or None where there is none yet."""

    def __init__(self, settings: Settings, source: Callable[[ChatRequest], Reply | None]) -> None:
        self._settings, self._source = settings, source
        self._last: tuple[str | None, str] = (None, "")
        self.unanswered: list[ChatRequest] = []
        self.failures: list[Failure] = []
        self.replies = 0

    def send(self, prompt: Prompt) -> Reply:
        """Raises BadReply if the reply is unusable, and ReplyPending if there is none yet."""
        self._last = (None, "")
        body = self._settings.body(prompt)
        tokens = estimate_tokens([prompt.messages, prompt.tools])
        if tokens > (limit := self._settings.max_prompt_tokens):
            raise BadReply(f"too long: about {tokens:,} tokens, with room for {limit:,}; raise --context")
        # The cap on a reply's length is left out, so that raising it does not pay again for complete replies.
        request_id = digest({key: value for key, value in body.items() if key != "max_completion_tokens"}, 20)
        request = ChatRequest(request_id, body, tokens, min(prompt.expected_tokens, self._settings.reply_tokens))
        reply = self._source(request)
        if reply is None:
            self.unanswered.append(request)
            raise ReplyPending
        self._last = (request_id, reply.raw)
        self.replies += 1
        return reply.validated()

    def send_all(self, prompts: Sequence[Prompt], read: Callable[[int, Reply], T]) -> list[T | None]:
        """For requests that do not depend on one another, and so share a Batch round. A failed one gives None."""
        found: list[T | None] = []
        for n, prompt in enumerate(prompts):
            try:
                found.append(read(n, self.send(prompt)))
            except BadReply as error:
                self.record_failure(error)
                found.append(None)
            except ReplyPending:
                continue
        if self.unanswered:
            raise ReplyPending
        return found

    def record_failure(self, error: BadReply) -> None:
        """Records a failure against the latest reply, which --retry-failed will then ask for again."""
        self.failures.append(Failure(str(error), *self._last))
