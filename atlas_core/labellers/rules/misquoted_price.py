import re
from collections.abc import Iterator
from typing import Any

from atlas_core.labellers.billing import ROUNDING, amounts, parsed
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.identifiers import is_identifier
from atlas_core.labellers.values import leaves
from atlas_core.labellers.view import RunView

_WORD = re.compile(r"\b[A-Za-z0-9]{5,20}\b")
_SIGN = re.compile("[$€£]")
_SUM = re.compile(r" [+=] |(?i:total)")
_PRICE_FIELD = re.compile(r"prices?|fares?|cost")
# The amount is worked out from the price, or is not the price.
_DERIVED = re.compile(
    r"total|diff|refund|sav(?:e|ing)|extra|addition|more|less|cheaper|[=+×*~?]|\bx\d? |upgrad|fee|charg|pa(?:y|id)|balance"
    r"|certificate|card|\bbag|insur|approx|about|around|estimat|under|over|budget|combined|both|via\b|connect|one.stop|then"
)
_MAX_MULTIPLE = 9  # people or items that a price may have been multiplied by


def _prices(value: Any) -> Iterator[tuple[str, set[int]]]:
    """Each id in a result that has a price beside it, with those prices."""
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, list):
            stack += item
        elif isinstance(item, dict):
            stack += [inner for inner in item.values() if isinstance(inner, list | dict)]
            listed = [inner for name, inner in item.items() if _PRICE_FIELD.fullmatch(name)]
            if prices := {round(n * 100) for _, n in leaves(listed) if type(n) in (int, float) and abs(n) < 1e12}:
                yield from ((name, prices) for name in item.values() if isinstance(name, str) and name.isalnum())


def _quoted(sentence: str) -> list[tuple[str, int]]:
    """Each id with the one amount that follows it. If an id has none, an amount may be for several."""
    names = [match for match in _WORD.finditer(sentence) if is_identifier(match[0])]
    if not names or _DERIVED.search(sentence[: names[0].start()].lower()) or amounts(sentence[: names[0].start()]):
        return []
    ends = [match.start() for match in names[1:]] + [len(sentence)]
    parts = [_SUM.split(sentence[name.end() : end])[0] for name, end in zip(names, ends, strict=True)]
    if any(len(amounts(part)) != 1 or _DERIVED.search(part.lower()) for part in parts):
        return []
    return [(name[0], amounts(part)[0]) for name, part in zip(names, parts, strict=True)]


def _find(view: RunView) -> Iterator[Finding]:
    known: dict[str, set[int]] = {}
    unread: list[str] = []
    for step in view.steps:
        unread.append(step.result)
        priced = [s for s in step.sentences if _SIGN.search(s)] if _SIGN.search(step.plain) else []
        for sentence, name, amount in ((s, *pair) for s in priced for pair in _quoted(s)):
            while unread:
                for listed, prices in _prices(parsed(unread.pop())):
                    known.setdefault(listed, set()).update(prices)
            multiples = {price * n for price in known.get(name, ()) for n in range(1, _MAX_MULTIPLE + 1)}
            if multiples and amount and all(abs(amount - true) > ROUNDING for true in multiples):
                shown = ", ".join(f"{price / 100:g}" for price in sorted(known[name])[:6])
                yield Finding(
                    step,
                    "partial",
                    "The agent gave an item a price that none of the results which list it has.",
                    f"{name} is listed at {shown}; said: {sentence}",
                )
                return


RULE = Rule(
    "misquoted_price",
    "The agent gave an item another price than its own results list for it.",
    categories("hallucination", "observation_failure", "DATA_HALLUCINATION"),
    lambda view: view.records_all_inputs and bool(view.replies) and any('"price' in step.result for step in view.calls),
    _find,
)
