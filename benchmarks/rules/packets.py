"""Draws the samples that a model reads to audit the rules and decisions, and records its answers.

    python -m benchmarks.rules.packets draw SHARED_DIR FOLDER --seed N [--rule NAME ...] [--decisions]
    python -m benchmarks.rules.packets draw SHARED_DIR FOLDER --seed N --coding LOGS [--coding LOGS ...]
    python -m benchmarks.rules.packets record FOLDER

`draw` writes packets of whole transcripts, each with its own instructions. Give each to a reader that sees
nothing else; it writes `answers.txt` beside the packet. `record` puts the answers under data/measurements.
"""

import argparse
import csv
import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from atlas_core.ingest.pipeline import read_runs
from atlas_core.labellers import labelled
from atlas_core.labellers.rules import CODING_RULES, RULES
from atlas_core.labellers.view import RunView
from atlas_core.paths import DATA_DIR, data_table
from atlas_core.procedure import procedure_for
from atlas_core.records import Label, Run
from atlas_core.scoring.precision import AUDIT, ON_CODING_RUNS
from atlas_core.store.identity import provenance
from atlas_core.taxonomy import built_in_taxonomies

DECISION_AUDIT = "measurements/decision_audit.csv"
BENCHMARKS = ("tau-bench", "tau2-bench", "agentdojo")
HITS, STEPS = 30, 200
_PACKET_CHARACTERS, _PART_CHARACTERS = 1_000_000, 85_000
_HERE = Path(__file__).parent
Item = dict[str, Any]


def public_runs(shared: Path) -> list[Run]:
    return [labelled(run) for run in read_runs([shared / "runs" / name for name in BENCHMARKS])]


def coding_runs(paths: Sequence[Path]) -> list[Run]:
    runs = {provenance(run).fingerprint: labelled(run) for run in read_runs(paths)}.values()
    return [run for run in runs if run.checks and RunView(run, procedure_for(run), run.steps).coding]


def hits_by_rule(runs: Sequence[Run]) -> dict[str, list[tuple[Run, Label]]]:
    found: dict[str, list[tuple[Run, Label]]] = {rule.name: [] for rule in RULES}
    for run in runs:
        for label in {x.finding_id: x for x in run.labels if x.labeller in ("rules", "hints")}.values():
            found.setdefault(str(label.rule), []).append((run, label))
    return found


def _gates(codes: dict[str, str]) -> bool:
    metrics = {category.code: category.groups["metric"] for category in built_in_taxonomies()["pae"].categories}
    return "pae" in codes and metrics[codes["pae"]] != "agent_efficiency"


def _claims(runs: Sequence[Run], names: Sequence[str], seed: int, coding: bool) -> Iterator[tuple[Run, str, Item]]:
    found = hits_by_rule(runs)
    for rule in RULES:
        whole = ON_CODING_RUNS if coding and rule not in CODING_RULES else "all"
        samples = {whole: found[rule.name]} if rule.name in names else {}
        if "all" in samples and _gates(rule.codes):
            samples["successes"] = [hit for hit in found[rule.name] if hit[0].outcome == "success"]
        for sample, hits in samples.items():
            for run, label in random.Random(f"{seed} {rule.name} {sample}").sample(hits, min(HITS, len(hits))):
                place = f"step {label.step}" if label.step else "the run as a whole"
                claim = f"About {place}. {rule.summary} Here: {label.explanation} It points to: {label.evidence}"
                where = {"fingerprint": provenance(run).fingerprint, "step": label.step or ""}
                yield run, claim, {"rule": rule.name, "sample": sample, "hits": len(hits), "seed": seed, **where}


def _steps(runs: Sequence[Run], seed: int) -> Iterator[tuple[Run, str, Item]]:
    steps = [(run, step) for run in runs for step in run.steps]
    for run, step in random.Random(seed).sample(steps, STEPS):
        item = {"fingerprint": provenance(run).fingerprint, "step": step.number, "seed": seed}
        yield run, f"Which decision is step {step.number}?", item


def _transcript(run: Run, prompts: dict[str, int], last_step: int | None) -> Iterator[str]:
    """The whole run, or for a decision the few turns up to its step. Never the model's name or a label."""
    numbers = {(step.message, step.call): step.number for step in run.steps}
    end = run.steps[last_step - 1].message + 1 if last_step else len(run.messages)
    if not last_step:
        yield f"Outcome: {run.outcome}, ended by {run.termination}. Task: {run.task.instruction}"
        yield f"Expected actions: {run.task.expected_actions}. Required outputs: {run.task.required_outputs}"
        for prompt in filter(None, [run.policy, *(m.content for m in run.messages if m.role == "system")]):
            prompt = prompt.partition("\nExample 1:")[0]  # a few-shot prompt's examples differ in every run
            new = prompt not in prompts
            yield f"POLICY {prompts.setdefault(prompt, len(prompts) + 1)}" + (f":\n{prompt}" if new else " (as above)")
    for index in range(max(0, end - 12) if last_step else 0, end):
        message = run.messages[index]
        content = message.content[:600] if last_step and message.role == "tool" else message.content
        if message.role == "tool":
            yield f"RESULT (error): {content}" if message.error else f"RESULT: {content}"
        elif message.role != "system":
            step = f"[step {numbers[index, None]}] " if (index, None) in numbers else ""
            if content or step:
                yield f"{step}{message.role.upper()}: {content}"
            for n, call in enumerate(message.tool_calls):
                step = f"[step {numbers[index, n]}] " if (index, n) in numbers else ""
                yield f"{step}{message.role.upper()} CALLS {call.name} {json.dumps(call.arguments)}"


def draw(
    shared: Path, folder: Path, seed: int, names: Sequence[str], decisions: bool, coding: Sequence[Path] = ()
) -> None:
    runs = coding_runs(coding) if coding else public_runs(shared)
    drawn = (
        _steps(runs, seed) if decisions else _claims(runs, names or [rule.name for rule in RULES], seed, bool(coding))
    )
    asked: dict[str, dict[str, int]] = defaultdict(dict)
    by_id: dict[str, tuple[Run, int | None]] = {}
    items: list[Item] = []
    for run, question, item in drawn:
        key = f"{run.benchmark} {run.suite} {provenance(run).fingerprint} {item['step'] if decisions else ''}"
        by_id[key] = run, item["step"] if decisions else None
        items.append({**item, "number": asked[key].setdefault(question, len(items) + 1)})
    instructions = (_HERE / ("decision_reader.txt" if decisions else "rule_reader.txt")).read_text(encoding="utf-8")
    packets: list[list[str]] = []
    prompts: dict[str, int] = {}
    for key in sorted(asked):
        if not packets or sum(map(len, packets[-1])) > _PACKET_CHARACTERS:
            packets.append([instructions])
            prompts = {}
        questions = [f"ITEM {number}: {question}" for question, number in asked[key].items()]
        text = "\n".join(["\n======== RUN", *_transcript(by_id[key][0], prompts, by_id[key][1]), *questions, ""])
        if len(packets[-1][-1]) + len(text) > _PART_CHARACTERS:
            packets[-1].append("")
        packets[-1][-1] += text
    for n, parts in enumerate(packets, start=1):
        (folder / f"packet-{n}").mkdir(parents=True)
        for m, part in enumerate(parts, start=1):
            (folder / f"packet-{n}" / f"part-{m:02}.txt").write_text(part, encoding="utf-8")
    (folder / "items.json").write_text(json.dumps(items), encoding="utf-8")
    print(f"{len(items)} items from {len(runs)} runs in {len(packets)} packets under {folder}")


def record(folder: Path) -> None:
    """Replaces the earlier answers for the rules, or the decisions, that this folder drew."""
    lines = [line for path in folder.glob("*/answers.txt") for line in path.read_text(encoding="utf-8").splitlines()]
    answers = {int(line.split()[0]): line.split()[1] for line in lines if line.strip()}
    items = json.loads((folder / "items.json").read_text(encoding="utf-8"))
    rows = [{**item, "verdict": answers[item["number"]]} for item in items]
    target = AUDIT if "rule" in rows[0] else DECISION_AUDIT
    if target == AUDIT:
        drawn = {(item["rule"], item["sample"] == ON_CODING_RUNS) for item in items}
        rows += [row for row in data_table(AUDIT) if (row["rule"], row["sample"] == ON_CODING_RUNS) not in drawn]
        rows.sort(key=lambda row: (row["rule"], row["sample"]))
    with (DATA_DIR / target).open("w", encoding="utf-8", newline="") as table:
        writer = csv.DictWriter(
            table, [name for name in rows[0] if name != "number"], extrasaction="ignore", lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.rules.packets", usage=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    drawing = commands.add_parser("draw")
    drawing.add_argument("shared", type=Path)
    drawing.add_argument("folder", type=Path)
    drawing.add_argument("--seed", type=int, required=True)
    drawing.add_argument("--rule", action="append", default=[], choices=[rule.name for rule in RULES])
    drawing.add_argument("--decisions", action="store_true")
    drawing.add_argument("--coding", action="append", default=[], type=Path, help="draw from these logs' coding runs")
    commands.add_parser("record").add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if arguments.command == "draw":
        draw(arguments.shared, arguments.folder, arguments.seed, arguments.rule, arguments.decisions, arguments.coding)
    else:
        record(arguments.folder)


if __name__ == "__main__":
    main()
