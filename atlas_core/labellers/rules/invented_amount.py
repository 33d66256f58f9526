import re
from collections.abc import Iterator
from functools import lru_cache

from atlas_core.labellers.billing import AMOUNT, NUMERAL, cents
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.prefiltered_regex import PrefilteredRegex
from atlas_core.labellers.values import gives_example
from atlas_core.labellers.view import RunView, StepView

_NUMBER = re.compile(NUMERAL)
_AFTER_SIGN = PrefilteredRegex(rf"[$€£]({NUMERAL})", literals="$|€|£")
_CURRENCY_WORD = PrefilteredRegex("USD|EUR|GBP|dollars|euros", literals="USD|EUR|GBP|dollars|euros")
_COMPUTED = re.compile(
    r"total|differen|sum\b|remain|left|refund|sav(?:e|ing)|extra|addition|more|less|cheaper|[=+×*%~]|\bx\b"
    r"|net\b|about|around|approx|estimat|rough|average|combined|overall|both|all\b|each|per\b|charge"
    r"|upgrade|after|new|\bif\b|would|under|over|up to|spen[dt]|owe|pay|cover"
)
_MAX_MULTIPLE = 14  # nights, seats or items that a price is commonly multiplied by
_MAX_TERMS = 2000  # among more numbers than this, any amount can be explained


def _derivable(amount: int, known: set[int]) -> bool:
    if amount in known or len(known) > _MAX_TERMS:
        return True
    units = [amount // times for times in range(1, _MAX_MULTIPLE + 1) if amount % times == 0]
    return any(unit in known for unit in units) or any(
        amount - term in known or amount + term in known or abs(amount - term) < 100 for term in known
    )


def _numbers(text: str) -> frozenset[int]:
    return frozenset(map(cents, set(_NUMBER.findall(text))))


_prompt_numbers = lru_cache(maxsize=8)(_numbers)  # many runs share a system prompt or a policy


def _stated_amounts(step: StepView) -> list[tuple[str, list[int]]]:
    """The sentences that may hold amounts, with those."""
    text = step.action.text
    if _CURRENCY_WORD.may_match(f"{text} {step.plain}"):
        sentences = step.sentences if AMOUNT.search(text) else []
        return [(s, [cents(a or b) for a, b in found]) for s in sentences if (found := AMOUNT.findall(s))]
    sentences = _AFTER_SIGN.candidates(step.sentences) if _AFTER_SIGN.search(text) else []
    return [(s, list(map(cents, _AFTER_SIGN.pattern.findall(s)))) for s in sentences]


def _explained(amounts: list[int], known: set[int], unread: list[str]) -> bool:
    """Reads earlier texts into `known`, the latest first, until it holds the amounts."""
    while unread and not known.issuperset(amounts):
        known |= _numbers(unread.pop())
    return all(_derivable(amount, known) for amount in amounts)


def _find(view: RunView) -> Iterator[Finding]:
    known = {0, *_prompt_numbers(view.policy)}
    unread = [] if view.has_user else [view.task.instruction]
    replies = {step.message_index: step for step in view.replies}
    for index, message in enumerate(view.messages):
        for sentence, amounts in _stated_amounts(replies[index]) if index in replies else ():
            if known.issuperset(amounts):
                continue
            if not (
                _COMPUTED.search(sentence.lower()) or _explained(amounts, known, unread) or gives_example(sentence)
            ):
                yield Finding(
                    replies[index],
                    "partial",
                    "The agent stated an amount that is in no earlier message or result, "
                    "and is no simple sum, difference or multiple of the numbers there.",
                    sentence,
                )
                break
            known.update(amounts)
        if message.role == "system":
            known |= _prompt_numbers(message.content)
        else:
            unread.append(message.content)
        if message.reasoning:
            unread.append(message.reasoning)


RULE = Rule(
    "invented_amount",
    "The agent quoted an amount of money that nothing earlier shows or simply yields.",
    categories("hallucination", "observation_failure", "DATA_HALLUCINATION"),
    lambda view: view.records_all_inputs and bool(view.replies),
    _find,
    hint=True,  # agents compute in more ways than it can follow
)
