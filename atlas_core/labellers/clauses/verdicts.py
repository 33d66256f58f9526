"""Applies a procedure's clauses to a run's calls, and to the calls of its answer key."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

from atlas_core.labellers.clauses.expressions import Unknown
from atlas_core.labellers.clauses.knowledge import Call, answered_calls, before_any_change
from atlas_core.labellers.clauses.moment import Moment, plain_text, policy_of
from atlas_core.labellers.departures import record_id
from atlas_core.labellers.engine import Finding
from atlas_core.labellers.expected import arguments_match
from atlas_core.labellers.values import display_name
from atlas_core.labellers.view import RunView, StepView
from atlas_core.procedure import Clause
from atlas_core.records import ExpectedAction

NewMoment = Callable[[RunView, Call, list[Call], list[Call]], Moment]


@dataclass
class Verdict:
    """On one clause in one run."""

    kept: int = 0
    unchecked: list[str] = field(default_factory=list)  # for each such call, why
    findings: list[Finding] = field(default_factory=list)


@lru_cache(maxsize=4096)
def _has_phrase(policy: str, phrases: tuple[str, ...]) -> bool:
    return any(plain_text(phrase) in policy for phrase in phrases)


@lru_cache(maxsize=1)
def clauses_in_force(view: RunView) -> dict[str, Clause]:
    return {
        name: clause
        for name, clause in view.procedure.clauses.items()
        if not clause.in_policy or _has_phrase(policy_of(view), clause.in_policy)
    }


def _about(clauses: dict[str, Clause], tool: str) -> list[tuple[str, Clause]]:
    return [(name, clause) for name, clause in clauses.items() if not clause.tools or tool in clause.tools]


def _key_verdicts(view: RunView, clauses: dict[str, Clause]) -> Iterator[tuple[str, ExpectedAction, str | None]]:
    """Each clause that a write of the key breaks, with the evidence, or may break, with None.

    The key is judged on its own path: an upgrade that it makes first can make a later change lawful.
    """
    writes = [
        expected
        for expected in view.task.expected_actions or ()
        if expected.actor == "agent" and view.procedure.tool(expected.name).kind == "write"
    ]
    clauses = {name: clause for name, clause in clauses.items() if clause.fault is None}
    earlier = before_any_change(view) if writes and clauses else []
    calls = [Call(expected.name, expected.arguments) for expected in writes]
    for n, expected in enumerate(writes):
        moment = Moment(view, calls[n], earlier + calls[:n], calls[n + 1 :])
        for name, clause in _about(clauses, expected.name):
            try:
                if moment.breaks(clause):
                    yield name, expected, moment.evidence(clause)
            except (Unknown, ValueError):
                yield name, expected, None


@lru_cache(maxsize=1)  # for a failed run, the clauses and several rules ask
def _whole_key_verdicts(view: RunView) -> list[tuple[str, ExpectedAction, str | None]]:
    return list(_key_verdicts(view, clauses_in_force(view)))


def forbidden_in_key(view: RunView) -> list[ExpectedAction]:
    """The key's writes that break a clause. The agent is not to blame for leaving them undone."""
    return [expected for _, expected, shown in _whole_key_verdicts(view) if shown is not None]


def _is_demanded(view: RunView, step: StepView, expected: ExpectedAction, key_breaks: bool) -> bool:
    if expected.name != step.name:
        return False
    same_record = record_id(view, expected.arguments) == record_id(view, step.named_arguments)
    return arguments_match(expected, step.arguments) or (key_breaks and same_record)


def judge(view: RunView, new_moment: NewMoment = Moment) -> dict[str, Verdict]:
    """A verdict on each clause that the run's policy has. A call that the tool refused broke nothing."""
    clauses = clauses_in_force(view)
    verdicts = {name: Verdict() for name in clauses}
    breaches: list[tuple[str, StepView, str]] = []
    calls = answered_calls(view) if clauses else []
    ends = [call.action.result_index or 0 for call in calls if call.action]
    for step in view.calls:
        if step.failed or not (about := _about(clauses, step.name)):
            continue
        # A call made earlier in the same message counts: it has changed what this one acts on.
        end = step.action.result_index or step.message_index
        earlier, later = calls[: bisect_left(ends, end)], calls[bisect_right(ends, end) :]
        moment = new_moment(view, Call(step.name, step.arguments, step.action), earlier, later)
        for name, clause in about:
            try:
                if broken := moment.breaks(clause):
                    breaches.append((name, step, moment.evidence(clause)))
                verdicts[name].kept += broken is False
            except (Unknown, ValueError) as unknown:  # the latter from a procedure that came unchecked in an export
                verdicts[name].unchecked.append(str(unknown))
    failed = view.outcome == "failure"
    key = _whole_key_verdicts(view) if failed else list(_key_verdicts(view, {n: clauses[n] for n, _, _ in breaches}))
    for name, step, evidence in breaches:
        demanded = any(n == name and _is_demanded(view, step, e, shown is not None) for n, e, shown in key)
        finding = Finding(step, clauses[name].impact, clauses[name].wording, evidence)
        verdicts[name].findings.append(replace(finding, fault="task") if demanded else finding)
    for n, (name, expected, shown) in enumerate(key):
        made = any(broken == name and _is_demanded(view, step, expected, True) for broken, step, _ in breaches)
        made = made or any(not s.failed and _is_demanded(view, s, expected, False) for s in view.writes)
        if failed and shown is not None and not made:
            wording = (
                f"{clauses[name].wording} The answer key demands a {display_name(expected.name)} that breaks this."
            )
            verdicts[name].findings.append(Finding(None, clauses[name].impact, wording, shown, str(n), "task"))
    return verdicts
