"""Sends requests from several threads. Stops when the budget is spent or the endpoint is down."""

import threading
from dataclasses import dataclass, field

from atlas_core.annotation.judges.chat import BadReply, Reply, estimate_tokens
from atlas_core.annotation.judges.endpoint import Endpoint, NoReply, Unreachable
from atlas_core.annotation.judges.requester import ChatRequest
from atlas_core.annotation.judges.settings import KEY_VARIABLE

_MAX_FAILURES = 8  # in a row, before the endpoint counts as down
_SUSPECT_SHARE = 0.4  # of the estimate; a server that counts fewer tokens has probably cut the request


@dataclass
class Sender:
    endpoint: Endpoint
    budget: int | None = None  # tokens, in and out
    sent: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    undercounted: int = 0
    stopped: str = ""  # why nothing more is sent
    _reserved: int = 0  # the most that the requests under way can take
    _timed_out_tokens: int = 0  # the most that those which timed out can have taken
    _failures_in_a_row: int = 0
    _condition: threading.Condition = field(default_factory=threading.Condition)

    def stop(self, why: str) -> None:
        with self._condition:
            self.stopped = self.stopped or why
            self._condition.notify_all()

    def _reserve(self, max_tokens: int) -> bool:
        """Waits until the budget has space for the request. False if sending has stopped."""
        with self._condition:
            while not self.stopped:
                spent = self.prompt_tokens + self.completion_tokens + self._timed_out_tokens
                if self.budget is None or spent + self._reserved + max_tokens <= self.budget:
                    self._reserved += max_tokens
                    return True
                if self._reserved:
                    self._condition.wait()
                else:
                    self.stop(
                        f"the next request could take {max_tokens:,} tokens, and pass the budget of {self.budget:,}"
                    )
            return False

    def send(self, request: ChatRequest) -> Reply | None:
        """Returns None after `stop`."""
        max_tokens = request.tokens + request.body["max_completion_tokens"]
        if not self._reserve(max_tokens):
            return None
        try:
            reply = self.endpoint.send(request.body)
            self._count(request, reply)
            return reply
        except Unreachable as error:
            self.stop(f"{self.endpoint.url} {error}. Check --judge-url, --judge-model and {KEY_VARIABLE}")
            return None
        except NoReply as error:
            with self._condition:
                if error.timed_out:
                    self._timed_out_tokens += max_tokens * (self.endpoint.retries + 1)
                self._failures_in_a_row += 1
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
            self.prompt_tokens += reply.prompt_tokens or request.tokens
            self.completion_tokens += reply.completion_tokens or estimate_tokens(reply.raw)
            self.undercounted += 0 < (reply.prompt_tokens or 0) < request.tokens * _SUSPECT_SHARE
