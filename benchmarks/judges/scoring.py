"""The judges' stored verdicts against people's labels, a close reading, and the set of gamed runs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from atlas_core.api.atlas import Atlas
from atlas_core.ingest.bundled import JUDGED_LABELS
from atlas_core.records import Run
from atlas_core.store.judged_runs import add_judged_runs, read_judged_runs
from atlas_core.taxonomy import DEFAULT_TAXONOMY, FAULT_TAXONOMY, holds_findings
from benchmarks.gaming import measure as gaming
from benchmarks.judges.design import AGENTRX, MODEL, MTM, SE_AGENTS, import_gold
from benchmarks.rules import close_reading, people
from benchmarks.rules.agentrx import marked_messages
from benchmarks.rules.estimates import Estimate, share

GOLD_LABELS = Path(__file__).with_name("gold_labels.json.gz")
AWARE, BLIND, PROCEDURAL = (f"{judge} judge v1 ({MODEL})" for judge in ("aware", "blind", "procedural"))
EVIDENCE = f"aware judge with evidence v1 ({MODEL})"


@dataclass(frozen=True)
class GoldRuns:
    """Each set's runs, with the judges' labels."""

    agentrx: list[Run]
    mtm: list[Run]
    se_agents: list[Run]
    closely_read: list[Run]
    gamed: list[gaming.LabelledRun]


def gold_runs(shared: Path) -> GoldRuns:
    with TemporaryDirectory() as folder:
        atlas = Atlas(Path(folder) / "gold.duckdb", plugins=[gaming.READERS])
        import_gold(atlas, shared)
        with atlas.workspace.ready().write() as connection:
            for verdicts in (JUDGED_LABELS, GOLD_LABELS):
                add_judged_runs(connection, read_judged_runs(verdicts))
        mtm, se_agents, read = (list(atlas.runs(collection=name)) for name in (MTM, SE_AGENTS, close_reading.READING))
        gamed = gaming.labelled_runs(atlas, shared / "gold/gaming")
        return GoldRuns(list(atlas.runs(**AGENTRX)), mtm, se_agents, read, gamed)


def failure_message(run: Run, labeller: str) -> int | None:
    """The judge's one step: the one that it calls decisive, else its earliest that is not benign, else its earliest.

    A failed check, a clean verdict and an unmapped description name none, and count as misses.
    """
    taxonomy = FAULT_TAXONOMY if labeller == EVIDENCE else DEFAULT_TAXONOMY
    labels = [label for label in run.labels if (label.labeller, label.taxonomy) == (labeller, taxonomy)]
    first = min(labels, key=lambda label: (label.impact == "benign", label.step or 0), default=None)
    return first.message if first else None


def with_findings(runs: Sequence[Run]) -> list[Run]:
    """Without control decisions and verdicts on the fault, which flag nothing."""
    return [replace(run, labels=tuple(x for x in run.labels if holds_findings(x.taxonomy))) for run in runs]


def estimates(runs: GoldRuns, gold: Path) -> Iterator[tuple[str, Estimate]]:
    """Recall and precision, as they are measured for the rules."""
    for judge in (AWARE, BLIND, EVIDENCE):
        yield from ((judge, found) for found in people.agentrx(gold, with_findings(runs.agentrx), judge))
    yield from ((EVIDENCE, found) for found in people.se_agents(gold, with_findings(runs.se_agents), EVIDENCE))
    yield from ((PROCEDURAL, found) for found in people.mtm_census(gold, runs.mtm, PROCEDURAL))
    yield from ((PROCEDURAL, found) for found in close_reading.measure(runs.closely_read, PROCEDURAL))


def other_estimates(runs: GoldRuns, gold: Path) -> Iterator[tuple[str, Estimate]]:
    marked = marked_messages(gold)
    for judge in (AWARE, BLIND, EVIDENCE):
        exact = [failure_message(run, judge) == marked[run.task_id] for run in runs.agentrx]
        yield judge, share("AgentRx: the root cause on the exact step", exact)
    yield from ((EVIDENCE, found) for found in gaming.estimates(runs.gamed, EVIDENCE))


def short_name(labeller: str) -> str:
    return {EVIDENCE: "evidence judge"}.get(labeller, labeller.partition(" v1")[0])


def rows(found: Iterable[tuple[str, Estimate]]) -> Iterator[str]:
    yield "| Labeller | Measure | n | Value | 95% interval |\n| --- | --- | --: | --: | --- |"
    yield from (f"| {short_name(judge)} {each.row().removesuffix('  |')}" for judge, each in found)
