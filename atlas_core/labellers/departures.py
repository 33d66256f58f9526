"""Where a failed run left the task's key, whoever is to blame.

A rule reports the departures that the transcript shows to be the agent's fault, and a hint the others.
"""

from functools import lru_cache
from typing import Any

from atlas_core.labellers.expected import compare, cut_off, expects_handoff, handoff, left_untried
from atlas_core.labellers.identifiers import is_identifier
from atlas_core.labellers.values import written
from atlas_core.labellers.view import Move, RunView
from atlas_core.procedure import name_words
from atlas_core.records import ExpectedAction

DOUBT = "The key or the simulated user may be at fault."


def record_of(view: RunView, arguments: dict[str, Any]) -> str | None:
    """The record that a call is about: its first id that does not name the user."""
    for name, value in arguments.items():
        if name_words(name)[-1:] == ["id"] and name not in view.procedure.identity and is_identifier(str(value)):
            return str(value)
    return None


def contrast(move: Move, expected: ExpectedAction, names: list[str]) -> str:
    return "; ".join(
        f"{name}: {written(move.named_arguments.get(name))[:130]}, "
        f"expected {written(expected.arguments.get(name))[:130]}"
        for name in names
    )


def extra_writes(view: RunView) -> list[Move]:
    return [move for move in compare(view).extra if move.worked and move.tool and not move.tool.harmless]


@lru_cache(maxsize=1)  # several rules ask about the same run in turn
def unmade_writes(view: RunView) -> list[ExpectedAction]:
    """One for each tool, leaving out what a hand-off or the agent's own closing accounts for."""
    if cut_off(view) or (handoff(view) and not expects_handoff(view)):
        return []
    untried = left_untried(view)
    unmade = {expected.name: expected for expected in compare(view).missing if expected not in untried}
    # A simulated user who never brings the matter up leaves the agent nothing to miss.
    return [e for e in unmade.values() if not view.has_user or view.action_words(e.name).search(view.user_text)]


def open_at_handoff(view: RunView) -> list[ExpectedAction]:
    comparison = compare(view)
    return comparison.missing + comparison.missing_for_user if handoff(view) and not expects_handoff(view) else []


@lru_cache(maxsize=1)  # several rules ask about the same run in turn
def unsaid_outputs(view: RunView) -> list[str]:
    if view.outcome != "failure" or not view.task.required_outputs or cut_off(view):
        return []
    said = _plain("\n".join(move.action.text for move in view.moves))
    return [output for output in view.task.required_outputs if _plain(output) not in said]


def _plain(text: str) -> str:
    return text.lower().replace(",", "")
