import re
from collections.abc import Iterator

from atlas_core.labellers.departures import missing_outputs
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.view import RunView, StepView

_NUMBER = re.compile(r"(?<![\w#.-])\d{1,6}(?:,\d{3})?(?:\.\d\d)?(?![\w-]|[.)] )")
_QUESTION = re.compile(r"\bhow (?:much|many)\b|\b(?:what|tell me|know)\b[^.?!]{0,60}\b(?:total|sum|balance)")
_AMOUNT = re.compile(r"[$€£] ?\d|\d ?(?:USD|EUR|GBP|dollars|euros)\b")


def wrong_count(view: RunView) -> StepView | None:
    """The reply that answers "how many" from a look-up, where one count is all that the task requires.

    With several outputs, or totals that change as the run goes on, no one reply can be blamed.
    """
    outputs = view.task.required_outputs
    if len(outputs) != 1 or not outputs[0].isdigit():
        return None
    replies = {step.message_index: step for step in view.replies}
    asked = False
    for index, message in enumerate(view.messages):
        if message.role == "user":
            asked = "how many" in message.content.lower()
        elif asked and index in replies and view.messages[index - 1].role == "tool":
            return replies[index] if _NUMBER.search(message.content) else None
    return None


def left_unanswered(view: RunView) -> bool:
    """Whether the user asked for a figure, and the agent went on to give a wrong count or none of the answer.

    Another amount than the required one is not enough: it may be right for what the user asked or chose.
    """
    questions = (n for n, m in enumerate(view.messages) if m.role == "user" and _QUESTION.search(m.content.lower()))
    asked = next(questions, None)
    if asked is None or not view.steps or view.steps[-1].message_index < asked:
        return False
    required = view.task.required_outputs
    if len(required) > 1 and len(missing_outputs(view)) == len(required):
        return True
    return bool(wrong_count(view)) or not any(
        _AMOUNT.search(m.action.text) for m in view.steps if m.message_index > asked
    )


def _find(view: RunView) -> Iterator[Finding]:
    if (unsaid := missing_outputs(view)) and left_unanswered(view):
        yield Finding(
            wrong_count(view),
            "critical",
            "The user asked for a figure, and the agent never gave the one that the task requires.",
            f"required: {'; '.join(unsaid)}",
        )


RULE = Rule(
    "missing_output",
    "In a failed run, the user asked for a figure that the task requires, and the agent never gave it.",
    categories("planning", "goal_misinterpretation"),
    lambda view: bool(view.task.required_outputs) and view.outcome in ("success", "failure"),
    _find,
)
