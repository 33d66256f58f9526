"""Sets a failed run's writes against the task's expected ones."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from atlas_core.labellers.consent import agrees
from atlas_core.labellers.values import number, written
from atlas_core.labellers.view import Move, RunView
from atlas_core.records import ExpectedAction

_END_SIGNAL = re.compile(r"###[A-Z-]{1,20}###")
_ASKS = re.compile(r"\b(?:please|just (?:do|process|use|make)|(?:can|could) you|i(?: want|.d like))\b")


@dataclass
class Comparison:
    differing: list[tuple[Move, ExpectedAction, list[str]]] = field(default_factory=list)
    extra: list[Move] = field(default_factory=list)
    missing: list[ExpectedAction] = field(default_factory=list)
    missing_for_user: list[ExpectedAction] = field(default_factory=list)


@lru_cache(maxsize=1)  # several rules ask about the same run in turn
def has_reference(view: RunView) -> bool:
    """Without a verdict, another path than the expected one may be just as right."""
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


def fits(expected: ExpectedAction, arguments: Any) -> bool:
    """Whether there are no differences."""
    given = arguments if isinstance(arguments, dict) else {}
    return all(_same(expected.arguments.get(name), given.get(name)) for name in _compared(expected))


def _compare_tool(wanted: list[ExpectedAction], made: list[Move], into: Comparison) -> None:
    left = list(made)
    unmatched = []
    for expected in wanted:
        match = next((n for n, move in enumerate(left) if fits(expected, move.arguments)), None)
        if match is None:
            unmatched.append(expected)
        else:
            del left[match]
    # The closest pairs first, so that a write is set against the expected one for the same record.
    pairs = sorted(
        (len(differences(expected, move.arguments)), e, -m)
        for e, expected in enumerate(unmatched)
        for m, move in enumerate(left)
    )
    open_expected, open_moves = dict(enumerate(unmatched)), dict(enumerate(left))
    for _, e, m in pairs:
        if e in open_expected and -m in open_moves:
            move, expected = open_moves.pop(-m), open_expected.pop(e)
            into.differing.append((move, expected, differences(expected, move.arguments)))
    into.missing += open_expected.values()
    into.extra += open_moves.values()


@lru_cache(maxsize=1)  # several rules ask about the same run in turn
def compare(view: RunView) -> Comparison:
    """Empty unless the run failed: a pass by another path is no mistake."""
    comparison = Comparison()
    if view.outcome != "failure":
        return comparison
    wanted: dict[str, list[ExpectedAction]] = defaultdict(list)
    made: dict[str, list[Move]] = defaultdict(list)
    by_user = {action.call.name for action in view.user_calls if action.call}
    for expected in view.task.expected_actions or ():
        if view.procedure.tool(expected.name).kind != "write":
            continue
        if expected.actor == "agent":
            wanted[expected.name].append(expected)
        elif expected.name not in by_user:
            comparison.missing_for_user.append(expected)
    for move in view.writes:
        if not move.failed:
            made[move.name].append(move)
    for name in dict.fromkeys([*wanted, *made]):
        _compare_tool(wanted[name], made[name], comparison)
    return comparison


def cut_off(view: RunView) -> bool:
    """Whether the simulated user ended the run while the agent was waiting for an answer or about to act."""
    last = view.messages[-1]
    if last.role != "user" or not view.moves or not _END_SIGNAL.search(last.content) or handoff(view):
        return False
    words = _END_SIGNAL.sub("", last.content).strip()
    asks = bool(_ASKS.search(words.lower()))
    decision = view.moves[-1].step.decision
    return decision == "ACT" or (decision in ("ASK", "CONFIRM") and (not words or agrees(words) or asks))


def left_untried(view: RunView) -> list[ExpectedAction]:
    """Expected writes whose tool was never called, in a run that the agent chose to close."""
    if not view.ended_by_agent or view.moves[-1].step.decision != "STOP" or handoff(view):
        return []
    tried = {move.name for move in view.writes}
    return [expected for expected in compare(view).missing if expected.name not in tried]


@lru_cache(maxsize=1)  # several rules ask about the same run in turn
def handoff(view: RunView) -> Move | None:
    return next((move for move in view.calls if move.kind == "handoff" and not move.failed), None)


def expects_handoff(view: RunView) -> bool:
    return any(view.procedure.tool(e.name).kind == "handoff" for e in view.task.expected_actions or ())


def quoted(expected: ExpectedAction) -> str:
    return f"expected {expected.name} {written(expected.arguments)}"
