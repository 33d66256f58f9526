"""Measures what the rules miss on coding runs, against a reader of whole, random runs.

    python -m benchmarks.rules.recall draw DATABASE FOLDER --seed N
    python -m benchmarks.rules.recall score DATABASE FOLDER

`draw` writes 60 of the database's runs and an instruction sheet. Give them to readers that see nothing else. `score`
compares their answers with the rules' labels in the database, and puts both under data/measurements.
"""

import argparse
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from atlas_core import Atlas
from atlas_core.paths import data_table
from atlas_core.records import Run, digest
from atlas_core.scoring.precision import Precision
from atlas_core.store.identity import provenance
from atlas_core.taxonomy import built_in_taxonomies
from benchmarks.rules.coding_text import whole
from benchmarks.rules.packets import coding_runs, write_table

RECALL_AUDIT = "measurements/recall_audit.csv"
RUNS = 60
OTHER, NONE = "other", "none"


def _definitions() -> dict[str, str]:
    return {category.code: category.definition for category in built_in_taxonomies()["coding"].categories}


def draw(runs: Sequence[Run], folder: Path, seed: int) -> None:
    # Ranked by a hash, so that the sample depends neither on the order of the runs nor on the others drawn.
    drawn = sorted(runs, key=lambda run: digest([seed, provenance(run).fingerprint]))[:RUNS]
    folder.mkdir(parents=True)
    sheet = (Path(__file__).parent / "recall_reader.txt").read_text(encoding="utf-8")
    sheet += "".join(f"{code}: {definition}\n" for code, definition in _definitions().items())
    (folder / "instructions.txt").write_text(sheet, encoding="utf-8")
    for number, run in enumerate(drawn, start=1):
        (folder / f"run-{number:02}.txt").write_text(f"RUN {number:02}\n{whole(run)}", encoding="utf-8")
    index = [{"fingerprint": provenance(run).fingerprint, "source": run.source, "seed": seed} for run in drawn]
    (folder / "runs.json").write_text(json.dumps(index, indent=1), encoding="utf-8")
    print(f"{len(drawn)} of {len(runs):,} runs under {folder}")


def _answers(folder: Path, runs: int) -> dict[int, set[str]]:
    found: dict[int, set[str]] = {}
    known = {*_definitions(), OTHER, NONE}
    for path in sorted(folder.glob("answers*.txt")):
        for words in filter(None, map(str.split, path.read_text(encoding="utf-8").splitlines())):
            if len(words) < 2 or not words[0].isdigit() or words[1] not in known:
                raise SystemExit(f"{path}: write a run's number and a category, not {' '.join(words[:2])!r}.")
            found.setdefault(int(words[0]), set()).add(words[1])
    if missing := [number for number in range(1, runs + 1) if number not in found]:
        raise SystemExit(f"{folder}: no answer for the runs {missing}. Write `{NONE}` for a run with no finding.")
    return found


def compare(runs: Sequence[Run], folder: Path) -> list[dict[str, str]]:
    """A row for each drawn run and each category that its reader or the rules gave it, and one for a run with none."""
    index = json.loads((folder / "runs.json").read_text(encoding="utf-8"))
    by_fingerprint, answers = {provenance(run).fingerprint: run for run in runs}, _answers(folder, len(index))
    rows = []
    for number, drawn in enumerate(index, start=1):
        if (run := by_fingerprint.get(drawn["fingerprint"])) is None:
            raise SystemExit(f"Run {number} ({drawn['source']}) is not in the database. Import it.")
        flagged = {x.code for x in run.labels if (x.labeller, x.taxonomy) == ("rules", "coding")}
        read = answers[number] - {NONE}
        for code in sorted(flagged | read) or [NONE]:
            found = {"reader": str(int(code in read)), "rules": str(int(code in flagged))}
            rows.append({"seed": str(drawn["seed"]), "fingerprint": drawn["fingerprint"], "category": code, **found})
            if (code in read) != (code in flagged):
                print(f"run {number:02}: {code} only by the {'reader' if code in read else 'rules'}")
    return rows


def _found(rows: Sequence[Mapping[str, str]], codes: Sequence[str], *by: str) -> list[Precision]:
    """Recall and precision, counting each combination of the columns `by` once."""
    chosen = [row for row in rows if row["category"] in codes]
    read, flagged = ({tuple(row[key] for key in by) for row in chosen if row[x] == "1"} for x in ("reader", "rules"))
    return [Precision(len(read & flagged), len(of)) for of in (read, flagged)]


def _row(name: str, pair: Sequence[Precision]) -> str:
    return f"| {name} | {' | '.join(str(each) if each.read else '–' for each in pair)} |"


def of_all_categories() -> list[Precision]:
    return _found(data_table(RECALL_AUDIT), list(_definitions()), "fingerprint", "category")


def recall_rows(rows: Sequence[Mapping[str, str]] | None = None) -> Iterator[str]:
    rows, codes = rows or data_table(RECALL_AUDIT), list(_definitions())
    yield "| Category | Recall (found of the reader's; 95% interval) | Precision (the reader's of those flagged) |"
    yield "| --- | --- | --- |"
    for code in codes:
        yield _row(f"`{code}`", _found(rows, [code], "fingerprint"))
    yield _row("All categories", _found(rows, codes, "fingerprint", "category"))
    yield _row("Runs with any finding", _found(rows, codes, "fingerprint"))
    others, runs = _found(rows, [OTHER], "fingerprint")[0].read, len({row["fingerprint"] for row in rows})
    yield f"\nIn {others} of the {runs} runs the reader also named a fault that is in no category."


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.rules.recall", usage=__doc__)
    parser.add_argument("command", choices=["draw", "score"])
    parser.add_argument("database", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    runs = coding_runs([Atlas(arguments.database, read_only=True)])
    if arguments.command == "draw":
        draw(runs, arguments.folder, arguments.seed)
    else:
        rows = compare(runs, arguments.folder)
        write_table(RECALL_AUDIT, rows)
        print("", *recall_rows(rows), sep="\n")


if __name__ == "__main__":
    main()
