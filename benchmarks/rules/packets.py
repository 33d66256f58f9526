"""Draws the samples that a model reads to audit the rules and decisions, and records its answers.

    python -m benchmarks.rules.packets draw SHARED_DIR FOLDER --seed N [--rule NAME ...] [--decisions]
    python -m benchmarks.rules.packets draw-coding FOLDER DATABASE [DATABASE ...] --seed N [--rule NAME ...]
    python -m benchmarks.rules.packets record FOLDER

`draw` writes packets of whole transcripts, each with its own instructions. `draw-coding` takes the hits on the coding
runs in databases; those runs are long, so each item is an excerpt, with the whole run beside it. Give each packet to a
reader that sees nothing else; it writes `answers.txt` there. `record` puts the answers under data/measurements.
"""

import argparse
import csv
import json
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from atlas_core import Atlas
from atlas_core.ingest.pipeline import read_runs
from atlas_core.labellers import labelled
from atlas_core.labellers.clauses import built_in_clause_rules
from atlas_core.labellers.rules import CODING_RULES, RULES
from atlas_core.paths import DATA_DIR, data_table
from atlas_core.records import DECISIONS, Label, Run
from atlas_core.scoring.precision import AUDIT, ON_CODING_RUNS
from atlas_core.store.identity import provenance
from atlas_core.taxonomy import built_in_taxonomies
from benchmarks.rules.coding_text import excerpt, whole

DECISION_AUDIT = "measurements/decision_audit.csv"
BENCHMARKS = ("tau-bench", "tau2-bench", "agentdojo")
HITS, FEWER_HITS, STEPS = 30, 15, 200  # fewer for coding runs, which are long, and for clauses, which are many
_PACKET_CHARACTERS, _PART_CHARACTERS = 1_000_000, 85_000
_HERE = Path(__file__).parent
AUDITED = (*RULES, *built_in_clause_rules())
Item = dict[str, Any]


def public_runs(shared: Path) -> list[Run]:
    return [labelled(run) for run in read_runs([shared / "runs" / name for name in BENCHMARKS])]


def coding_runs(databases: Sequence[Atlas]) -> list[Run]:
    """Those with a transcript that the rules were applied to, as the databases have labelled them."""
    runs = {provenance(run).fingerprint: run for atlas in databases for run in atlas.runs() if run.messages}
    return [runs[key] for key in sorted(runs) if any(check.labeller == "rules" for check in runs[key].checks)]


def hits_by_rule(runs: Sequence[Run]) -> dict[str, list[tuple[Run, Label]]]:
    found: dict[str, list[tuple[Run, Label]]] = {rule.name: [] for rule in AUDITED}
    for run in runs:
        for label in {x.finding_id: x for x in run.labels if x.labeller in ("rules", "hints")}.values():
            found.setdefault(str(label.rule), []).append((run, label))
    return found


def gates(codes: dict[str, str]) -> bool:
    metrics = {category.code: category.groups["metric"] for category in built_in_taxonomies()["pae"].categories}
    return "pae" in codes and metrics[codes["pae"]] != "agent_efficiency"


def _claims(
    runs: Sequence[Run], names: Sequence[str], seed: int, coding: bool = False
) -> Iterator[tuple[Run, Label | None, str, Item]]:
    found = hits_by_rule(runs)
    for rule in AUDITED:
        every = ON_CODING_RUNS if coding and rule not in CODING_RULES else "all"
        samples = {every: found[rule.name]} if rule.name in names else {}
        if samples and not coding and gates(rule.codes):
            samples["successes"] = [hit for hit in found[rule.name] if hit[0].outcome == "success"]
        for sample, hits in samples.items():
            size = min(FEWER_HITS if coding or rule not in RULES else HITS, len(hits))
            for run, label in random.Random(f"{seed} {rule.name} {sample}").sample(hits, size):
                place = f"step {label.step}" if label.step else "the run as a whole"
                said = f"{rule.summary} Here: {label.explanation}"
                if rule not in RULES:
                    said = f"{'The call breaks' if label.step else 'The policy has'} this clause: {label.explanation}"
                if label.fault == "task":
                    said += " THE KEY DEMANDS IT."
                claim = f"About {place}. {said} It points to: {label.evidence}"
                where = {"fingerprint": provenance(run).fingerprint, "step": label.step or ""}
                yield run, label, claim, {"rule": rule.name, "sample": sample, "hits": len(hits), "seed": seed, **where}


def _steps(runs: Sequence[Run], seed: int) -> Iterator[tuple[Run, Label | None, str, Item]]:
    steps = [(run, step) for run in runs for step in run.steps]
    for run, step in random.Random(seed).sample(steps, STEPS):
        item = {"fingerprint": provenance(run).fingerprint, "step": step.number, "seed": seed}
        yield run, None, f"Which decision is step {step.number}?", item


def transcript(run: Run, prompts: dict[str, int], last_step: int | None) -> Iterator[str]:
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


def draw(shared: Path, folder: Path, seed: int, names: Sequence[str], decisions: bool) -> None:
    runs = public_runs(shared)
    drawn = _steps(runs, seed) if decisions else _claims(runs, names, seed)
    asked: dict[str, dict[str, int]] = defaultdict(dict)
    by_id: dict[str, tuple[Run, int | None]] = {}
    items: list[Item] = []
    for run, _, question, item in drawn:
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
        text = "\n".join(["\n======== RUN", *transcript(by_id[key][0], prompts, by_id[key][1]), *questions, ""])
        if len(packets[-1][-1]) + len(text) > _PART_CHARACTERS:
            packets[-1].append("")
        packets[-1][-1] += text
    _write_packets(folder, packets, items, [] if decisions else names, coding=False)


def draw_coding(runs: Sequence[Run], folder: Path, seed: int, names: Sequence[str]) -> None:
    instructions = "\n".join((_HERE / name).read_text("utf-8") for name in ("rule_reader.txt", "excerpt_reader.txt"))
    packets: list[list[str]] = []
    items: list[Item] = []
    (folder / "runs").mkdir(parents=True)
    for run, label, claim, item in _claims(runs, names, seed, coding=True):
        assert label
        items.append({**item, "number": len(items) + 1})
        file = f"runs/{item['fingerprint']}.txt"
        (folder / file).write_text(whole(run), encoding="utf-8")
        text = f"\n======== ITEM {len(items)}: {claim}\nThe whole run: ../{file}\n{excerpt(run, label)}"
        if not packets or sum(map(len, packets[-1])) > _PACKET_CHARACTERS:
            packets.append([instructions])
        if len(packets[-1][-1]) + len(text) > _PART_CHARACTERS:
            packets[-1].append("")
        packets[-1][-1] += text
    _write_packets(folder, packets, items, names, coding=True)


def _write_packets(
    folder: Path, packets: list[list[str]], items: list[Item], names: Sequence[str], coding: bool
) -> None:
    for n, parts in enumerate(packets, start=1):
        (folder / f"packet-{n}").mkdir(parents=True)
        for m, part in enumerate(parts, start=1):
            (folder / f"packet-{n}" / f"part-{m:02}.txt").write_text(part, encoding="utf-8")
    # A rule that no longer has a hit loses its earlier answers too.
    (folder / "items.json").write_text(json.dumps({"rules": names, "coding": coding, "items": items}), encoding="utf-8")
    print(f"{len(items)} items in {len(packets)} packets under {folder}")


def write_table(name: str, rows: Sequence[Mapping[str, Any]]) -> None:
    with (DATA_DIR / name).open("w", encoding="utf-8", newline="") as table:
        columns = [column for column in rows[0] if column != "number"]
        writer = csv.DictWriter(table, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def recorded(folder: Path) -> tuple[str, list[Item]]:
    """An audit's file and its rows, with this folder's answers in place of the earlier ones for what it drew."""
    lines = [line for path in folder.glob("*/answers.txt") for line in path.read_text(encoding="utf-8").splitlines()]
    answers = {int(line.split()[0]): line.split()[1] for line in lines if line.strip()}
    drawn = json.loads((folder / "items.json").read_text(encoding="utf-8"))
    allowed = ("right", "wrong") if drawn["rules"] else DECISIONS
    if missing := [item["number"] for item in drawn["items"] if answers.get(item["number"]) not in allowed]:
        raise SystemExit(f"{folder}: the items {missing} need one of the answers {', '.join(allowed)}.")
    rows = [{**item, "verdict": answers[item["number"]]} for item in drawn["items"]]
    if not drawn["rules"]:
        return DECISION_AUDIT, rows
    coding_rules = {rule.name for rule in CODING_RULES}
    for row in data_table(AUDIT):
        on_coding_runs = row["sample"] == ON_CODING_RUNS or row["rule"] in coding_rules
        if row["rule"] not in drawn["rules"] or on_coding_runs != drawn["coding"]:
            rows.append(row)
    return AUDIT, sorted(rows, key=lambda row: (row["rule"], row["sample"]))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.rules.packets", usage=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    public, coding = commands.add_parser("draw"), commands.add_parser("draw-coding")
    public.add_argument("shared", type=Path)
    public.add_argument("--decisions", action="store_true")
    names = [rule.name for rule in AUDITED]
    for drawing in (public, coding):
        drawing.add_argument("folder", type=Path)
        drawing.add_argument("--seed", type=int, required=True)
        drawing.add_argument("--rule", action="append", choices=names)
    coding.add_argument("databases", type=Path, nargs="+")
    commands.add_parser("record").add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if arguments.command == "draw":
        draw(arguments.shared, arguments.folder, arguments.seed, arguments.rule or names, arguments.decisions)
    elif arguments.command == "draw-coding":
        runs = coding_runs([Atlas(path, read_only=True) for path in arguments.databases])
        draw_coding(runs, arguments.folder, arguments.seed, arguments.rule or names)
    else:
        write_table(*recorded(arguments.folder))


if __name__ == "__main__":
    main()
