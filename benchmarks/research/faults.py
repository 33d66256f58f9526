"""Which judge found each fault in the runs' README. A reader matches them, without the judges' names."""

import csv
import random
import re
from pathlib import Path
from typing import Literal

import msgspec

from atlas_core.api.atlas import Atlas
from atlas_core.errors import InputError
from atlas_core.mismatch import Mismatch
from atlas_core.text import one_line
from benchmarks.research.design import JUDGES, LABELLERS, named_runs, repository_path

MATCHES = Path(__file__).with_name("faults.csv")
_ROW = re.compile(r"^\| `([^`]+)` \| (.+) \|$", re.MULTILINE)
_TASK = """Each section gives a known fault of a research run, and the findings of two reviewers, A and B, who differ
from section to section. For each reviewer, say whether the findings identify that fault:
- "yes": they state this same fault, in whatever words;
- "partly": they state a part of it, or doubt this very result without saying what is wrong with it;
- "no": they do not, whatever other faults they find.
Answer with one JSON object, by section: {"1": {"A": "yes", "B": "no"}, "2": ...}."""


def _listed(shared: Path) -> dict[str, str]:
    """Each fault, by the end of its run's path."""
    readme = (shared / "runs" / "research" / "README.md").read_text(encoding="utf-8")
    return dict(_ROW.findall(readme.partition("## Faults to test with")[2]))


def _letters(run: str) -> dict[str, str]:
    return dict(zip("AB", random.Random(run).sample(JUDGES, 2), strict=True))


def sheet(shared: Path, database: Path) -> list[str]:
    """The sources of evidence are left out, since they show which judge had the files. An explanation still may."""
    runs, lines = named_runs(Atlas(database)), [_TASK]
    for number, (path, fault) in enumerate(_listed(shared).items(), start=1):
        (run,) = (run for name, run in runs.items() if repository_path(name).endswith(f"/{path}"))
        lines += ["", f"## {number}", f"Fault: {fault}"]
        for letter, judge in _letters(path).items():
            labels = [label for label in run.labels if label.labeller == LABELLERS[judge]]
            lines.append(f"Reviewer {letter}:{'' if labels else ' no findings'}")
            for label in labels:
                sides = Mismatch.from_evidence(label.evidence)
                lines.append(one_line(f"- {label.explanation}" + (f" (Of the claim: {sides.claim})" if sides else "")))
    return lines


def record_matches(shared: Path, answers: Path) -> list[str]:
    try:
        given = msgspec.json.decode(answers.read_bytes(), type=dict[int, dict[str, Literal["yes", "partly", "no"]]])
        rows = [
            {"run": path} | {judge: given[number][letter] for letter, judge in _letters(path).items()}
            for number, path in enumerate(_listed(shared), start=1)
        ]
    except (msgspec.DecodeError, KeyError) as error:
        raise InputError(f"{answers}: {error!r}. Give A and B an answer in every section of the sheet.") from None
    with MATCHES.open("w", encoding="utf-8", newline="") as table:
        writer = csv.DictWriter(table, ["run", *JUDGES], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return [f"{MATCHES}: {len(rows)} faults"]
