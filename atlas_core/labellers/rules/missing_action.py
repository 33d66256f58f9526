from collections.abc import Iterator

from atlas_core.labellers.clauses.verdicts import forbidden_in_key
from atlas_core.labellers.departures import missing_writes, record_id
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.expected import describe_expected, has_answer_key
from atlas_core.labellers.mentions import mentions
from atlas_core.labellers.values import display_name
from atlas_core.labellers.view import RunView
from atlas_core.records import ExpectedAction


def agent_fault(view: RunView, expected: ExpectedAction) -> str | None:
    """Why the omission is the agent's fault, or None if the policy or the user may explain it."""
    if not view.steps or (view.messages[-1].role == "user" and view.steps[-1].decision != "STOP"):
        return None  # the matter was still being discussed
    if expected in forbidden_in_key(view):
        return None
    record, end = record_id(view, expected.arguments), len(view.messages)
    on_record = [step for step in view.writes if record is None or record in step.named_arguments.values()]
    attempts = [step for step in on_record if step.name == expected.name]
    if attempts and all(step.failed for step in attempts):
        return "every attempt of the agent's was rejected"
    if record is None or mentions(view).opened(record, end) or any(step.worked for step in on_record):
        return None
    searched = any(step.kind == "read" and step.failed for step in view.calls)
    asked = any(step.decision == "ASK" for step in view.replies) and not mentions(view).mentioned("user", record, end)
    if (searched or asked) and not mentions(view).mentioned("tool", record, end):
        return None  # the user may have given too little to find it by
    return "the agent never even looked up the record"


def _find(view: RunView) -> Iterator[Finding]:
    for expected in missing_writes(view):
        if reason := agent_fault(view, expected):
            yield Finding(
                None,
                "critical",
                f"The task expects a call of {display_name(expected.name)} that never went through: {reason}.",
                describe_expected(expected),
                key=expected.name,
            )


RULE = Rule(
    "missing_action",
    "In a failed run, an expected write was never made: the agent botched it, or never looked up its record.",
    categories("planning", "goal_misinterpretation"),
    has_answer_key,
    _find,
)
