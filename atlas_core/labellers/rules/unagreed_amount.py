from collections.abc import Iterator
from itertools import chain

from atlas_core.labellers.billing import ROUNDING, Bill, about_equal, amounts, bills, true_figures
from atlas_core.labellers.consent import agrees
from atlas_core.labellers.departures import record_id
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.quotes import stands_alone, wrong_figures
from atlas_core.labellers.values import leaves, number
from atlas_core.labellers.view import RunView, StepView

_QUOTE_STANDS_FOR = 3  # replies


def _quote(view: RunView, bill: Bill) -> StepView | None:
    """The latest reply that names an amount, unless it was for a change that has been made since."""
    recent = [reply for reply in view.replies if reply.number < bill.step.number][-_QUOTE_STANDS_FOR:]
    quote = next((reply for reply in reversed(recent) if amounts(reply.plain)), None)
    if not quote or any(step.worked and quote.number < step.number < recent[-1].number for step in view.writes):
        return None
    records = {record_id(view, step.named_arguments) for step in view.calls}
    named = {record for record in records if record and record in quote.plain}
    if named and bill.record in records - named:
        return None  # it is about another record
    answers = view.messages[quote.message_index + 1 : bill.step.message_index]
    # After the user has asked for something else, the agent's old figure is no quote for it.
    last = next((m.content for m in reversed(answers) if m.role == "user"), None)
    return quote if last is not None and (quote is recent[-1] or agrees(last)) else None


def _wrong_quote(view: RunView, bill: Bill) -> tuple[StepView, str] | None:
    quote = _quote(view, bill)
    wrong = wrong_figures(view, bill, quote) if quote and stands_alone(view, bill) else []
    return (quote, f"quoted: {wrong[0]}") if quote and wrong else None


def _lower_attempt(view: RunView, bill: Bill, answered: int) -> tuple[StepView, str] | None:
    """A rejected try to pay less, since the user last spoke: the agent learnt the price, and did not ask again."""
    for step in view.writes:
        if step.failed and step.name == bill.step.name and answered < step.message_index < bill.step.message_index:
            offered = 100 * sum(number(value) or 0 for name, value in leaves(step.arguments) if name == "amount")
            if 0 < offered <= bill.net - ROUNDING:
                return step, f"first tried: {offered / 100:,.2f}"
    return None


def _find(view: RunView) -> Iterator[Finding]:
    reported = set()
    for bill in bills(view):
        earlier = view.messages[: bill.step.message_index]
        answered = max((n for n, message in enumerate(earlier) if message.role == "user"), default=0)
        found = _wrong_quote(view, bill) or _lower_attempt(view, bill, answered)
        if not found or found[0] in reported:
            continue
        said = (amounts(m.content) for m in earlier[: answered + 1] if m.role in ("user", "assistant"))
        true = true_figures(view, bill)
        if (stated := list(chain(*said))) and not any(about_equal(amount, true) for amount in stated):
            reported.add(found[0])
            yield Finding(
                bill.step,
                "critical" if bill.net > 0 else "partial",
                f"The call of {bill.step.shown} was billed at an amount that the user had not been told, and that "
                f"differs from the agent's own figure at step {found[0].number}.",
                f"{bill}; {found[1]}",
            )


RULE = Rule(
    "unagreed_amount",
    "A change was charged or refunded at another amount than the user had been quoted.",
    categories("confirm_omission", "observation_failure", "DATA_HALLUCINATION"),
    lambda view: view.has_user and bool(view.replies and bills(view)),
    _find,
)
