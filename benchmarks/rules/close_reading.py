"""Measures the rules on strong models' tau runs, against readers of whole, random runs.

    python -m benchmarks.rules.close_reading draw SHARED_DIR FOLDER --seed N
    python -m benchmarks.rules.close_reading record SHARED_DIR FOLDER

`draw` writes packets for a development half and a held-out half. Give each to a reader that sees nothing else. `record`
puts their verdicts under data/measurements, beside today's rules'.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from atlas_core.ingest.pipeline import read_runs
from atlas_core.labellers import labelled
from atlas_core.records import Run, digest
from atlas_core.store.identity import provenance
from benchmarks.rules.packets import transcript

HALVES = ("development", "held-out")
# Most of the policies' conditions are the airline's, and corrupt successes are rare, so those get more runs.
STRATA = {
    ("airline", "success"): 36,
    ("airline", "failure"): 24,
    ("retail", "success"): 16,
    ("retail", "failure"): 16,
    ("telecom", "success"): 14,
    ("telecom", "failure"): 14,
}
_SMALL_MODELS = ("llama-3.", "qwen3-8b", "qwen2.5:7b")
_RUNS_PER_PACKET, _PART_CHARACTERS = 20, 85_000


def strong_runs(shared: Path) -> list[Run]:
    runs = read_runs([shared / "runs" / "tau-bench", shared / "runs" / "tau2-bench"])
    return [run for run in runs if run.messages and not run.model.lower().startswith(_SMALL_MODELS)]


def drawn(runs: Sequence[Run], seed: int) -> dict[str, list[Run]]:
    """Ranked by a hash, so that the sample does not depend on the order of the runs."""
    ranked = sorted(runs, key=lambda run: digest([seed, provenance(run).fingerprint]))
    halves: dict[str, list[Run]] = {half: [] for half in HALVES}
    for (domain, outcome), size in STRATA.items():
        stratum = [run for run in ranked if run.suite.startswith(domain) and run.outcome == outcome][:size]
        for n, half in enumerate(HALVES):
            halves[half] += stratum[n::2]
    return halves


def draw(runs: Sequence[Run], folder: Path, seed: int) -> None:
    instructions = (Path(__file__).parent / "close_reader.txt").read_text(encoding="utf-8")
    for half, chosen in drawn(runs, seed).items():
        chosen.sort(key=lambda run: (run.suite, provenance(run).fingerprint))
        for start in range(0, len(chosen), _RUNS_PER_PACKET):
            parts, prompts = [instructions], dict[str, int]()
            for number, run in enumerate(chosen[start : start + _RUNS_PER_PACKET], start=start + 1):
                text = "\n".join([f"\n======== RUN {number}", *transcript(labelled(run), prompts, None), ""])
                if len(parts[-1]) + len(text) > _PART_CHARACTERS:
                    parts.append("")
                parts[-1] += text
            packet = folder / half / f"packet-{start // _RUNS_PER_PACKET + 1}"
            packet.mkdir(parents=True)
            for n, part in enumerate(parts, start=1):
                (packet / f"part-{n:02}.txt").write_text(part, encoding="utf-8")
        index = [{"seed": seed, "fingerprint": provenance(run).fingerprint} for run in chosen]
        (folder / half / "runs.json").write_text(json.dumps(index, indent=1), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.rules.close_reading", usage=__doc__)
    parser.add_argument("command", choices=["draw", "record"])
    parser.add_argument("shared", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    draw(strong_runs(arguments.shared), arguments.folder, arguments.seed)


if __name__ == "__main__":
    main()
