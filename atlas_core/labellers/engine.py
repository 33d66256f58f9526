"""What a rule is, and how rules' findings become labels and checks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from atlas_core.labellers.view import RunView, StepView
from atlas_core.records import Check, Impact, Label, Labeller, digest
from atlas_core.taxonomy import CODING_TAXONOMY

EVIDENCE_LENGTH = 300


@dataclass(frozen=True)
class Finding:
    step: StepView | None  # None: the whole run
    impact: Impact
    explanation: str  # published without the transcript, so it never quotes it
    evidence: str
    key: str = ""  # tells apart one rule's findings on one step
    fault: Literal["agent", "task"] = "agent"  # task: the answer key demands the flagged action


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    summary: str
    codes: dict[str, str]  # taxonomy -> category
    applies: Callable[[RunView], bool]  # whether the run holds what the rule needs to judge
    find: Callable[[RunView], Iterable[Finding]]
    hint: bool = False


def categories(
    poc: str | None = None, paper: str | None = None, pae: str | None = None, coding: str | None = None
) -> dict[str, str]:
    named = {"agentatlas-poc": poc, "agentatlas-paper": paper, "pae": pae, CODING_TAXONOMY: coding}
    return {taxonomy: code for taxonomy, code in named.items() if code}


def _codes(rule: Rule, coding: bool) -> list[tuple[str, str]]:
    """Only coding runs are labelled, and so counted, in the taxonomy for coding."""
    return [(taxonomy, code) for taxonomy, code in rule.codes.items() if coding or taxonomy != CODING_TAXONOMY]


def _labels(labeller: Labeller, rule: Rule, finding: Finding, run_key: str, coding: bool) -> list[Label]:
    record = finding.step.record if finding.step else None
    message, call, number = (record.message, record.call, record.number) if record else (None, None, None)
    evidence = finding.evidence.strip()
    if len(evidence) > EVIDENCE_LENGTH:
        evidence = evidence[: EVIDENCE_LENGTH - 1] + "…"
    finding_id = digest([run_key, labeller.name, rule.name, message, call, finding.key], 12)
    shared = (finding.impact, finding.explanation, evidence, rule.name, message, call, number, finding_id)
    return [Label(labeller.name, taxonomy, code, *shared, finding.fault) for taxonomy, code in _codes(rule, coding)]


@lru_cache(maxsize=1024)
def _checks(labeller: Labeller, rules: tuple[Rule, ...], applied: tuple[Rule, ...], coding: bool) -> tuple[Check, ...]:
    judged: dict[str, dict[str, bool]] = {}
    for rule in rules:
        for taxonomy, code in _codes(rule, coding):
            codes = judged.setdefault(taxonomy, {})
            codes[code] = codes.get(code, False) or rule in applied
    return tuple(
        Check(labeller.name, name, tuple(codes), labeller.version, tuple(c for c in codes if not codes[c]))
        for name, codes in judged.items()
    )


def apply_rules(
    labeller: Labeller, rules: Sequence[Rule], view: RunView, run_key: str
) -> tuple[list[Label], list[Check]]:
    applied = [rule for rule in rules if rule.applies(view)]
    labels = []
    for rule in applied:
        for finding in rule.find(view):
            labels += _labels(labeller, rule, finding, run_key, view.coding)
    return labels, list(_checks(labeller, tuple(rules), tuple(applied), view.coding))
