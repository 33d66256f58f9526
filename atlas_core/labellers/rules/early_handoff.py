from collections.abc import Iterator
from functools import lru_cache

from atlas_core.labellers.clauses.verdicts import forbidden_in_key
from atlas_core.labellers.departures import pending_at_handoff, record_id
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.expected import describe_expected, handoff, has_answer_key
from atlas_core.labellers.mentions import mentions
from atlas_core.labellers.prefiltered_regex import PrefilteredRegex
from atlas_core.labellers.values import display_name
from atlas_core.labellers.view import RunView, StepView
from atlas_core.records import ExpectedAction

_MENTIONS_PERSON = PrefilteredRegex(
    r"\b(?:human|supervisor|manager|representative|escalat|transfer (?:me|you)|someone else)",
    literals="human|supervisor|manager|representative|escalat|transfer |someone else",
)


def _requested(view: RunView, step: StepView) -> bool:
    """Whether the user, and not the agent, was the first to speak of another person."""
    spoken = (m for m in view.messages[: step.message_index] if m.role in ("user", "assistant"))
    return next((m.role == "user" for m in spoken if _MENTIONS_PERSON.search(m.content.lower())), False)


def _checked_first(view: RunView, step: StepView, expected: ExpectedAction) -> bool:
    """Whether the agent had made the check that this write depends on, and so may have found it forbidden."""
    checks = {name for group in view.procedure.tool(expected.name).after for name in group}
    record = record_id(view, expected.arguments)
    checked = any(
        call.name in checks and call.worked and call.message_index < step.message_index for call in view.calls
    )
    return checked and (record is None or mentions(view).opened(record, step.message_index))


def _open_work(view: RunView) -> list[ExpectedAction]:
    """Less what the policy forbids, which the agent was right to leave."""
    pending = pending_at_handoff(view)
    forbidden = forbidden_in_key(view) if pending else []
    return [expected for expected in pending if expected not in forbidden]


@lru_cache(maxsize=1)  # a rule and a hint both ask
def is_unprompted(view: RunView, step: StepView) -> bool:
    refused = any(reply.decision == "REFUSE" and reply.message_index < step.message_index for reply in view.replies)
    if refused or _requested(view, step) or not _open_work(view):
        return False
    return not any(_checked_first(view, step, expected) for expected in pending_at_handoff(view))


def _find(view: RunView) -> Iterator[Finding]:
    step, pending = handoff(view), _open_work(view)
    if step and pending and is_unprompted(view, step):
        yield Finding(
            step,
            "critical",
            f"The agent chose to hand off with expected work ({display_name(pending[0].name)}) still open.",
            describe_expected(pending[0]),
        )


RULE = Rule(
    "early_handoff",
    "In a failed run, the agent handed off of its own accord, with expected changes neither made nor declined.",
    categories("premature_stop"),
    has_answer_key,
    _find,
)
