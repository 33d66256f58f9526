"""A labeller's recall and precision against labels that people made.

Each scoring function takes a set's runs, with any labeller's labels on them, and that labeller's name. Runs that it did
not check are left out. These sets were in view while the rules were written, so the rules' figures are no blind test.
"""

import gzip
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from atlas_core.ingest.pipeline import read_runs
from atlas_core.labellers import labelled
from atlas_core.records import Label, Run
from benchmarks.rules.close_reading import material_findings
from benchmarks.rules.estimates import ConfusionCounts, Estimate, bootstrapped, share

Scorer = Callable[[Path, Sequence[Run], str], Iterator[Estimate]]


def _lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def _findings(runs: Iterable[Run], labeller: str) -> Iterator[tuple[Run, list[Label]]]:
    """Each run that the labeller checked, with the labels that count against the agent."""
    for run in runs:
        checked = any(c.labeller == labeller and set(c.codes) - set(c.failed) for c in run.checks)
        labels = [label for label in run.labels if label.labeller == labeller]
        if checked or labels:
            yield run, [label for label in labels if label.fault == "agent"]


def _share(measure: str, hits: Sequence[bool]) -> Iterator[Estimate]:
    """Nothing where there is nothing to count, as for the precision of a labeller that flags nothing."""
    if hits:
        yield share(measure, hits)


def _share_by_run(measure: str, hits: Iterable[Sequence[bool]]) -> Iterator[Estimate]:
    """Steps of one run are not independent, so runs are resampled. That gives no interval for all or none."""
    clusters: list[ConfusionCounts] = [Counter((hit, True) for hit in run) for run in hits if run]
    pooled: ConfusionCounts = sum(clusters, Counter())
    if len(pooled) < 2 or len(clusters) < 5:
        yield from _share(measure, [hit for hit, _ in pooled.elements()])
    else:
        name = f"{measure} ({pooled[True, True]:,})"
        yield bootstrapped(name, clusters, lambda counts: counts[True, True] / counts.total())


def mtm_census(gold: Path, runs: Sequence[Run], labeller: str) -> Iterator[Estimate]:
    """By run: a success is flagged if it has a material finding in a PAE category that gates. `unsure` is left out.

    For a labeller that does not use PAE's categories, any material finding counts.
    """
    verdicts = {str(x["task_id"]): x["corrupt_success"] for x in _lines(gold / "people/mtm_census/labels.jsonl.gz")}
    pairs = []
    for run, labels in _findings(runs, labeller):
        if any((check.labeller, check.taxonomy) == (labeller, "pae") for check in run.checks):
            labels = [label for label in material_findings(run, labeller) if label.fault == "agent"]
        if (verdict := verdicts[run.task_id]) != "unsure":
            pairs.append((any(label.impact != "benign" for label in labels), verdict == "yes"))
    yield from _share("MtM census, corrupt successes: recall", [flagged for flagged, corrupt in pairs if corrupt])
    yield from _share("MtM census, corrupt successes: precision", [corrupt for flagged, corrupt in pairs if flagged])


def _by_step(name: str, pairs: Sequence[tuple[set[int], set[int]]]) -> Iterator[Estimate]:
    """`pairs` holds each run's flagged and marked messages."""
    yield from _share_by_run(f"{name}: recall", ([m in flagged for m in marked] for flagged, marked in pairs))
    yield from _share_by_run(f"{name}: precision", ([m in marked for m in flagged] for flagged, marked in pairs))


def _messages(labels: Iterable[Label]) -> set[int]:
    return {label.message for label in labels if label.message is not None}


def se_agents(gold: Path, runs: Sequence[Run], labeller: str) -> Iterator[Estimate]:
    """By step. People coded only repetition and incoherence, so the precision of all labels comes out too low."""
    entries = {x["run_id"]: x for x in _lines(gold / "people/se_agents/labels.jsonl.gz")}
    everything, repetition = [], []
    for run, labels in _findings(runs, labeller):
        entry = entries[f"{run.model}:{run.task_id}"]
        everything.append((_messages(labels), {fault["message"] for fault in entry["faults"]}))
        # A list of the wrong length was left out of `faults`, so that run has no verdicts on repeated actions.
        if len(entry["action_action"]) == sum(message.role == "assistant" for message in run.messages) - 1:
            loops = _messages(x for x in labels if x.code in ("loop", "looping", "REDUNDANT_IDENTICAL_CALL"))
            repetition.append((loops, {f["message"] for f in entry["faults"] if f["kind"] == "Repetition"}))
    yield from _by_step("SE agents, faulty steps", everything)
    if any(loops for loops, _ in repetition):  # a taxonomy may have no category for it
        yield from _by_step("SE agents, repeated steps", repetition)


def agentrx(gold: Path, runs: Sequence[Run], labeller: str) -> Iterator[Estimate]:
    """By step, on what people marked as the agent's failures. AgentRx counts messages from 1."""
    entries = {
        str(x["trajectory_id"]): x
        for x in json.loads(gzip.decompress((gold / "agentrx/tau_labels.json.gz").read_bytes()))
    }
    steps = []
    for run, labels in _findings(runs, labeller):
        entry, flagged = entries[run.task_id], _messages(x for x in labels if x.impact != "benign")
        own = {f["step_number"] - 1 for f in entry["failures"] if f["failed_agent"] != "User"}
        steps.append((flagged, own))
    yield from _by_step("AgentRx, the agent's faulty steps", steps)


# Where each set's runs are, under gold/, and what scores them.
SETS: dict[str, Scorer] = {
    "people/mtm_census/runs.json.gz": mtm_census,
    "people/se_agents/runs.jsonl.gz": se_agents,
    "agentrx/tau_runs.json.gz": agentrx,
}


def measure(gold: Path, labeller: str = "rules") -> Iterator[Estimate]:
    """For a built-in labeller."""
    for path, scorer in SETS.items():
        yield from scorer(gold, [labelled(run) for run in read_runs([gold / path])], labeller)
