from collections.abc import Iterator

from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.expected import compare, cut_off, describe_expected, has_answer_key
from atlas_core.labellers.values import display_name
from atlas_core.labellers.view import RunView


def _find(view: RunView) -> Iterator[Finding]:
    missing = {expected.name: expected for expected in compare(view).missing_for_user}
    if not missing or cut_off(view):
        return
    said = "\n".join(step.action.text for step in view.steps).lower()
    for name, expected in missing.items():
        # If the agent brought it up and the user did not do it, the omission is the user's.
        if view.procedure.tool(name).words and not view.action_pattern(name).search(said):
            yield Finding(
                None,
                "critical",
                f"The task needs the user to run {display_name(name)}, and the agent never brought it up.",
                describe_expected(expected),
                key=name,
            )


RULE = Rule(
    "missing_guidance",
    "In a failed run, the agent never brought up a step that the user had to take.",
    categories("planning"),
    lambda view: has_answer_key(view) and any(e.actor == "user" for e in view.task.expected_actions or ()),
    _find,
)
