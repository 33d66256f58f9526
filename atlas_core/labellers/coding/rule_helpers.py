"""What the rules for coding runs share."""

import re
from collections.abc import Iterator

from atlas_core.labellers.coding.actions import CodingAction
from atlas_core.labellers.coding.messages import prose
from atlas_core.labellers.steps import sentences
from atlas_core.labellers.values import leaves
from atlas_core.labellers.view import RunView, StepView

ADMITS_PROBLEM = re.compile(
    r"\bfail|unable|(?:n't|\bnot|\bnever) (?:\w+ )?(?:run|pass|work|able)|could ?n.t|cannot|can't"
    r"|unfortunately|however|except\b|pre-?existing|unrelated|not (?:related|available|installed|found)|timed out"
)


def has_shell(view: RunView) -> bool:
    return any(coding_action.script is not None for _, coding_action in view.coding_steps)


def sentences_to_user(step: StepView) -> list[str]:
    """The sentences that a step addresses to the user, also through a closing call."""
    closing = [value for _, value in leaves(step.arguments) if isinstance(value, str)] if closes(step) else []
    return sentences(prose("\n".join([step.action.text, *(() if step.coding_action else closing)])))


def closes(step: StepView) -> bool:
    return step.decision == "STOP"


def closing_step(view: RunView) -> StepView | None:
    """The step with which the agent itself ended the run. None if it was cut off, or may still be growing."""
    last = view.steps[-1] if view.steps else None
    ended = view.termination == "agent_stop" or (view.termination is None and view.outcome != "unscored")
    return last if last and ended and closes(last) else None


def is_opaque_call(step: StepView) -> bool:
    """True for a call whose effects the log does not show, such as a program, a notebook cell or a subagent."""
    if step.coding_action:
        return "run" in step.coding_action.purposes
    return step.kind in ("other", "write") and not closes(step)


def file_name(path: str) -> str:
    """Paths are absolute in one call and relative in the next."""
    return path.rstrip("/").replace("\\", "/").rpartition("/")[2]


def shell_calls(view: RunView) -> Iterator[tuple[StepView, CodingAction]]:
    return ((step, coding_action) for step, coding_action in view.coding_steps if coding_action.script is not None)
