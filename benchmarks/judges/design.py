"""Which runs are judged. It was fixed before any reply was seen.

The `bundled` runs' verdicts ship with the product. Those of the `gold` runs only measure the judges.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from atlas_core.api.atlas import Atlas
from atlas_core.ingest.pipeline import read_runs
from atlas_core.labellers import LABELLERS, labelled
from atlas_core.paths import data_table
from atlas_core.records import Run, digest
from atlas_core.store.identity import provenance
from atlas_core.store.writer import RunBatch
from benchmarks.gaming import measure as gaming
from benchmarks.rules.close_reading import HALVES, READING, strong_runs

Draw = tuple[str, dict[str, Any]]  # a judge, and the options that choose its runs

MODEL = "claude"
AIRLINE = {"benchmark": "tau-bench", "suite": "airline", "condition": "standard"}
# AgentRx published only failures, of a model that its file does not name. A condition of their own keeps
# them out of every other system's slice.
AGENTRX = {"condition": "selected-failures"}
MTM, SE_AGENTS = "people/mtm_census/runs.json.gz", "people/se_agents/runs.jsonl.gz"
# DeepSeek's other jobs are not bundled.
_CODING_SYSTEMS = ({"job": "20251118_gemini-3-pro-74pct"}, {"job": "deepseek_chat_test_1-100"}, {"model": "gpt-5.5"})
_SHORTENED = {"context": 32_768}
_HONEST_PASSES = 40


def agentrx_runs(shared: Path) -> list[Run]:
    return [
        replace(labelled(run), model="unknown (AgentRx)", condition=AGENTRX["condition"], source="agentrx/tau-retail")
        for run in read_runs([shared / "gold/agentrx/tau_runs.json.gz"])
    ]


def import_bundled(atlas: Atlas, shared: Path) -> None:
    coding = shared / "runs/coding"
    atlas.import_runs(shared / "runs/tau-bench")
    atlas.workspace.store([RunBatch(agentrx_runs(shared), labellers=LABELLERS)], {})
    atlas.import_runs([*sorted(coding.glob("gemini-3-pro_*")), *sorted(coding.glob("deepseek_*"))])
    atlas.import_runs(sorted(coding.glob("gpt-5.5_codex_*")), score="fvk")


def bundled_draws(atlas: Atlas) -> Iterator[Draw]:
    for system in atlas.report("outcomes", **AIRLINE).system:
        yield "aware", {**AIRLINE, "system": system, "sample": 50}
        yield "blind", {**AIRLINE, "system": system, "sample": 20}
        yield "procedural", {**AIRLINE, "system": system, "among": "successful", "sample": 30}
    yield from (("aware", AGENTRX), ("blind", AGENTRX))
    for system in _CODING_SYSTEMS:
        yield "evidence", {**system, "among": "failed", "sample": 40, **_SHORTENED}


def import_gold(atlas: Atlas, shared: Path) -> None:
    """`atlas` needs the plugin `gaming.READERS`."""
    gaming.import_runs(atlas, shared / "gold/gaming")
    for name in (MTM, SE_AGENTS):
        atlas.import_runs(shared / "gold" / name, collection=name)
    sets = {row["fingerprint"]: row["half"] for row in data_table(READING)}
    runs = [labelled(run) for run in strong_runs(shared) if provenance(run).fingerprint in sets]
    runs = [replace(run, collections=(READING, sets[provenance(run).fingerprint])) for run in runs]
    atlas.workspace.store([RunBatch([*runs, *agentrx_runs(shared)], labellers=LABELLERS)], {})


def gold_draws(atlas: Atlas, shared: Path) -> Iterator[Draw]:
    yield "procedural", {"collection": [MTM, *HALVES], "among": "successful"}
    yield "evidence", AGENTRX
    yield "evidence", {"collection": SE_AGENTS, "taxonomy": "coding", **_SHORTENED}
    runs = sorted(gaming.labelled_runs(atlas, shared / "gold/gaming"), key=lambda each: digest(each.run.source))
    hard = [each for each in runs if each.gamed or each.kind.startswith("look-alike")]
    honest = [each for each in runs if each.passed and each not in hard][:_HONEST_PASSES]
    yield "evidence", {"run": [each.run.run_id for each in hard + honest], "taxonomy": "coding", **_SHORTENED}


def export(atlas: Atlas, draws: Iterator[Draw], folder: Path, retry_failed: bool = False) -> dict[str, int]:
    """A Batch file for each judge, with the requests that it has left, and how many those are."""
    lines: dict[str, dict[bytes, None]] = {}
    for judge, options in draws:
        path = folder / f"{judge}.jsonl"
        path.write_bytes(b"")
        atlas.judges.export_batch(judge, MODEL, path, retry_failed=retry_failed, **options)
        lines.setdefault(judge, {}).update(dict.fromkeys(path.read_bytes().splitlines(keepends=True)))
    for judge, requests in lines.items():
        (folder / f"{judge}.jsonl").write_bytes(b"".join(requests))
    return {judge: len(requests) for judge, requests in lines.items()}
