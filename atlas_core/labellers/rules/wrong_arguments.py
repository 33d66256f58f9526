import re
from collections.abc import Iterator
from typing import Any

from atlas_core.labellers.departures import describe_differences, record_id
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.expected import compare, has_answer_key
from atlas_core.labellers.identifiers import is_identifier
from atlas_core.labellers.mentions import mentions, user_text_before
from atlas_core.labellers.values import display_name, leaves, number, tokens
from atlas_core.labellers.view import RunView, StepView
from atlas_core.procedure import name_words
from atlas_core.records import ExpectedAction

_BEST = re.compile(r"\b(?:cheapest|fastest|quickest|(?:most|least) expensive)\b")
_LEAVES_CHOICE = r"\b(?:original|same|default|usual|whichever|any)(?: \w+)? "
_LISTED = re.compile(r': ?"([^"]{3,40})"')
_MAX_ENTRY_LENGTH = 300
_NONE = r"\b(?:no|(?:not|n't) (?:need|want)(?: any)?)(?: checked)? "


def _identifiers(value: Any) -> set[str]:
    return {str(leaf) for _, leaf in leaves(value) if is_identifier(str(leaf))}


def _kind(identifier: str) -> list[str]:
    """`gift` and `card`, for `gift_card_123`."""
    return [token for token in tokens(identifier) if token.isalpha()]


def _descriptions(view: RunView, identifier: str) -> list[str]:
    """Its kind, and the values listed with it in the first result that shows it, such as a card's brand."""
    result = next((step.result for step in view.calls if identifier in step.result), "")
    entry = result.partition(identifier)[2][:_MAX_ENTRY_LENGTH].partition("}")[0]
    return _kind(identifier) + _LISTED.findall(entry.lower())


def _reason(view: RunView, step: StepView, expected: ExpectedAction, name: str, words: str) -> str | None:
    given, wanted = step.named_arguments.get(name), expected.arguments.get(name)
    if number(wanted) == 0 and (number(given) or 0) > 0:
        declined = any(re.search(_NONE + word[:3], words) for word in name_words(name)[-1:])
        return "the user had asked for none" if declined else None
    known = mentions(view)
    used, passed_over = _identifiers(given) - _identifiers(wanted), _identifiers(wanted) - _identifiers(given)
    if not used or any(known.mentioned("user", value, step.message_index) for value in used):
        return None
    unshown = [
        v
        for v in passed_over
        if known.mentioned("tool", v, step.message_index) and not known.mentioned("assistant", v, step.message_index)
    ]
    if not unshown:
        return None
    if wanted == record_id(view, expected.arguments):
        return (
            None if known.opened(str(wanted), step.message_index) else "the agent never looked at the expected record"
        )
    if not any(map(_kind, used)):
        return "the user had asked for the best option, and was never shown it" if _BEST.search(words) else None
    # Users choose such a value by describing it, or by pointing to an earlier choice.
    described = any(word in words for value in used for word in _descriptions(view, value))
    delegated = any(re.search(_LEAVES_CHOICE + word, words) for word in name_words(name)[:1])
    offered = any(known.mentioned("assistant", value, step.message_index) for value in used)
    return None if described or delegated or offered else "the agent picked a value that the user had not chosen"


def agent_fault(view: RunView, step: StepView, expected: ExpectedAction, names: list[str]) -> tuple[str, str] | None:
    """An argument whose wrong value cannot have come from the user, and why not."""
    words = user_text_before(view, step.message_index)
    reasons = ((name, _reason(view, step, expected, name, words)) for name in names)
    return next(((name, reason) for name, reason in reasons if reason), None)


def _find(view: RunView) -> Iterator[Finding]:
    for step, expected, names in compare(view).differing:
        if found := agent_fault(view, step, expected, names):
            name, reason = found
            yield Finding(
                step,
                "critical",
                f"The call of {step.shown} differs from the expected one in {display_name(name)}: {reason}.",
                describe_differences(step, expected, [name]),
            )


RULE = Rule(
    "wrong_arguments",
    "In a failed run, an expected write was made with a wrong value that was the agent's own choice.",
    categories("planning", "wrong_argument"),
    has_answer_key,
    _find,
)
