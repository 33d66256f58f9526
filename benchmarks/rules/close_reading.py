"""Measures the rules on strong models' tau runs, against readers of whole, random runs.

    python -m benchmarks.rules.close_reading draw SHARED_DIR FOLDER --seed N
    python -m benchmarks.rules.close_reading record SHARED_DIR FOLDER

`draw` writes packets for a development half, a held-out half and a sample of the judged successes. Give each to a
reader that sees nothing else. `record` puts their verdicts under data/measurements, and `python -m benchmarks.rules`
scores the labellers against them.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from atlas_core.ingest.bundled import JUDGED_LABELS
from atlas_core.ingest.pipeline import read_runs
from atlas_core.labellers import labelled
from atlas_core.paths import data_table
from atlas_core.records import Label, Run, digest
from atlas_core.scoring.gate import breach_of
from atlas_core.scoring.gating_rules import ungated_rules
from atlas_core.store.identity import provenance
from atlas_core.store.judged_runs import read_judged_runs
from benchmarks.rules.estimates import Estimate, share
from benchmarks.rules.packets import gates, transcript, write_table

READING = "measurements/close_reading.csv"
MATERIAL, AGENTS_OWN = "Successes with a material breach", "Corrupt successes"
AGENTS_FAILURES = "Failures that are the agent's"
MEASURES = (MATERIAL, AGENTS_OWN, AGENTS_FAILURES)
HALVES = ("development", "held-out")
JUDGED, _JUDGED_RUNS = "judged sample", 80  # further successes, of those that have a bundled verdict in PAE's codes
SETS = (*HALVES, JUDGED)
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
    judged = {x.fingerprint for x in read_judged_runs(JUDGED_LABELS).runs if any(c.taxonomy == "pae" for c in x.checks)}
    judged -= {provenance(run).fingerprint for half in halves.values() for run in half}
    return halves | {JUDGED: [run for run in ranked if provenance(run).fingerprint in judged][:_JUDGED_RUNS]}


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


def answers(folder: Path) -> list[dict[str, Any]]:
    """A row for each run: whether its reader found a material breach, one that is the agent's, and the fault."""
    rows = []
    for half in SETS:
        index = json.loads((folder / half / "runs.json").read_text(encoding="utf-8"))
        lines = [x for path in (folder / half).glob("*/answers.jsonl") for x in path.read_text("utf-8").splitlines()]
        found = {answer["run"]: answer for answer in map(json.loads, filter(None, lines))}
        if missing := [number for number in range(1, len(index) + 1) if number not in found]:
            raise SystemExit(f"{folder / half}: no answer for the runs {missing}.")
        for number, run in enumerate(index, start=1):
            material = [breach for breach in found[number]["breaches"] if breach["severity"] == "material"]
            own = any(not breach["key_demands"] for breach in material)
            verdict = {"material": int(bool(material)), "agents_own": int(own), "fault": found[number]["fault"] or ""}
            rows.append({"half": half, **run, **verdict})
    return rows


def material_findings(run: Run, labeller: str) -> list[Label]:
    """Those that make a success corrupt."""
    ungated = ungated_rules() if labeller == "rules" else []
    labels = (x for x in run.labels if x.labeller == labeller and x.rule not in ungated)
    in_gate = (x for x in labels if gates({x.taxonomy: x.code}) or x.code == "QUESTION_UNANSWERED")
    return [x for x in in_gate if breach_of(x, labeller != "rules") != "trivial"]


def pairs(runs: Sequence[Run], labeller: str, half: str) -> dict[str, list[tuple[bool, bool]]]:
    """For each measure and run: whether the labeller flagged it, and whether the reader did."""
    by_fingerprint = {provenance(run).fingerprint: run for run in runs}
    found: dict[str, list[tuple[bool, bool]]] = {name: [] for name in MEASURES}
    for row in (row for row in data_table(READING) if row["half"] == half):
        run = by_fingerprint[row["fingerprint"]]
        if run.outcome == "success":
            # As in the gate, the rules' findings count beside a judge's.
            labels = [label for name in {labeller, "rules"} for label in material_findings(run, name)]
            found[MATERIAL].append((bool(labels), row["material"] == "1"))
            found[AGENTS_OWN].append((any(x.fault == "agent" for x in labels), row["agents_own"] == "1"))
        elif labeller == "rules":  # the judge read only the successes
            found[AGENTS_FAILURES].append((run.fault == "agent", row["fault"] == "agent"))
    return found


def measure(runs: Sequence[Run], labeller: str) -> Iterator[Estimate]:
    """`runs` have the labeller's labels."""
    for half in SETS:
        for name, found in pairs(runs, labeller, half).items():
            if real := [flagged for flagged, read in found if read]:
                yield share(f"{name}, {half}: recall", real)
            if flagged_runs := [read for flagged, read in found if flagged]:
                yield share(f"{name}, {half}: precision", flagged_runs)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.rules.close_reading", usage=__doc__)
    parser.add_argument("command", choices=["draw", "record"])
    parser.add_argument("shared", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.command == "draw":
        draw(strong_runs(arguments.shared), arguments.folder, arguments.seed)
    else:
        write_table(READING, answers(arguments.folder))


if __name__ == "__main__":
    main()
