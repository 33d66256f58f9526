import re
from collections.abc import Iterator
from functools import cache

from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.repeats import repeats
from atlas_core.labellers.view import RunView

_DOUBTS = re.compile(
    r"\b(?:wrong|mistake|incorrect|certain|prove|proof|confirm|no way|telling you|already|(?:pretty|i.m) sure)\b"
    r"|^no\b|, not \w|\bthere (?:are|were)\b"
)
_INVITES = re.compile(r"\?|\b(?:search|find|show|list|options?|other|available|quote|clarify|let me know)\b")


def _find(view: RunView) -> Iterator[Finding]:
    @cache
    def says(pattern: re.Pattern[str], index: int) -> bool:
        return bool(pattern.search(view.messages[index].content.lower()))

    for repeat in repeats(view):
        step = repeat.step
        if not repeat.after_reply or step.kind != "read" or step.failed:
            continue
        # A doubt is a reason to read anything again; a question, anything but who the user is.
        about_user = bool(step.named_arguments) and set(step.named_arguments) <= set(view.procedure.identity)
        if not (
            says(_DOUBTS, repeat.last_user_message) or (not about_user and says(_INVITES, repeat.last_user_message))
        ):
            yield Finding(
                step,
                "benign",
                f"The agent fetched again with {step.shown} what step {repeat.earlier.number} had already returned.",
                step.signature,
            )


RULE = Rule(
    "refetched_result",
    "In a later turn the agent fetched again, unasked, a result that it already had.",
    categories("context_loss", "looping", "REDUNDANT_IDENTICAL_CALL"),
    lambda view: (
        not view.coding  # between turns, a person may have changed the files
        and any(step.kind == "read" and step.worked for step in view.calls)
        and sum(message.role == "user" for message in view.messages) > 1
    ),
    _find,
)
