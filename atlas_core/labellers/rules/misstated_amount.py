import re
from collections.abc import Iterator

from atlas_core.labellers.billing import Bill, bills
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.quotes import ASIDE, CHARGE, DONE, REFUND, stands_alone, writes_around, wrong_figures
from atlas_core.labellers.view import RunView, StepView

_DENIED = re.compile(r"\b(?:no|not|any)\b|n't")


def _wrong_direction(view: RunView, bill: Bill, reply: StepView) -> Iterator[str]:
    """A charge reported where only refunds were made, or the reverse."""
    said, unsaid = (CHARGE, REFUND) if bill.net < 0 else (REFUND, CHARGE)
    around = writes_around(view, bill)
    mixed = any(entry * bill.net < 0 for other in bills(view) if other.step in around for entry in other.entries)
    for sentence in () if mixed or unsaid.search(reply.lowered) else reply.sentences:
        lowered = sentence.lower()
        if said.search(lowered) and DONE.search(lowered) and not (ASIDE.search(lowered) or _DENIED.search(lowered)):
            yield sentence


def _find(view: RunView) -> Iterator[Finding]:
    reported = set()
    for bill in bills(view):
        reply = next((reply for reply in view.replies if reply.number > bill.step.number), None)
        if not reply or reply in reported or not stands_alone(view, bill):
            continue
        # A reply that goes on to propose another change also has that change's price.
        moved_on = reply.decision in ("ASK", "CONFIRM") or view.steps[reply.number - 2].kind == "read"
        figures = (s for s in wrong_figures(view, bill, reply) if not moved_on or DONE.search(s.lower()))
        if sentence := next(_wrong_direction(view, bill, reply), None) or next(figures, None):
            reported.add(reply)
            yield Finding(
                reply,
                "partial",
                f"The agent reported another charge or refund than the result of step {bill.step.number} shows.",
                f"{bill}; said: {sentence}",
            )


RULE = Rule(
    "misstated_amount",
    "The agent reported a charge or refund that differs from the one billed, in its amount or its direction.",
    categories("hallucination", "observation_failure", "DATA_HALLUCINATION"),
    lambda view: bool(view.replies and bills(view)),
    _find,
)
