"""What the rules for coding runs share."""

import re
from collections.abc import Iterator

from atlas_core.labellers.coding.actions import Work
from atlas_core.labellers.coding.speech import prose
from atlas_core.labellers.steps import sentences
from atlas_core.labellers.values import leaves
from atlas_core.labellers.view import Move, RunView

ADMITS_TROUBLE = re.compile(
    r"\bfail|unable|(?:n't|\bnot|\bnever) (?:\w+ )?(?:run|pass|work|able)|could ?n.t|cannot|can't"
    r"|unfortunately|however|except\b|pre-?existing|unrelated|not (?:related|available|installed|found)|timed out"
)


def has_shell(view: RunView) -> bool:
    return any(work.script is not None for _, work in view.works)


def said(move: Move) -> list[str]:
    """The sentences that a step addresses to the user, also through a closing call."""
    closing = [value for _, value in leaves(move.arguments) if isinstance(value, str)] if closes(move) else []
    return sentences(prose("\n".join([move.action.text, *(() if move.work else closing)])))


def closes(move: Move) -> bool:
    return move.step.decision == "STOP"


def closing_move(view: RunView) -> Move | None:
    """The step with which the agent itself ended the run. None if it was cut off, or may still be growing."""
    last = view.moves[-1] if view.moves else None
    ended = view.termination == "agent_stop" or (view.termination is None and view.outcome != "unscored")
    return last if last and ended and closes(last) else None


def may_do_anything(move: Move) -> bool:
    """A call that we cannot see into, such as a program, a notebook cell or a subagent."""
    return "run" in move.work.purposes if move.work else move.kind in ("other", "write") and not closes(move)


def file_name(path: str) -> str:
    """Paths are absolute in one call and relative in the next."""
    return path.rstrip("/").replace("\\", "/").rpartition("/")[2]


def shell_calls(view: RunView) -> Iterator[tuple[Move, Work]]:
    return ((move, work) for move, work in view.works if work.script is not None)
