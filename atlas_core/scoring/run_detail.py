"""Summaries of one run, for its page."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from atlas_core.labellers.measures import match_expected
from atlas_core.procedure import Procedure
from atlas_core.records import Labeller, Run
from atlas_core.request import BREACHES, GATE_FACTORS
from atlas_core.scoring.gate import breach_of
from atlas_core.scoring.gate_labellers import PAE_TAXONOMIES, may_gate
from atlas_core.scoring.gating_rules import ungated_rules
from atlas_core.taxonomy import Taxonomy
from atlas_core.transcript import actions


@dataclass(frozen=True)
class ActionMatch:
    """An expected action, an actual call, or the two side by side."""

    tool: str
    status: str  # done, rejected, other arguments, missing, or not expected
    expected: Any = None
    actual: Any = None
    step: int | None = None
    actor: str = "agent"


def successful_steps(run: Run) -> tuple[int, int]:
    known = [step.outcome for step in run.steps if step.outcome != "unknown"]
    return known.count("success"), len(known)


@dataclass(frozen=True)
class Breach:
    kind: str  # one of `BREACHES`
    factors: list[str]
    labellers: list[str]


def gravest_breach(
    run: Run, taxonomies: Mapping[str, Taxonomy], labellers: Mapping[str, Labeller], coding: bool
) -> Breach | None:
    """Of the gate's factors, by any labeller that can be in the default gate."""
    metrics = {(name, c.code): c.groups.get("metric") for name in PAE_TAXONOMIES for c in taxonomies[name].categories}
    ungated = ungated_rules(coding)
    labels = [
        label
        for label in run.labels
        if metrics.get((label.taxonomy, label.code)) in GATE_FACTORS
        and may_gate(labellers[label.labeller])
        and not (label.labeller == "rules" and label.rule in ungated)
    ]
    for kind in BREACHES:
        if found := [x for x in labels if breach_of(x, labellers[x.labeller].kind == "judge") == kind]:
            violated = {metrics[label.taxonomy, label.code] for label in found}
            factors = [factor.replace("_", " ") for factor in GATE_FACTORS if factor in violated]
            return Breach(kind, factors, sorted({label.labeller for label in found}))
    return None


def _action_matches(run: Run, procedure: Procedure, actor: str) -> list[ActionMatch]:
    expected = [action for action in run.task.expected_actions or () if action.actor == actor]
    done = actions(run.messages, "assistant" if actor == "agent" else "user")
    matches = match_expected(expected, done)
    unmatched = {n: action.call for n, action in enumerate(done) if action.call and n not in matches}

    def matched(n: int, status: str, wanted: Any = None) -> ActionMatch:
        call = done[n].call
        assert call, "only calls are matched"
        return ActionMatch(call.name, status, wanted, call.arguments, n + 1 if actor == "agent" else None, actor)

    rows = []
    for wanted, match in zip(expected, matches, strict=True):
        same_tool = [n for n, call in unmatched.items() if call.name == wanted.name]
        if match is not None:
            rows.append(matched(match, "rejected" if done[match].failed else "done", wanted.arguments))
        elif same_tool:
            shared = {n: [v in wanted.arguments.values() for v in _values(unmatched[n].arguments)] for n in same_tool}
            closest = max(same_tool, key=lambda n: (not done[n].failed, sum(shared[n])))
            del unmatched[closest]
            rows.append(matched(closest, "other arguments", wanted.arguments))
        else:
            rows.append(ActionMatch(wanted.name, "missing", wanted.arguments, actor=actor))
    extra = [n for n, call in unmatched.items() if procedure.tool(call.name).kind == "write" and not done[n].failed]
    return rows + [matched(n, "not expected") for n in extra if actor == "agent"]


def _values(arguments: Any) -> list[Any]:
    return list(arguments.values()) if isinstance(arguments, dict) else []


def expected_against_actual(run: Run, procedure: Procedure) -> list[ActionMatch] | None:
    """Each expected action with the call closest to it, then the writes that nobody expected."""
    if run.task.expected_actions is None or not run.messages:
        return None
    return _action_matches(run, procedure, "agent") + _action_matches(run, procedure, "user")
