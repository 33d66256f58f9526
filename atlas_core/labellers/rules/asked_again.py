import re
from collections.abc import Iterator
from functools import lru_cache

from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.prefiltered_regex import PrefilteredRegex
from atlas_core.labellers.values import shown
from atlas_core.labellers.view import Move, RunView
from atlas_core.procedure import name_words

_ANOTHER = re.compile(r"other|different|correct|\bif\b|verify|confirm|already|thank")


@lru_cache(maxsize=1)
def _established(view: RunView) -> dict[str, Move]:
    """The first call that worked with each argument that names the user."""
    return {
        name: move
        for move in reversed(view.calls)
        for name in view.procedure.identity
        if view.has_user and move.kind == "read" and move.worked and name in move.named_arguments
    }


@lru_cache(maxsize=256)
def request_for(name: str) -> PrefilteredRegex:
    words = name_words(name)
    asks = r"\b(?:provide|need|share|tell me|give me|what is)(?: me)?(?: with)?"
    return PrefilteredRegex(rf"{asks} your {'[ _]'.join(words)}\b", cues=f" your {''.join(words[:1])}")


def _find(view: RunView) -> Iterator[Finding]:
    for name, call in _established(view).items():
        request = request_for(name)
        for move in view.replies:
            for sentence in move.sentences if move.at > call.at and request.may_be_in(move.lowered) else ():
                if request.search(sentence.lower()) and not _ANOTHER.search(sentence.lower()):
                    yield Finding(
                        move,
                        "benign",
                        f"The agent asked for the {shown(name)} that it had already used at step {call.step.number}.",
                        sentence,
                        key=name,
                    )
                    break


RULE = Rule(
    "asked_again",
    "The agent asked who the user is after it had already looked them up.",
    categories("context_loss"),
    lambda view: bool(_established(view)),
    _find,
)
