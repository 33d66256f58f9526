from collections.abc import Iterator
from functools import lru_cache

from atlas_core.labellers.departures import open_at_handoff, record_of
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.expected import handoff, has_reference, quoted
from atlas_core.labellers.mentions import mentions
from atlas_core.labellers.prefiltered_regex import PrefilteredRegex
from atlas_core.labellers.values import shown
from atlas_core.labellers.view import Move, RunView
from atlas_core.records import ExpectedAction

_A_PERSON = PrefilteredRegex(
    r"\b(?:human|supervisor|manager|representative|escalat|transfer (?:me|you)|someone else)",
    cues="human|supervisor|manager|representative|escalat|transfer |someone else",
)


def _requested(view: RunView, move: Move) -> bool:
    """Whether the user, and not the agent, was the first to speak of another person."""
    spoken = (m for m in view.messages[: move.at] if m.role in ("user", "assistant"))
    return next((m.role == "user" for m in spoken if _A_PERSON.search(m.content.lower())), False)


def _weighed(view: RunView, move: Move, expected: ExpectedAction) -> bool:
    """Whether the agent had made the check that this write depends on, and so may have found it barred."""
    checks = {name for group in view.procedure.tool(expected.name).after for name in group}
    record = record_of(view, expected.arguments)
    checked = any(call.name in checks and call.worked and call.at < move.at for call in view.calls)
    return checked and (record is None or mentions(view).opened(record, move.at))


@lru_cache(maxsize=1)  # a rule and a hint both ask
def groundless(view: RunView, move: Move) -> bool:
    refused = any(reply.step.decision == "REFUSE" and reply.at < move.at for reply in view.replies)
    return not (refused or _requested(view, move) or any(_weighed(view, move, e) for e in open_at_handoff(view)))


def _find(view: RunView) -> Iterator[Finding]:
    move, still_open = handoff(view), open_at_handoff(view)
    if move and still_open and groundless(view, move):
        yield Finding(
            move,
            "critical",
            f"The agent chose to hand off with expected work ({shown(still_open[0].name)}) still open.",
            quoted(still_open[0]),
        )


RULE = Rule(
    "early_handoff",
    "In a failed run, the agent handed off of its own accord, with expected changes neither made nor declined.",
    categories("premature_stop"),
    has_reference,
    _find,
)
