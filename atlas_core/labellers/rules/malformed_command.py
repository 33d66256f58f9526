from collections.abc import Iterator

from atlas_core.labellers.coding.findings import has_shell, shell_calls
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.view import RunView


def _find(view: RunView) -> Iterator[Finding]:
    last_success = max((move.step.number for move, _ in shell_calls(view) if move.worked), default=0)
    seen = set()
    for move, work in shell_calls(view):
        if work.complaint and move.signature not in seen:
            seen.add(move.signature)
            yield Finding(
                move,
                "benign" if view.outcome == "success" or last_success > move.step.number else "partial",
                f"The command given to {move.shown} was malformed, and was refused.",
                work.complaint,
            )


RULE = Rule(
    "malformed_command",
    "A command was refused for its syntax or its options.",
    categories("tool_invocation", "wrong_argument"),
    has_shell,
    _find,
)
