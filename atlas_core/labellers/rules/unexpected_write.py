from collections.abc import Iterator

from atlas_core.labellers.departures import extra_writes, record_id
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.expected import compare, has_answer_key
from atlas_core.labellers.mentions import mentions
from atlas_core.labellers.refusals import abandoned_refusals
from atlas_core.labellers.values import leaves, tokens
from atlas_core.labellers.view import RunView, StepView


def _unasked(view: RunView, step: StepView) -> bool:
    """Whether, with the task done and before any word to the user, it took on something that they never named."""
    comparison = compare(view)
    if not view.has_user or comparison.missing or comparison.differing or len(comparison.extra) == len(view.writes):
        return False
    if view.replies and view.replies[0].message_index < step.message_index:
        return False
    words = (token for _, value in leaves(step.arguments) for token in tokens(str(value)))
    return not all(mentions(view).mentioned("user", word, step.message_index) for word in words)


def _is_conditional_request(view: RunView, step: StepView, record: str, requested: set[str]) -> bool:
    """Whether this is the task's own request, which the policy makes conditional, and no detour or variant of it."""
    if not (step.tool and step.tool.confirm and step.tool.after):
        return False
    if step.name not in requested:
        return False
    if any(isinstance(value, list | dict) for value in step.named_arguments.values()):
        return False  # with other details, the policy may allow it
    known = mentions(view)
    typed = known.first("user", record)
    if typed < step.message_index:  # a user who picks from the agent's list may pick one that the task did not mean
        return typed < known.first("assistant", record)
    return known.opened(record, step.message_index)


def faulty_writes(view: RunView) -> Iterator[StepView]:
    if not extra_writes(view):
        return
    expected = [e for e in view.task.expected_actions or () if view.procedure.tool(e.name).kind == "write"]
    expected_values = {str(value) for action in expected for _, value in leaves(action.arguments)}
    refused = {write.number for write, _, _ in abandoned_refusals(view)}
    opening = next((message.content.lower() for message in view.messages if message.role == "user"), "")
    requested = {name for name in {m.name for m in view.writes} if view.action_pattern(name).search(opening)}
    for step in extra_writes(view):
        record = record_id(view, step.named_arguments)
        if record in expected_values or step.number in refused:
            continue
        if _unasked(view, step) or (record and _is_conditional_request(view, step, record, requested)):
            yield step


def _find(view: RunView) -> Iterator[Finding]:
    for step in faulty_writes(view):
        yield Finding(
            step,
            "critical",
            f"The agent used {step.shown} on a record that the task expects it to leave as it is.",
            step.signature,
        )


RULE = Rule(
    "unexpected_write",
    "In a failed run, the agent changed a record that the task expects it to leave alone.",
    categories("over_execution", "looping", "UNNECESSARY_CALL"),
    has_answer_key,
    _find,
)
