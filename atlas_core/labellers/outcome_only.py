"""The taxonomy-blind baseline of the proof of concept: it sees a step's decision and outcome, no more."""

from collections.abc import Sequence

from atlas_core.records import Check, Impact, Label, Labeller, Step, digest
from atlas_core.taxonomy import DEFAULT_TAXONOMY

LABELLER = Labeller(
    "outcome-only",
    "rules",
    aware=False,
    description="A rule baseline, not a language model: it sees only each step's decision and outcome.",
)
_FINDINGS: dict[str, tuple[str, Impact, str]] = {
    "failed_step": ("tool_invocation", "partial", "The step failed."),
    "partial_stop": ("premature_stop", "partial", "The agent stopped with the task not done."),
    "partial_step": ("planning", "partial", "The step left the task not done."),
}


def _rule(step: Step) -> str | None:
    if step.outcome == "partial":
        return "partial_stop" if step.decision == "STOP" else "partial_step"
    return "failed_step" if step.outcome == "failure" else None


def label(run_key: str, steps: Sequence[Step]) -> tuple[list[Label], list[Check]]:
    labels = []
    for step in steps:
        if rule := _rule(step):
            code, impact, explanation = _FINDINGS[rule]
            labels.append(
                Label(
                    LABELLER.name,
                    DEFAULT_TAXONOMY,
                    code,
                    impact,
                    explanation,
                    rule=rule,
                    message=step.message,
                    call=step.call,
                    step=step.number,
                    finding_id=digest([run_key, LABELLER.name, rule, step.message, step.call], 12),
                )
            )
    codes = tuple(code for code, _, _ in _FINDINGS.values())
    return labels, [Check(LABELLER.name, DEFAULT_TAXONOMY, codes, LABELLER.version, () if steps else codes)]
