"""Sends requests from several threads, within a budget, and knows when to stop."""

import threading
from dataclasses import dataclass, field

from atlas_core.annotation.judges.asking import Question
from atlas_core.annotation.judges.endpoint import Endpoint, NoReply, Unreachable
from atlas_core.annotation.judges.exchange import BadReply, Reply, tokens_in
from atlas_core.annotation.judges.settings import KEY_VARIABLE

_MOST_MISSES = 8  # in a row, before the endpoint counts as down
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
    _held: int = 0  # the most that the requests under way can take
    _lost: int = 0  # the most that those which timed out can have taken
    _misses: int = 0
    _change: threading.Condition = field(default_factory=threading.Condition)

    def stop(self, why: str) -> None:
        with self._change:
            self.stopped = self.stopped or why
            self._change.notify_all()

    def _admit(self, most: int) -> bool:
        with self._change:
            while not self.stopped:
                spent = self.prompt_tokens + self.completion_tokens + self._lost
                if self.budget is None or spent + self._held + most <= self.budget:
                    self._held += most
                    return True
                if self._held:
                    self._change.wait()
                else:
                    self.stop(f"the next request could take {most:,} tokens, and pass the budget of {self.budget:,}")
            return False

    def send(self, question: Question) -> Reply | None:
        """None once it has stopped."""
        most = question.tokens + question.body["max_completion_tokens"]
        if not self._admit(most):
            return None
        try:
            reply = self.endpoint.send(question.body)
            self._count(question, reply)
            return reply
        except Unreachable as error:
            self.stop(f"{self.endpoint.url} {error}. Check --judge-url, --judge-model and {KEY_VARIABLE}")
            return None
        except NoReply as error:
            with self._change:
                self._lost += most * (self.endpoint.retries + 1) * error.timed_out
                self._misses += 1
                if self._misses >= _MOST_MISSES:
                    self.stop(f"{_MOST_MISSES} requests in a row got no reply. {self.endpoint.url} {error}")
            raise BadReply(f"no reply: the endpoint {error}") from None
        finally:
            with self._change:
                self._held -= most
                self._change.notify_all()

    def _count(self, question: Question, reply: Reply) -> None:
        with self._change:
            self.sent, self._misses = self.sent + 1, 0
            self.prompt_tokens += reply.prompt_tokens or question.tokens
            self.completion_tokens += reply.completion_tokens or tokens_in(reply.raw)
            self.undercounted += 0 < (reply.prompt_tokens or 0) < question.tokens * _SUSPECT_SHARE
