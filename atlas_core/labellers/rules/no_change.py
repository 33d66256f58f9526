import re
from collections.abc import Iterator

from atlas_core.labellers.coding.findings import closing_move, may_do_anything
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.view import Move, RunView

_ASKS_FOR_CHANGE = re.compile(
    r"(?:^|[.:!] |\b(?:please|you|to|and) )"
    r"(?:fix|implement|refactor|modify|resolve (?:the|this) issue|make (?:\w+ ){0,2}changes)\b"
    r"|\b(?:create|write|add|edit|update) (?:\S+ ){0,4}(?:files?\b|`?/\w+/)",  # a program may be wanted in the reply
    re.MULTILINE,
)
_ASKS_FOR_WORDS = re.compile(
    r"\A\W*(?:how|why|what|where|which|explain|review|plan|describe)\b|read-only"
    r"|(?:do not|don't|without) (?:mak\w+ any changes|(?:chang|modify|edit)\w* any(?:thing| files?| code))"
)


def _changes(move: Move) -> bool:
    if move.work and not may_do_anything(move):
        return "change" in move.work.purposes and not (move.failed and move.work.script is None)
    return may_do_anything(move)


def _applies(view: RunView) -> bool:
    if not (view.coding and view.calls_recorded) or closing_move(view) is None:
        return False
    return bool(_ASKS_FOR_CHANGE.search(view.user_text)) and not _ASKS_FOR_WORDS.search(view.user_text)


def _find(view: RunView) -> Iterator[Finding]:
    if view.outcome != "success" and not any(map(_changes, view.calls)):
        end = view.moves[-1]
        explanation = "The task asks for a change to files, and the agent ended the run without having made any."
        yield Finding(end, "critical", explanation, end.action.text or end.signature)


RULE = Rule(
    "no_change",
    "The task asks for a change to files, and the agent ended the run without making one.",
    categories("premature_stop", "goal_misinterpretation"),
    _applies,
    _find,
)
