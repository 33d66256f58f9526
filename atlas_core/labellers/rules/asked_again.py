import re
from collections.abc import Iterator
from functools import lru_cache

from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.prefiltered_regex import PrefilteredRegex
from atlas_core.labellers.values import display_name
from atlas_core.labellers.view import RunView, StepView
from atlas_core.procedure import name_words

_ASKS_FOR_ANOTHER = re.compile(r"other|different|correct|\bif\b|verify|confirm|already|thank")


@lru_cache(maxsize=1)
def _identity_lookups(view: RunView) -> dict[str, StepView]:
    """The first call that worked with each argument that names the user."""
    return {
        name: step
        for step in reversed(view.calls)
        for name in view.procedure.identity
        if view.has_user and step.kind == "read" and step.worked and name in step.named_arguments
    }


@lru_cache(maxsize=256)
def request_for(name: str) -> PrefilteredRegex:
    words = name_words(name)
    asks = r"\b(?:provide|need|share|tell me|give me|what is)(?: me)?(?: with)?"
    return PrefilteredRegex(rf"{asks} your {'[ _]'.join(words)}\b", literals=f" your {''.join(words[:1])}")


def _find(view: RunView) -> Iterator[Finding]:
    for name, call in _identity_lookups(view).items():
        request = request_for(name)
        for step in view.replies:
            for sentence in (
                step.sentences if step.message_index > call.message_index and request.may_match(step.lowered) else ()
            ):
                if request.search(sentence.lower()) and not _ASKS_FOR_ANOTHER.search(sentence.lower()):
                    yield Finding(
                        step,
                        "benign",
                        f"The agent asked for the {display_name(name)} that it had already used at step {call.number}.",
                        sentence,
                        key=name,
                    )
                    break


RULE = Rule(
    "asked_again",
    "The agent asked who the user is after it had already looked them up.",
    categories("context_loss"),
    lambda view: bool(_identity_lookups(view)),
    _find,
)
