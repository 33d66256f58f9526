import re
from collections.abc import Iterator

from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.repeats import repeats
from atlas_core.labellers.view import Move, RunView

_DOUBTS = re.compile(
    r"\b(?:wrong|mistake|incorrect|certain|prove|proof|confirm|no way|telling you|already|(?:pretty|i.m) sure)\b"
    r"|^no\b|, not \w|\bthere (?:are|were)\b"
)
_INVITES = re.compile(r"\?|\b(?:search|find|show|list|options?|other|available|quote|clarify|let me know)\b")


def _prompted(view: RunView, move: Move, words: str) -> bool:
    """A doubt is a reason to read anything again; a question, anything but who the user is."""
    about_user = bool(move.named_arguments) and set(move.named_arguments) <= set(view.procedure.identity)
    return bool(_DOUBTS.search(words) or (not about_user and _INVITES.search(words)))


def _latest_words(view: RunView) -> list[str]:
    """For each message, what the user had last said."""
    latest, words = [], ""
    for message in view.messages:
        words = message.content.lower() if message.role == "user" else words
        latest.append(words)
    return latest


def _find(view: RunView) -> Iterator[Finding]:
    latest = _latest_words(view)
    for repeat in repeats(view):
        refetched = repeat.after_reply and repeat.move.kind == "read" and not repeat.move.failed
        if refetched and not _prompted(view, repeat.move, latest[repeat.move.at]):
            yield Finding(
                repeat.move,
                "benign",
                f"The agent fetched again with {repeat.move.shown} what step {repeat.earlier.step.number} "
                "had already returned.",
                repeat.move.signature,
            )


RULE = Rule(
    "refetched_result",
    "In a later turn the agent fetched again, unasked, a result that it already had.",
    categories("context_loss", "looping", "REDUNDANT_IDENTICAL_CALL"),
    lambda view: (
        not view.coding  # between turns, a person may have changed the files
        and any(move.kind == "read" and move.worked for move in view.calls)
        and sum(message.role == "user" for message in view.messages) > 1
    ),
    _find,
)
