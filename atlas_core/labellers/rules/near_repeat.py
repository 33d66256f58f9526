import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.error_causes import error_cause
from atlas_core.labellers.repeats import repeats
from atlas_core.labellers.values import tokens
from atlas_core.labellers.view import RunView, StepView
from atlas_core.procedure import name_words

_ALIKE = 0.95  # the share of their words that two calls have in common
# A complaint about the call itself. "Two tests failed" is none: trying a variant is then how a fix is found.
_COMPLAINS = re.compile(r"\b(?:(?:did|does|could) not|invalid|error:|was (?:rejected|refused))")


def _refused(view: RunView, step: StepView) -> bool:
    if step.failed:
        return error_cause(view, step) == "agent"
    # An editor's result shows the file, and JSON a record. Their words say nothing of the call.
    shows_content = step.coding_action or step.result.startswith(("{", "["))
    return not shows_content and bool(_COMPLAINS.search(step.result[:200].lower()))


def _ids(step: StepView) -> list[Any]:
    return [value for name, value in step.named_arguments.items() if name_words(name)[-1:] == ["id"]]


def _alike(one: StepView, other: StepView) -> bool:
    if _ids(one) != _ids(other):  # another record, or another card, is a new attempt
        return False
    first, second = (Counter(tokens(step.signature[:20_000])) for step in (one, other))
    return 2 * (first & second).total() >= _ALIKE * (first.total() + second.total())


def _find(view: RunView) -> Iterator[Finding]:
    identical = {repeat.step.number for repeat in repeats(view)}
    for earlier, step in pairwise(step for step in view.steps if step.kind != "note"):
        if step.kind != "write" or (step.name, step.result) != (earlier.name, earlier.result):
            continue
        is_retry = earlier.message_index < step.message_index and view.context_id(earlier) == view.context_id(step)
        if is_retry and step.number not in identical and _refused(view, step) and _alike(earlier, step):
            yield Finding(
                step,
                "benign" if view.outcome == "success" else "partial",
                f"The tool {step.shown} had just refused step {earlier.number}. The agent made almost the same call, "
                "and got the same answer.",
                step.result,
            )


RULE = Rule(
    "near_repeat",
    "A change that a tool had just refused was tried again in almost the same form, and got the same answer.",
    categories("recovery_failure", "looping", coding="loop"),
    lambda view: view.tells_agents_apart and len(view.writes) > 1,
    _find,
)
