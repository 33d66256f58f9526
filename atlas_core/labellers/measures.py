"""Takes from a transcript the counts that PAE's deterministic metrics and the benchmark audit need."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from atlas_core.labellers.expected import arguments_match
from atlas_core.labellers.steps import ParsedActions, parse_actions
from atlas_core.procedure import Procedure
from atlas_core.records import ExpectedAction, Grading, Measures, Run, digest
from atlas_core.transcript import Action

CONFLICTS = {
    "passed_failing_checks": "passed although a check that counts failed",
    "failed_passing_checks": "failed although every check that counts passed",
    "failed_as_expected": "failed although it made exactly the expected changes and statements",
    "failed_meeting_assertions": "failed although it met every written assertion",
    "passed_breaking_assertions": "passed although it broke a written assertion",
}
_TOKEN = re.compile(r"\w+|[^\w\s]")  # PAE does not name its tokenizer
# Turns each ASCII character into `w` (part of a word), a space, or `.` (a token by itself).
_CHARACTER_CLASSES = bytes(
    ord("w" if c.isalnum() or c == "_" else " " if c.isspace() else ".") for c in map(chr, range(256))
)
_END_SIGNAL = re.compile(r"###STOP###")
_SCORED_BY_END_STATE = {"DB", "COMMUNICATE"}


def count_tokens(text: str) -> int:
    text = text.replace("’", "'")  # often all that keeps a reply from being ASCII
    if not text.isascii():
        lines = text.split("\n")
        return sum(count_tokens(line) if line.isascii() else len(_TOKEN.findall(line)) for line in lines)
    classes = f" {text}".encode().translate(_CHARACTER_CLASSES)
    return classes.count(b".") + classes.replace(b".", b" ").count(b" w")


def _reward_basis(run: Run) -> set[str]:
    """The kinds of check that tau2-bench counts for this task."""
    return set(run.grading.basis) if run.grading else set()


def _answer_digest(writes: Iterable[tuple[str, Any]], outputs: Sequence[object]) -> str:
    return digest([sorted(digest(write) for write in writes), outputs], 8)


def match_expected(expected: Sequence[ExpectedAction], agent_actions: Sequence[Action]) -> list[int | None]:
    """For each expected action, the index of a matching call in `agent_actions`, each call used once."""
    free: dict[str, dict[int, Any]] = {}  # tool -> index -> arguments, with the calls that did not fail first
    for n, action in sorted(enumerate(agent_actions), key=lambda each: each[1].failed):
        if action.call:
            free.setdefault(action.call.name, {})[n] = action.call.arguments
    matches = []
    for wanted in expected:
        calls = free.get(wanted.name, {})
        match = next((n for n, arguments in calls.items() if arguments_match(wanted, arguments)), None)
        matches.append(match)
        if match is not None:
            del calls[match]
    return matches


def _judged_by_end_state(run: Run, procedure: Procedure) -> bool:
    """Whether the reward rests only on what was changed and said, and we know which tools change things."""
    expected = run.task.expected_actions
    if expected is None or any(procedure.tool(action.name).kind == "other" for action in expected):
        return False
    return _reward_basis(run) <= _SCORED_BY_END_STATE


def _conflict(run: Run, answered_as_expected: bool) -> str | None:
    grading = run.grading or Grading()
    counted, met = grading.parts, grading.assertions
    if run.outcome == "success":
        if 0 in (*counted, *grading.checks):
            return "passed_failing_checks"
        return "passed_breaking_assertions" if False in met else None
    if run.outcome != "failure":
        return None
    if counted and all(score == 1 for score in counted):
        return "failed_passing_checks"
    if answered_as_expected:
        return "failed_as_expected"
    return "failed_meeting_assertions" if met and all(met) else None


def _cut_off(run: Run) -> bool:
    last = run.messages[-1]
    if last.role != "user" or not run.steps or run.steps[-1].decision != "CONFIRM":
        return False
    return bool(_END_SIGNAL.search(last.content)) and _says_yes(last.content)


def _says_yes(text: str) -> bool:
    """Consent must open the message, and nothing may take it back: a polite "okay, never mind" is a no."""
    opens = re.match(r"\W*(?:yes|yeah|sure|i confirm|confirmed|please (?:proceed|go ahead)|go ahead)\b", text, re.I)
    return bool(opens) and not re.search(
        r"\b(?:no|not|don.t|keep|leave|transfer\w*|never mind|that.s all)\b", text, re.I
    )


def measure(run: Run, procedure: Procedure, parsed: ParsedActions | None = None) -> Measures:
    """`run` has a transcript and its steps."""
    agent_actions, coding_actions = parsed or parse_actions(run, procedure)
    replies = [action.text for action in agent_actions if not action.call]
    writes = [
        (action.call.name, action.call.arguments)
        for action, coding_action in zip(agent_actions, coding_actions, strict=True)
        if action.call
        and not (coding_action or action).failed
        and ("change" in coding_action.purposes if coding_action else procedure.tool(action.call.name).kind == "write")
    ]
    expected, outputs = run.task.expected_actions, run.task.required_outputs
    expected_writes = [(a.name, a.arguments) for a in expected or () if procedure.tool(a.name).kind == "write"]
    by_end_state = _judged_by_end_state(run, procedure)
    answer = key = None
    if by_end_state:
        key = _answer_digest(expected_writes, outputs)
        if run.termination in ("user_stop", "agent_stop") and run.outcome in ("success", "failure"):
            # tau-bench looks for an output in replies alone, tau2-bench in all the agent's text.
            texts = [
                " ".join(text).lower().replace(",", "")
                for text in (replies, [a.text for a in agent_actions])
                if outputs
            ]
            found = [[output.lower() in text for text in texts] for output in outputs]
            answer = _answer_digest(writes, [o if all(f) else f for o, f in zip(outputs, found, strict=True)])
    demands = expected_writes or outputs or (expected and "ACTION" in _reward_basis(run))
    own = [action for action in expected or () if action.actor == "agent"]
    return Measures(
        turns=len(agent_actions),
        tool_calls=len(agent_actions) - len(replies),
        user_turns=sum(m.role == "user" and not m.tool_calls for m in run.messages),
        replies=len(replies),
        reply_tokens=sum(map(count_tokens, replies)),
        writes=len(writes),
        missing_actions=None if expected is None else match_expected(own, agent_actions).count(None),
        needs_action=True if demands else False if by_end_state else None,
        answer=answer,
        answer_key=key,
        reward_conflict=_conflict(run, answer is not None and answer == key),
        cut_off=_cut_off(run),
    )
