from collections.abc import Iterator

from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.expected import expects_handoff, handoff
from atlas_core.labellers.handoffs import wish
from atlas_core.labellers.view import RunView


def _find(view: RunView) -> Iterator[Finding]:
    if (step := handoff(view)) and (said := wish(view, step)) and said[0] == "refused":
        yield Finding(
            step,
            "critical",
            "The agent handed the user to a person after they had said that they did not want that.",
            said[1],
            fault="task" if expects_handoff(view) else "agent",
        )


RULE = Rule(
    "refused_handoff",
    "The agent handed off although the user's last word on it was no.",
    categories("premature_stop", "constraint_violation", "USER_CONSTRAINT_VIOLATED"),
    lambda view: view.has_user and handoff(view) is not None,
    _find,
)
