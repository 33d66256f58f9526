"""Which runs are judged. It was fixed, with the scoring, before any reply was seen."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from atlas_core.api.atlas import Atlas
from atlas_core.ingest.pipeline import read_runs
from atlas_core.labellers import LABELLERS, labelled
from atlas_core.records import Run
from atlas_core.store.writer import RunBatch

MODEL = "claude"
AIRLINE = {"benchmark": "tau-bench", "suite": "airline", "condition": "standard"}
# AgentRx published only failures, of a model that its file does not name. A condition of their own keeps
# them out of every other system's slice.
AGENTRX = {"condition": "selected-failures"}
# The three systems with the most successes on airline, where PAE reviewed its judge.
SYSTEMS = ("gpt-4o", "grok-4-fast-reasoning", "grok-4-1-fast-non-reasoning")
_FAILED: list[dict[str, Any]] = [AGENTRX, {**AIRLINE, "among": "failed", "sample": 31}]
DRAWS: dict[str, list[dict[str, Any]]] = {
    "aware": _FAILED,
    "blind": _FAILED,
    "procedural": [{**AIRLINE, "system": system, "among": "successful", "sample": 30} for system in SYSTEMS],
}


def agentrx_runs(shared: Path) -> list[Run]:
    return [
        replace(labelled(run), model="unknown (AgentRx)", condition=AGENTRX["condition"], source="agentrx/tau-retail")
        for run in read_runs([shared / "gold/agentrx/tau_runs.json.gz"])
    ]


def import_runs(atlas: Atlas, shared: Path) -> None:
    atlas.import_runs(shared / "runs/tau-bench")
    atlas.workspace.store([RunBatch(agentrx_runs(shared), labellers=LABELLERS)], {})


def export(atlas: Atlas, folder: Path, retry_failed: bool = False) -> dict[str, int]:
    """A Batch file for each judge that has requests left, and how many."""
    counts = {}
    for judge, draws in DRAWS.items():
        path, lines = folder / f"{judge}.jsonl", []
        for draw in draws:
            atlas.judges.export_batch(judge, MODEL, path, retry_failed=retry_failed, **draw)
            lines += path.read_bytes().splitlines(keepends=True)
        path.write_bytes(b"".join(dict.fromkeys(lines)))
        counts[judge] = len(set(lines))
    return counts
