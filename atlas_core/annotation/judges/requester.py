"""Sends one run's requests for a judge, and collects the failures.

A judge is run again from its start whenever work resumes. Requests that have a stored reply get it at once, so one
function serves a live endpoint, a dry run and any number of Batch rounds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace as replace_fields

from atlas_core.annotation.judges.chat import CUT_SHORT, BadReply, Prompt, Reply, TwoAnswers, estimate_tokens
from atlas_core.annotation.judges.settings import LIMIT_FIELD, Settings
from atlas_core.paths import DATA_DIR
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
    prompt: Prompt


@dataclass(frozen=True)
class Failure:
    reason: str
    request: str | None = None
    reply: str = ""


def _repair_prompt(prompt: Prompt, reply: Reply, error: BadReply) -> Prompt:
    text = (DATA_DIR / "prompts" / "repair-v1.txt").read_text(encoding="utf-8").strip()
    said = replace_fields(reply, tool_calls=()).message()
    messages = [*prompt.messages, said, {"role": "user", "content": text.replace("$problems", str(error))}]
    return replace(prompt, messages=messages, expected_tokens=estimate_tokens(reply.content), is_repair=True)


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
        body, tokens = self._settings.body(prompt), prompt.tokens
        if prompt.is_repair:  # it holds the first reply, which took some of the room that is kept for one
            body[LIMIT_FIELD] = min(self._settings.reply_tokens, self._settings.context - tokens)
        elif tokens > (limit := self._settings.max_prompt_tokens):
            raise BadReply(f"too long: about {tokens:,} tokens, with room for {limit:,}; raise --context")
        # The cap on a reply's length is left out, so that raising it does not pay again for complete replies.
        request_id = digest({key: value for key, value in body.items() if key != LIMIT_FIELD}, 20)
        request = ChatRequest(
            request_id, body, tokens, min(prompt.expected_tokens, self._settings.reply_tokens), prompt
        )
        reply = self._source(request)
        if reply is None:
            self.unanswered.append(request)
            raise ReplyPending
        self._last = (request_id, reply.raw)
        self.replies += 1
        if prompt.was_cut_for(reply):
            raise BadReply(f"{CUT_SHORT}: the endpoint read {reply.prompt_tokens:,} tokens of about {tokens:,}")
        return reply.validated()

    def ask(self, prompt: Prompt, read: Callable[[Reply], T]) -> T:
        """What `read` makes of the reply. If that raises BadReply, the model has one turn to repair its answer."""
        return self.repaired(prompt, self.send(prompt), read)

    def repaired(self, prompt: Prompt, reply: Reply, read: Callable[[Reply], T]) -> T:
        """Like `ask`, for the prompt that was sent last, and its reply."""
        try:
            return read(reply)
        except BadReply as error:
            repair = _repair_prompt(prompt, reply, error)
            if isinstance(error, TwoAnswers) or repair.tokens + repair.expected_tokens > self._settings.context:
                raise
        return read(self.send(repair))

    def send_all(self, prompts: Sequence[Prompt], read: Callable[[int, Reply], T]) -> list[T | None]:
        """For requests that do not depend on one another, and so share a Batch round. A failed one gives None."""
        found: list[T | None] = []
        for n, prompt in enumerate(prompts):
            try:
                found.append(self.ask(prompt, partial(read, n)))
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
