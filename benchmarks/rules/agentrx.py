"""The likely first mistake against the step that people marked in AgentRx's failed tau-bench runs."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path

from atlas_core.ingest.pipeline import read_runs
from atlas_core.labellers import first_mistake
from benchmarks.rules.estimates import Estimate, all_labels, share


def marked_messages(gold: Path) -> dict[str, int]:
    """For each task, the index of the root cause's message. AgentRx counts messages from 1."""
    return {
        str(entry["trajectory_id"]): failure["step_number"] - 1
        for entry in json.loads(gzip.decompress((gold / "agentrx/tau_labels.json.gz").read_bytes()))
        for failure in entry["failures"]
        if str(failure["failure_id"]) == str(entry["root_cause"]["failure_id"])
    }


def measure(gold: Path) -> Iterator[Estimate]:
    marked = marked_messages(gold)
    exact = []
    for run in read_runs([gold / "agentrx/tau_runs.json.gz"]):
        mistake = first_mistake(all_labels(run))
        exact.append(mistake is not None and mistake.message == marked[run.task_id])
    yield share("AgentRx: first mistake on the exact step", exact, "10 of 29 or more")
