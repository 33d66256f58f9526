"""Sends requests from several threads. Stops when the budget is spent or the endpoint is down."""

import threading
from dataclasses import dataclass, field

from atlas_core.annotation.judges.chat import FILTERED, NO_IMAGES, BadReply, Reply, estimate_tokens
from atlas_core.annotation.judges.endpoint import Endpoint, NoReply, Unreachable
from atlas_core.annotation.judges.requester import ChatRequest
from atlas_core.annotation.judges.settings import LIMIT_FIELD

_MAX_FAILURES = 8  # in a row, before the endpoint counts as down
INTERRUPTED = "interrupted"


@dataclass
class Sender:
    endpoint: Endpoint
    budget: int | None = None  # tokens, in and out
    interrupt: threading.Event | None = None  # any thread may set it
    sent: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    stopped: str = ""  # why nothing more is sent
    _reserved: int = 0  # the most that the requests under way can take
    _timed_out_tokens: int = 0  # the most that those which timed out can have taken
    _longest_reply: int | None = None
    _failures_in_a_row: int = 0
    _condition: threading.Condition = field(default_factory=threading.Condition)

    def stop(self, why: str) -> None:
        with self._condition:
            self.stopped = self.stopped or why
            self._condition.notify_all()

    def _reserve(self, request: ChatRequest) -> int | None:
        """Waits until the budget has space for the request, and gives the most that it can take. None after a stop.

        Some endpoints reason, or write, past the limit. So under a budget the first request goes alone, and each
        later one is taken to need as much as the longest reply so far.
        """
        with self._condition:
            while True:
                if self.interrupt and self.interrupt.is_set():
                    self.stop(INTERRUPTED)
                if self.stopped:
                    return None
                most: int = request.tokens + max(request.body[LIMIT_FIELD], self._longest_reply or 0)
                spent = self.prompt_tokens + self.completion_tokens + self._timed_out_tokens + self._reserved
                first_is_under_way = self._reserved and self._longest_reply is None
                if self.budget is None or (spent + most <= self.budget and not first_is_under_way):
                    self._reserved += most
                    return most
                if self._reserved:
                    self._condition.wait()
                else:
                    self.stop(f"the next request could take {most:,} tokens, and pass the budget of {self.budget:,}")

    def send(self, request: ChatRequest, failed_before: bool = False) -> Reply | None:
        """Returns None after `stop`. A resume meets all earlier failures in a row, which is no sign of an outage."""
        if (max_tokens := self._reserve(request)) is None:
            return None
        try:
            reply = self.endpoint.send(request.body)
            self._count(request, reply)
            return reply
        except Unreachable as error:
            self.stop(f"{self.endpoint.url} {error}. Check --judge-url, --judge-model and {self.endpoint.key_name}")
            return None
        except NoReply as error:
            with self._condition:
                if error.timed_out:
                    self._timed_out_tokens += max_tokens * (self.endpoint.retries + 1)
                self._failures_in_a_row += not (error.rejected and failed_before)
                if self._failures_in_a_row >= _MAX_FAILURES:
                    self.stop(f"{_MAX_FAILURES} requests in a row got no reply. {self.endpoint.url} {error}")
            raise BadReply(f"no reply: the endpoint {error}") from None
        finally:
            with self._condition:
                self._reserved -= max_tokens
                self._condition.notify_all()

    def _count(self, request: ChatRequest, reply: Reply) -> None:
        with self._condition:
            self.sent, self._failures_in_a_row = self.sent + 1, 0
            if reply.finish_reason in (FILTERED, NO_IMAGES) and reply.prompt_tokens is None:  # no model read it
                return
            written = reply.completion_tokens or estimate_tokens(reply.raw)
            self.prompt_tokens += reply.prompt_tokens or request.tokens
            self.completion_tokens += written
            self._longest_reply = max(self._longest_reply or 0, written)
