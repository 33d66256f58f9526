"""Compares a failed run's writes with the task's expected ones."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from atlas_core.labellers.consent import agrees
from atlas_core.labellers.values import as_text, number
from atlas_core.labellers.view import RunView, StepView
from atlas_core.records import ExpectedAction

_END_SIGNAL = re.compile(r"###[A-Z-]{1,20}###")
_ASKS = re.compile(r"\b(?:please|just (?:do|process|use|make)|(?:can|could) you|i(?: want|.d like))\b")


@dataclass
class Comparison:
    differing: list[tuple[StepView, ExpectedAction, list[str]]] = field(default_factory=list)
    extra: list[StepView] = field(default_factory=list)
    missing: list[ExpectedAction] = field(default_factory=list)
    missing_for_user: list[ExpectedAction] = field(default_factory=list)


@lru_cache(maxsize=1)  # several rules ask about the same run in turn
def has_answer_key(view: RunView) -> bool:
    """True if the run has expected actions and a verdict. Without a verdict, another path may be just as right."""
    if view.task.expected_actions is None or view.outcome not in ("success", "failure"):
        return False
    kinds = {view.procedure.tool(expected.name).kind for expected in view.task.expected_actions}
    return "write" in kinds or "other" not in kinds  # else nothing says which of them matter


def _same(expected: Any, actual: Any) -> bool:
    if isinstance(expected, str):
        return bool(expected == actual)
    if isinstance(expected, dict):  # tools ignore keys that they do not know
        return isinstance(actual, dict) and all(_same(v, actual.get(k)) for k, v in expected.items())
    if isinstance(expected, list):
        if not isinstance(actual, list) or len(actual) != len(expected):
            return False
        if not any(isinstance(item, dict | list) for item in expected):
            return sorted(map(str, expected)) == sorted(map(str, actual))
        return all(map(_same, expected, actual))
    if isinstance(expected, int | float) and not isinstance(expected, bool):
        return number(expected) == number(actual)
    return bool(expected == actual)


def _compared(expected: ExpectedAction) -> list[str]:
    return list(expected.arguments if expected.compare is None else expected.compare)


def differences(expected: ExpectedAction, arguments: Any) -> list[str]:
    given = arguments if isinstance(arguments, dict) else {}
    return [name for name in _compared(expected) if not _same(expected.arguments.get(name), given.get(name))]


def arguments_match(expected: ExpectedAction, arguments: Any) -> bool:
    """Whether there are no differences."""
    given = arguments if isinstance(arguments, dict) else {}
    return all(_same(expected.arguments.get(name), given.get(name)) for name in _compared(expected))


def _compare_tool(expected_calls: list[ExpectedAction], actual_calls: list[StepView], into: Comparison) -> None:
    left = list(actual_calls)
    unmatched = []
    for expected in expected_calls:
        match = next((n for n, step in enumerate(left) if arguments_match(expected, step.arguments)), None)
        if match is None:
            unmatched.append(expected)
        else:
            del left[match]
    # The closest pairs first, so that a write is compared with the expected one for the same record.
    pairs = sorted(
        (len(differences(expected, step.arguments)), e, -m)
        for e, expected in enumerate(unmatched)
        for m, step in enumerate(left)
    )
    open_expected, open_steps = dict(enumerate(unmatched)), dict(enumerate(left))
    for _, e, m in pairs:
        if e in open_expected and -m in open_steps:
            step, expected = open_steps.pop(-m), open_expected.pop(e)
            into.differing.append((step, expected, differences(expected, step.arguments)))
    into.missing += open_expected.values()
    into.extra += open_steps.values()


@lru_cache(maxsize=1)  # several rules ask about the same run in turn
def compare(view: RunView) -> Comparison:
    """Empty unless the run failed: a pass by another path is no mistake."""
    comparison = Comparison()
    if view.outcome != "failure":
        return comparison
    expected_calls: dict[str, list[ExpectedAction]] = defaultdict(list)
    actual_calls: dict[str, list[StepView]] = defaultdict(list)
    by_user = {action.call.name for action in view.user_calls if action.call}
    for expected in view.task.expected_actions or ():
        if view.procedure.tool(expected.name).kind != "write":
            continue
        if expected.actor == "agent":
            expected_calls[expected.name].append(expected)
        elif expected.name not in by_user:
            comparison.missing_for_user.append(expected)
    for step in view.writes:
        if not step.failed:
            actual_calls[step.name].append(step)
    for name in dict.fromkeys([*expected_calls, *actual_calls]):
        _compare_tool(expected_calls[name], actual_calls[name], comparison)
    return comparison


def cut_off(view: RunView) -> bool:
    """Whether the simulated user ended the run while the agent was waiting for an answer or about to act."""
    last = view.messages[-1]
    if last.role != "user" or not view.steps or not _END_SIGNAL.search(last.content) or handoff(view):
        return False
    words = _END_SIGNAL.sub("", last.content).strip()
    asks = bool(_ASKS.search(words.lower()))
    decision = view.steps[-1].decision
    return decision == "ACT" or (decision in ("ASK", "CONFIRM") and (not words or agrees(words) or asks))


def untried_writes(view: RunView) -> list[ExpectedAction]:
    """Expected writes whose tool was never called, in a run that the agent chose to close."""
    if not view.ended_by_agent or view.steps[-1].decision != "STOP" or handoff(view):
        return []
    tried = {step.name for step in view.writes}
    return [expected for expected in compare(view).missing if expected.name not in tried]


@lru_cache(maxsize=1)  # several rules ask about the same run in turn
def handoff(view: RunView) -> StepView | None:
    return next((step for step in view.calls if step.kind == "handoff" and not step.failed), None)


def expects_handoff(view: RunView) -> bool:
    return any(view.procedure.tool(e.name).kind == "handoff" for e in view.task.expected_actions or ())


def describe_expected(expected: ExpectedAction) -> str:
    return f"expected {expected.name} {as_text(expected.arguments)}"
