import re
from collections.abc import Iterator

from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.values import gives_example
from atlas_core.labellers.view import RunView

_FIGURE = r"\d{1,12}(?:,\d{3}){0,4}(?:\.\d{1,9})?"
_NUMBER = re.compile(_FIGURE)
_AMOUNT = re.compile(rf"(?:[$€£]|\b(?:USD|EUR|GBP) )({_FIGURE})|({_FIGURE}) ?(?:USD|EUR|GBP|dollars|euros)\b")
_COMPUTED = re.compile(
    r"total|differen|sum\b|remain|left|refund|sav(?:e|ing)|extra|addition|more|less|cheaper|[=+×*%~]|\bx\b"
    r"|net\b|about|around|approx|estimat|rough|average|combined|overall|both|all\b|each|per\b|charge"
    r"|upgrade|after|new|\bif\b|would|under|over|up to|spen[dt]|owe|pay|cover"
)
_MOST_MULTIPLE = 14  # nights, seats or items that a price is commonly multiplied by
_MOST_TERMS = 2000  # among more numbers than this, any amount can be explained


def _cents(figure: str) -> int:
    return round(float(figure.replace(",", "")) * 100)


def _derivable(amount: int, known: set[int]) -> bool:
    if amount in known or len(known) > _MOST_TERMS:
        return True
    units = [amount // times for times in range(1, _MOST_MULTIPLE + 1) if amount % times == 0]
    return any(unit in known for unit in units) or any(
        amount - term in known or amount + term in known or abs(amount - term) < 100 for term in known
    )


def _find(view: RunView) -> Iterator[Finding]:
    known = {0}
    unread = [view.policy, "" if view.has_user else view.task.instruction]
    replies = {move.at: move for move in view.replies}
    for index, message in enumerate(view.messages):
        move = replies.get(index)
        for sentence in move.sentences if move and _AMOUNT.search(message.content) else ():
            amounts = [_cents(before or after) for before, after in _AMOUNT.findall(sentence)]
            if amounts and not _COMPUTED.search(sentence.lower()) and not gives_example(sentence):
                known.update(map(_cents, set(_NUMBER.findall("\n".join(unread)))))
                unread = []
                if not all(_derivable(amount, known) for amount in amounts):
                    yield Finding(
                        move,
                        "partial",
                        "The agent stated an amount that is in no earlier message or result, "
                        "and is no simple sum, difference or multiple of the numbers there.",
                        sentence,
                    )
                    break
            known.update(amounts)
        unread += [message.content, message.reasoning]


RULE = Rule(
    "invented_amount",
    "The agent quoted an amount of money that nothing earlier shows or simply yields.",
    categories("hallucination", "observation_failure", "DATA_HALLUCINATION"),
    lambda view: view.shows_sources and bool(view.replies),
    _find,
    hint=True,  # agents compute in more ways than it can follow
)
