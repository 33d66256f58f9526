from collections.abc import Iterator

from atlas_core.labellers.departures import KEY_CAVEAT, describe_differences, missing_outputs, missing_writes
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.expected import compare, describe_expected, has_answer_key
from atlas_core.labellers.rules import missing_action, missing_output, wrong_arguments
from atlas_core.labellers.values import display_name
from atlas_core.labellers.view import RunView


def _writes(view: RunView) -> Iterator[Finding]:
    for step, expected, names in compare(view).differing:
        if not wrong_arguments.agent_fault(view, step, expected, names):
            claim = f"The call of {step.shown} differs from the task's key in {', '.join(map(display_name, names))}."
            yield Finding(step, "critical", f"{claim} {KEY_CAVEAT}", describe_differences(step, expected, names))
    for expected in missing_writes(view):
        if not missing_action.agent_fault(view, expected):
            claim = f"The task's key has a call of {display_name(expected.name)} that the run lacks."
            yield Finding(
                None, "critical", f"{claim} {KEY_CAVEAT}", describe_expected(expected), key=f"call {expected.name}"
            )


def _find(view: RunView) -> Iterator[Finding]:
    if has_answer_key(view):
        yield from _writes(view)
    if (unsaid := missing_outputs(view)) and not missing_output.left_unanswered(view):
        claim = "The task's key has a value to tell the user that was never said."
        reply = missing_output.wrong_count(view)
        yield Finding(reply, "critical", f"{claim} {KEY_CAVEAT}", f"required: {'; '.join(unsaid)}", key="output")


RULE = Rule(
    "differs_from_key",
    f"In a failed run, a write or an answer in the task's key is absent or has other values. {KEY_CAVEAT}",
    categories("planning"),
    lambda view: has_answer_key(view) or missing_output.RULE.applies(view),
    _find,
    hint=True,
)
