"""Each labeller's recall beside its precision: the manual's first tables, and the figures that captions quote."""

from collections.abc import Iterator, Sequence
from typing import Any

from atlas_core.scoring.precision import Precision
from benchmarks.judges.scoring import AWARE, EVIDENCE, PROCEDURAL, short_name
from benchmarks.rules import close_reading, recall
from benchmarks.rules.estimates import Estimate

Measured = Sequence[tuple[str, Estimate]]  # with the labeller of each

# Subjects, for each of which a labeller has the estimates "SUBJECT: recall" and "SUBJECT: precision".
_AGENTRX_STEPS = "AgentRx, the agent's faulty steps"
PEOPLE = (_AGENTRX_STEPS, "SE agents, faulty steps", "SE agents, repeated steps", "MtM census, corrupt successes")
CLOSE_READING = tuple(f"{name}, {half}" for half in close_reading.SETS[1:] for name in close_reading.MEASURES)

_BY_PEOPLE = "by step, against people's labels of AgentRx's 29 failed runs"
_BY_READER = "against a model's close reading of 80 successes of strong models"
_QUOTED = {
    "findings": (("rules", AWARE, EVIDENCE), _AGENTRX_STEPS, _BY_PEOPLE),
    "corrupt": (("rules", PROCEDURAL), f"{close_reading.AGENTS_OWN}, {close_reading.JUDGED}", _BY_READER),
}


def _pair(measured: Measured, labeller: str, subject: str) -> list[Estimate | None]:
    own = {found.measure.rpartition(" (")[0]: found for name, found in measured if name == labeller}
    return [own.get(f"{subject}: {kind}") for kind in ("recall", "precision")]


def _cell(found: Estimate | None) -> str:
    if found is None:
        return "nothing flagged"
    return f"{found.value:.0%} ({found.counts.right} of {found.n}; {found.low * 100:.0f}–{found.high * 100:.0f})"


def rows(measured: Measured, subjects: Sequence[str]) -> Iterator[str]:
    yield "| Of | Labeller | Recall | Precision |\n| --- | --- | --- | --- |"
    for subject in subjects:
        for labeller in dict.fromkeys(name for name, _ in measured):
            if (pair := _pair(measured, labeller, subject))[0]:
                yield f"| {subject} | {short_name(labeller)} | {' | '.join(map(_cell, pair))} |"


def _quotation(labeller: str, runs: str, subject: str, pair: Sequence[Precision], basis: str) -> dict[str, Any]:
    counts = {"found": pair[0].right, "real": pair[0].read, "right": pair[1].right, "flagged": pair[1].read}
    return {"labeller": labeller, "runs": runs, "subject": subject, **counts, "basis": basis}


def quoted(measured: Measured) -> list[dict[str, Any]]:
    """The rows that `labeller_accuracy` reads."""
    on_coding = "against a model's reading of 60 random coding runs"
    found = [_quotation("rules", "coding", "findings", recall.of_all_categories(), on_coding)]
    for subject, (labellers, measure, basis) in _QUOTED.items():
        for labeller in labellers:
            pair = [each.counts for each in _pair(measured, labeller, measure) if each]
            with_rules = "with the rules' findings, " if labeller == PROCEDURAL else ""
            found.append(_quotation(labeller, "other", subject, pair, with_rules + basis))
    return found
