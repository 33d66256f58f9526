"""The counts of a judging job, or of a dry run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from atlas_core.annotation.judges.chat import CUT_SHORT

if TYPE_CHECKING:
    from atlas_core.annotation.judges.engine import Attempt
    from atlas_core.annotation.judges.requester import ChatRequest, Failure
    from atlas_core.annotation.judges.sender import Sender

_CUT_NOTE = (
    "The endpoint read only a part of some prompts. Raise its context (for Ollama, OLLAMA_CONTEXT_LENGTH), or give "
    "--context its true limit. Those are asked again the next time."
)


@dataclass
class JudgeSummary:
    labellers: list[str] = field(default_factory=list)
    runs: int = 0  # selected
    ineligible: int = 0  # left out because they lack what the judge reads
    judged: int = 0
    failed: int = 0  # runs with a failed check, in whole or in part
    reasons: Counter[str] = field(default_factory=Counter)
    reused: int = 0  # stored replies
    requests: int = 0  # sent; in a dry run or an export, still to be sent
    prompt_tokens: int = 0  # likewise: as the endpoint counted them, or estimated
    completion_tokens: int = 0
    max_completion_tokens: int = 0  # if every reply still to come is as long as it may be
    stopped: str = ""  # why it ended early
    notes: list[str] = field(default_factory=list)
    first_request: dict[str, Any] | None = field(default=None, repr=False)  # the body of the first still to be sent
    first_runs: list[str] = field(default_factory=list)  # the ids of the first five in the order of judging

    @property
    def waiting(self) -> int:
        return self.runs - self.judged - self.failed

    def cost(self, price_in: float, price_out: float, most: bool = False) -> float:
        """At these prices for a million tokens."""
        written = self.max_completion_tokens if most else self.completion_tokens
        return (self.prompt_tokens * price_in + written * price_out) / 1e6

    def add_planned(self, request: "ChatRequest", reply_tokens: int) -> None:
        self.first_request = self.first_request or request.body
        self.requests += 1
        self.prompt_tokens += request.tokens
        self.completion_tokens += request.expected_tokens
        self.max_completion_tokens += reply_tokens

    def add_attempts(self, attempts: Mapping[int, "Attempt"]) -> None:
        for attempt in attempts.values():
            if attempt.judgement:
                self.failed += bool(attempt.failures)
                self.judged += not attempt.failures
                self.add_failures(attempt.failures)

    def add_sent(self, sender: "Sender") -> None:
        self.requests, self.stopped = sender.sent, sender.stopped
        self.prompt_tokens, self.completion_tokens = sender.prompt_tokens, sender.completion_tokens
        self.notes += sender.endpoint.dialect.notes

    def add_failures(self, failures: Sequence["Failure"]) -> None:
        self.reasons.update(failure.reason.partition(":")[0] for failure in failures)
        if self.reasons[CUT_SHORT] and _CUT_NOTE not in self.notes:
            self.notes.append(_CUT_NOTE)
