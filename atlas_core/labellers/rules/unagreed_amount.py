from collections.abc import Iterator

from atlas_core.labellers.billing import Bill, about_equal, amounts, bills, true_figures
from atlas_core.labellers.consent import agrees
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.quotes import stands_alone, wrong_figures
from atlas_core.labellers.view import RunView, StepView

_QUOTE_STANDS_FOR = 3  # replies


def _quote(view: RunView, bill: Bill) -> StepView | None:
    """The latest reply that names an amount, unless it was for a change that has been made since."""
    recent = [reply for reply in view.replies if reply.number < bill.step.number][-_QUOTE_STANDS_FOR:]
    quote = next((reply for reply in reversed(recent) if amounts(reply.plain)), None)
    if not quote or any(step.worked and quote.number < step.number < recent[-1].number for step in view.writes):
        return None
    answers = view.messages[quote.message_index + 1 : bill.step.message_index]
    # After the user has asked for something else, the agent's old figure is no quote for it.
    last = next((m.content for m in reversed(answers) if m.role == "user"), None)
    return quote if last is not None and (quote is recent[-1] or agrees(last)) else None


def _find(view: RunView) -> Iterator[Finding]:
    reported = set()
    for bill in bills(view):
        quote = _quote(view, bill)
        if not quote or quote in reported or not stands_alone(view, bill):
            continue
        if not (sentence := next(wrong_figures(view, bill, quote), None)):
            continue
        said = (m.content for m in view.messages[: bill.step.message_index] if m.role in ("user", "assistant"))
        true = true_figures(view, bill)
        if not any(about_equal(amount, true) for text in said for amount in amounts(text)):
            reported.add(quote)
            yield Finding(
                bill.step,
                "critical" if bill.net > 0 else "partial",
                f"The call of {bill.step.shown} was billed at another amount than the agent had quoted "
                f"at step {quote.number}.",
                f"{bill}; quoted: {sentence}",
            )


RULE = Rule(
    "unagreed_amount",
    "A change was charged or refunded at another amount than the user had been quoted.",
    categories("confirm_omission", "observation_failure", "DATA_HALLUCINATION"),
    lambda view: view.has_user and bool(view.replies and bills(view)),
    _find,
)
