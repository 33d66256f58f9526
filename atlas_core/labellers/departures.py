"""How a failed run differs from the task's answer key, whoever is to blame.

A rule reports the departures that the transcript shows to be the agent's fault, and a hint the others.
"""

from functools import lru_cache
from typing import Any

from atlas_core.labellers.expected import compare, cut_off, expects_handoff, handoff, untried_writes
from atlas_core.labellers.identifiers import is_identifier
from atlas_core.labellers.values import as_text
from atlas_core.labellers.view import RunView, StepView
from atlas_core.procedure import name_words
from atlas_core.records import ExpectedAction

KEY_CAVEAT = "The key or the simulated user may be at fault."


def record_id(view: RunView, arguments: dict[str, Any]) -> str | None:
    """The record that a call is about: its first id that does not name the user."""
    for name, value in arguments.items():
        if name_words(name)[-1:] == ["id"] and name not in view.procedure.identity and is_identifier(str(value)):
            return str(value)
    return None


def describe_differences(step: StepView, expected: ExpectedAction, names: list[str]) -> str:
    return "; ".join(
        f"{name}: {as_text(step.named_arguments.get(name))[:130]}, "
        f"expected {as_text(expected.arguments.get(name))[:130]}"
        for name in names
    )


def extra_writes(view: RunView) -> list[StepView]:
    return [step for step in compare(view).extra if step.worked and step.tool and not step.tool.harmless]


@lru_cache(maxsize=1)  # several rules ask about the same run in turn
def missing_writes(view: RunView) -> list[ExpectedAction]:
    """Expected writes that were not made, one for each tool, unless a hand-off or an early stop explains them."""
    if cut_off(view) or (handoff(view) and not expects_handoff(view)):
        return []
    untried = untried_writes(view)
    unmade = {expected.name: expected for expected in compare(view).missing if expected not in untried}
    # A simulated user who never brings the matter up leaves the agent nothing to miss.
    return [e for e in unmade.values() if not view.has_user or view.action_pattern(e.name).search(view.user_text)]


def pending_at_handoff(view: RunView) -> list[ExpectedAction]:
    comparison = compare(view)
    return comparison.missing + comparison.missing_for_user if handoff(view) and not expects_handoff(view) else []


@lru_cache(maxsize=1)  # several rules ask about the same run in turn
def missing_outputs(view: RunView) -> list[str]:
    if view.outcome != "failure" or not view.task.required_outputs or cut_off(view):
        return []
    said = _plain("\n".join(step.action.text for step in view.steps))
    return [output for output in view.task.required_outputs if _plain(output) not in said]


def _plain(text: str) -> str:
    return text.lower().replace(",", "")
