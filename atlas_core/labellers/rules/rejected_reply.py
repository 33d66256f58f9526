from collections.abc import Iterator

from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.view import RunView


def _find(view: RunView) -> Iterator[Finding]:
    for step in view.replies:
        if step.rejected:
            fatal = step is view.steps[-1] and view.outcome != "success"
            complaint = view.messages[step.message_index + 1 : step.message_index + 2]
            yield Finding(
                step,
                "critical" if fatal else "benign",
                "The harness rejected this reply for its format, and ran nothing in it.",
                "".join(message.content for message in complaint if message.scripted),
            )


RULE = Rule(
    "rejected_reply",
    "The harness rejected a reply because it was not in the required format.",
    categories("tool_invocation", coding="rejected_reply"),
    lambda view: (
        (view.coding and view.calls_recorded and not view.harness_takes_any_reply)
        or any(step.rejected for step in view.replies)
    ),
    _find,
)
