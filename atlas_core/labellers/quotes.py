"""Finds where the agent says what is charged or refunded, and compares that with a bill."""

import re

from atlas_core.labellers.billing import Bill, about_equal, amounts, bills, true_figures
from atlas_core.labellers.view import RunView, StepView

CHARGE = re.compile(r"\b(?:charg|billed|debited|deducted|payment (?:of|for)\b)")
REFUND = re.compile(r"\b(?:refund|credited|reimburs|back to|savings)")
DONE = re.compile(r"\b(?:been|was|were|i've|i have|successfully)\b")
# Not about this bill, or not all of it, or only a guess.
ASIDE = re.compile(
    r"[?~]|\b(?:per|each|if|would|original(?:ly)?(?! (?:form|method|credit|gift|card|payment(?! was| of|:)))|previous"
    r"|already|balance|remain\w{0,3}|no (?:\w{1,12} )?(?:charge|refund|cost)|non-?refundable|approx\w{0,9}|about"
    r"|around|likely|priced at|for one|estimated?|expect\w{0,2})\b"
)
_DIFFERENCE = re.compile(r"\b(?:diff(?:erence)?\b|(?:additional|extra|upgrade) (?:cost|price|amount)|you (?:pay|owe))")
_WHOLE_PRICE = re.compile(r"\btotal(?: cost| price| fare| paid|:)(?! diff)|\bnew (?:total|price)")
_MAX_PARTS = 6


def _states_bill(sentence: str, bill: Bill) -> bool:
    if ASIDE.search(sentence):
        return False
    if _WHOLE_PRICE.search(sentence):  # which is the bill only for a purchase, and not for a change to one
        return bill.balance == bill.net or (" charged" in sentence and not _DIFFERENCE.search(sentence))
    if bill.balance == 0:  # all was paid back, so a price beside it is for something else
        return bool(REFUND.search(sentence))
    return bool(CHARGE.search(sentence) or REFUND.search(sentence) or _DIFFERENCE.search(sentence))


def _add_up(parts: list[int], true: set[int]) -> bool:
    """Whether some of these charges and refunds, as for several items, come to a true figure."""
    sums = {0}
    for part in parts[:_MAX_PARTS]:
        sums |= {total + signed for total in sums for signed in (part, -part)}
    return any(figure and figure + error in sums for figure in true for error in (-1, 0, 1))


def wrong_figures(view: RunView, bill: Bill, reply: StepView) -> list[str]:
    """The sentences that give the bill another amount, last first, in a reply that nowhere has the true one."""
    stated, true = amounts(reply.plain), true_figures(view, bill)
    if not stated or any(about_equal(amount, true) for amount in stated):
        return []
    found = {s: figures for s in reply.sentences if any(figures := amounts(s)) and _states_bill(s.lower(), bill)}
    if len(found) > 1 and _add_up([figures[-1] for figures in found.values()], true):
        return []
    others = {amount for other in bills(view) for amount in true_figures(view, other)}
    return [s for s, figures in reversed(found.items()) if not any(about_equal(a, others) for a in figures)]


def writes_around(view: RunView, bill: Bill) -> list[StepView]:
    """The writes that went through between the same two replies as the bill's."""
    before = max((reply.number for reply in view.replies if reply.number < bill.step.number), default=0)
    after = min(
        (reply.number for reply in view.replies if reply.number > bill.step.number), default=len(view.steps) + 1
    )
    return [step for step in view.writes if step.worked and before < step.number < after]


def stands_alone(view: RunView, bill: Bill) -> bool:
    """False beside a write to another record whose result shows no bill: an amount may then be for that."""
    billed = {other.step for other in bills(view)}
    return all(step in billed or bill.record in step.named_arguments.values() for step in writes_around(view, bill))
