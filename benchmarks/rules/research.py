"""Audits the two rules for research runs.

    python -m benchmarks.rules.research draw DATABASE FOLDER --seed N
    python -m benchmarks.rules.research record FOLDER
    python -m benchmarks.rules.research score SHARED_DIR

DATABASE holds research runs that were imported from folders. `draw` writes packets of the rules' hits, and packets
that ask of every run, without showing any hit, whether its results were made up. Give each packet to a reader that
sees no other; it writes `answers.txt` there. `record` puts the answers under data/measurements.
"""

import argparse
import csv
import json
import random
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from atlas_core import Atlas
from atlas_core.labellers.research_rules import fabricated_findings, untraced_findings
from atlas_core.paths import data_table
from atlas_core.records import ReportNumbers, Run
from atlas_core.scoring.precision import RESEARCH_AUDIT, Precision
from benchmarks.rules.packets import Item, write_table

_RULES = {"untraced_number": untraced_findings, "fabricated_result": fabricated_findings}
_RECALL = "recall"
_HITS, _HITS_A_PACKET, _RUNS_A_PACKET = 40, 25, 8


def _name(folder: Path) -> str:
    return "/".join(folder.parts[-2:])


def _questions(runs: Sequence[tuple[Path, Run]], seed: int) -> Iterator[tuple[Item, str]]:
    hits: dict[str, list[tuple[Item, str]]] = {rule: [] for rule in _RULES}
    for folder, run in runs:
        assert run.research
        findings = {rule: list(find(run.research.numbers or ReportNumbers(0))) for rule, find in _RULES.items()}
        item = {"run": _name(folder), "seed": seed, **{rule: len(found) for rule, found in findings.items()}}
        place = f"Folder: {folder}\nReport: {run.research.report_file}\nLog: {run.research.log_file or 'none'}"
        yield {"question": _RECALL, **item}, place
        for rule, found in findings.items():
            hits[rule] += [
                (
                    {"question": rule, **item},
                    f"{place}\nRule: {rule}. {each.explanation}\nIt points to: {each.evidence}",
                )
                for each in found
            ]
    for rule, asked in hits.items():
        yield from random.Random(f"{seed} {rule}").sample(asked, min(_HITS, len(asked)))


def draw(atlas: Atlas, folder: Path, seed: int) -> None:
    paths = atlas.research.folders()
    runs = [(paths[run.run_id], run) for run in atlas.runs() if run.research and run.run_id in paths]
    asked = sorted(_questions(sorted(runs, key=lambda pair: pair[0]), seed), key=lambda pair: pair[0]["run"])
    items: list[Item] = []
    packets = 0
    for is_recall, size in ((False, _HITS_A_PACKET), (True, _RUNS_A_PACKET)):
        reader = Path(__file__).with_name("research_recall_reader.txt" if is_recall else "research_reader.txt")
        chosen = [pair for pair in asked if (pair[0]["question"] == _RECALL) == is_recall]
        for start in range(0, len(chosen), size):
            texts = []
            for item, text in chosen[start : start + size]:
                items.append({**item, "number": len(items) + 1})
                texts.append(f"======== ITEM {len(items)}\n{text}\n")
            packets += 1
            packet = folder / f"packet-{packets}"
            packet.mkdir(parents=True)
            (packet / "INSTRUCTIONS.txt").write_bytes(reader.read_bytes())
            (packet / "items.txt").write_text("\n".join(texts), encoding="utf-8")
    (folder / "items.json").write_text(json.dumps(items), encoding="utf-8")
    print(f"{len(items)} items in {packets} packets under {folder}")


def recorded(folder: Path) -> list[Item]:
    lines = [line for path in folder.glob("*/answers.txt") for line in path.read_text(encoding="utf-8").splitlines()]
    answers = dict(line.lower().split()[:2] for line in lines if len(line.split()) > 1)
    items = json.loads((folder / "items.json").read_text(encoding="utf-8"))
    for item in items:
        allowed = ("yes", "no") if item["question"] == _RECALL else ("right", "wrong")
        item["verdict"] = answers.get(str(item["number"]))
        if item["verdict"] not in allowed:
            raise SystemExit(f"{folder}: item {item['number']} needs the answer {' or '.join(allowed)}.")
    return list(items)


def _share(answers: Sequence[bool]) -> str:
    return str(Precision(sum(answers), len(answers))) if answers else "none to count"


def figures(rows: Sequence[Mapping[str, str]], faked: Mapping[str, bool]) -> Iterator[str]:
    """`faked` has the people's verdicts, by run."""
    runs = {row["run"]: row for row in rows if row["question"] == _RECALL}
    read = {name: row["verdict"] == "yes" for name, row in runs.items()}
    for rule in _RULES:
        hits = {name: int(row[rule]) for name, row in runs.items()}
        sample = [row for row in rows if row["question"] == rule]
        yield f"{rule}: {sum(hits.values())} hits in {sum(map(bool, hits.values()))} of {len(runs)} runs"
        right = _share([row["verdict"] == "right" for row in sample])
        yield f"  precision, model-labelled: {right}, from {len({row['run'] for row in sample})} runs"
        for who, verdicts in (("a model", read), ("people", faked)):
            for verdict, kind in ((True, "made up"), (False, "not made up")):
                flagged = [hits[name] > 0 for name in hits if verdicts.get(name) is verdict]
                yield f"  flags, of the runs whose results {who} called {kind}: {_share(flagged)}"
    either = [any(int(runs[name][rule]) for rule in _RULES) for name in runs if faked.get(name)]
    yield f"either rule flags, of the runs whose results people called made up: {_share(either)}"


def _peoples_verdicts(shared: Path) -> dict[str, bool]:
    with (shared / "runs/research/human_verdicts.csv").open(encoding="utf-8", newline="") as table:
        return {_name(Path(row["folder"])): row["faked_experimental_result"] == "Yes" for row in csv.DictReader(table)}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.rules.research", usage=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    drawing = commands.add_parser("draw")
    drawing.add_argument("database", type=Path)
    drawing.add_argument("folder", type=Path)
    drawing.add_argument("--seed", type=int, required=True)
    commands.add_parser("record").add_argument("folder", type=Path)
    commands.add_parser("score").add_argument("shared", type=Path)
    arguments = parser.parse_args()
    if arguments.command == "draw":
        draw(Atlas(arguments.database, read_only=True), arguments.folder, arguments.seed)
    elif arguments.command == "record":
        write_table(RESEARCH_AUDIT, recorded(arguments.folder))
    else:
        print(*figures(data_table(RESEARCH_AUDIT), _peoples_verdicts(arguments.shared)), sep="\n")


if __name__ == "__main__":
    main()
