"""How many failed runs the rules leave without a cause."""

from collections.abc import Iterator, Sequence

from atlas_core.records import Run
from atlas_core.taxonomy import DEFAULT_TAXONOMY
from benchmarks.rules.estimates import Estimate, all_labels, share

_TARGETS = {"tau-bench": "under 0.10", "tau2-bench": "under 0.10", "agentdojo": ""}


def _explained_by(run: Run) -> set[str]:
    return {x.labeller for x in all_labels(run) if x.taxonomy == DEFAULT_TAXONOMY and x.impact != "benign"}


def measure(runs: Sequence[Run]) -> Iterator[Estimate]:
    for benchmark, target in _TARGETS.items():
        found = [_explained_by(run) for run in runs if run.benchmark == benchmark and run.outcome == "failure"]
        for labellers in (["rules"], ["rules", "hints"]):
            name = f"Failed {benchmark} runs with no cause found by {' or '.join(labellers)}"
            yield share(name, [names.isdisjoint(labellers) for names in found], target)
