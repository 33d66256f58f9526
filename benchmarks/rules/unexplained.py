"""How many failed runs have no failure mode, and how many nobody's fault."""

from collections.abc import Iterator, Sequence

from atlas_core.records import Run
from benchmarks.rules.estimates import Estimate, share

_TARGETS = {"tau-bench": "under 0.10", "tau2-bench": "under 0.10", "agentdojo": ""}


def measure(runs: Sequence[Run]) -> Iterator[Estimate]:
    """`runs` are labelled."""
    for benchmark, target in _TARGETS.items():
        failed = [run for run in runs if run.benchmark == benchmark and run.outcome == "failure"]
        unknown = [run.failure_mode == "unknown" for run in failed]
        yield share(f"Failed {benchmark} runs whose failure mode is unknown", unknown, target)
        yield share(f"Failed {benchmark} runs whose fault is undetermined", [not run.fault for run in failed])
