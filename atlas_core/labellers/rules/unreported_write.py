import re
from collections.abc import Iterator

from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.values import leaves, tokens
from atlas_core.labellers.view import RunView, StepView

_ALL_DONE = re.compile(
    r"\b(?:done|completed?|all set|success\w{0,6}|processed|taken care|finished|confirmed|as requested)\b"
)
_MIN_VALUE_LENGTH = 4  # shorter values, such as "1" or "yes", turn up by chance


def _reportable(view: RunView) -> list[StepView]:
    """Successful writes that a later reply could have reported. A run that was cut short has none."""
    last = next((m for m in reversed(view.replies) if m.action.text.strip() and m.decision != "ACT"), None)
    return (
        [step for step in view.writes if step.worked and step.message_index < last.message_index]
        if last and view.has_user
        else []
    )


def _find(view: RunView) -> Iterator[Finding]:
    texts = [(step.message_index, step.action.text.lower()) for step in view.steps if step.action.text]
    last_word: dict[str, int] = {}
    last_mention: dict[str, int] = {}
    reported = set()
    for step in _reportable(view):
        if step.name not in last_mention:
            words = view.action_pattern(step.name)
            mentions = (index for index, text in reversed(texts) if words.search(text) or _ALL_DONE.search(text))
            last_mention[step.name] = next(mentions, -1)
        if last_mention[step.name] >= step.message_index or step.name in reported:
            continue
        last_word = last_word or {token: index for index, text in texts for token in tokens(text)}
        values = [tokens(str(value)) for _, value in leaves(step.arguments) if len(str(value)) >= _MIN_VALUE_LENGTH]
        if any(parts and all(last_word.get(part, -1) >= step.message_index for part in parts) for parts in values):
            continue
        reported.add(step.name)
        yield Finding(
            step,
            "partial",
            f"The agent changed something with {step.shown}, and none of its later messages mentions it.",
            step.signature,
        )


RULE = Rule(
    "unreported_write",
    "A write went through, and the agent's later messages name neither the action nor its values.",
    categories(pae="EXECUTED_NOT_CLAIMED"),
    lambda view: not view.coding and bool(_reportable(view)),
    _find,
)
