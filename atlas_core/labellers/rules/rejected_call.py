import re
from collections.abc import Iterator

from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.faults import fault
from atlas_core.labellers.view import RunView

_BAD_ARGUMENTS = re.compile(r"validation ?error|(?:invalid|missing|unexpected)[\w ]{0,30} (?:argument|param)")


def _find(view: RunView) -> Iterator[Finding]:
    last_success = {move.name: move.step.number for move in view.calls if move.worked}
    seen = set()
    for move in view.calls:
        if not move.failed or move.signature in seen or fault(view, move) != "agent":
            continue
        # A shell that reports a failing test has rejected nothing.
        if move.kind == "other" and not _BAD_ARGUMENTS.search(move.result[:200].lower()):
            continue
        if move.work and (move.work.exit_code or move.work.complaint):  # that is `malformed_command`, or no fault
            continue
        seen.add(move.signature)
        harmless = view.outcome == "success" or last_success.get(move.name, 0) > move.step.number
        yield Finding(
            move, "benign" if harmless else "partial", f"The tool {move.shown} rejected the call.", move.result
        )


RULE = Rule(
    "rejected_call",
    "A tool rejected a call, and neither an outage nor an honest empty search explains it.",
    categories("tool_invocation", "wrong_argument"),
    lambda view: any(move.action.result or move.failed for move in view.calls),
    _find,
)
