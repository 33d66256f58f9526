"""What the files of a job state, whatever their format."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Literal

from atlas_core.ingest.jobs.places import harness_names, own_words, stem
from atlas_core.records import Evidence, Outcome

# In the order in which they are believed: a summary is made from the reports, and may be older than they are.
Kind = Literal["report", "summary", "beside", "predictions", "reference"]
FIX = "Run the evaluation again, or restore the file"
_SB_CLI_NAME = re.compile(r"swe-bench[\w-]{0,255}?__(?:test|dev)__(.+)")


@dataclass
class Fact:
    """What one file says of one task."""

    outcome: Outcome | None = None
    graded: bool = True  # False where it counts as a failure only because the evaluation gave no result
    evidence: Evidence | None = None  # until the stock puts it aside
    kept_at: int | None = None  # where it was put
    patch: str | None = None  # its `patch_digest`
    termination: str | None = None
    cost: float | None = None


@dataclass
class Statement:
    kind: Kind
    file: str  # as shown
    folder: PurePath
    facts: dict[str, Fact]
    evaluation: str = ""  # its name, such as MODEL.RUN; empty if it has none
    run: str = ""
    model: str = ""
    rest: str = ""  # of its path, which may tell several evaluations of one job apart
    total: int | None = None  # how many tasks the data set has
    only_resolved: bool = False  # it does not list the tasks that failed
    benchmark: str = ""  # where its format tells
    notes: list[str] = field(default_factory=list)


def patch_digest(patch: str) -> str:
    """Empty for an empty patch. `table_runs.patch_digests` gives the same for stored ones."""
    text = re.sub(r"[ \t\r\n]+", "", patch)
    return text and hashlib.md5(text.encode(errors="replace"), usedforsecurity=False).hexdigest()


def patch_fact(patch: str) -> Fact:
    return Fact(evidence=Evidence(patch=patch), patch=patch_digest(patch))


def of_one_task(kind: Kind, name: str, folder: PurePath, facts: dict[str, Fact], rest: str) -> Statement:
    model, run = harness_names(folder) or ("", "")
    return Statement(kind, name, folder, facts, model and f"{model}.{run}", run, model, rest)


def of_all_tasks(kind: Kind, name: str, path: PurePath, facts: dict[str, Fact]) -> Statement:
    """The harness calls its summary MODEL.RUN.json, and sb-cli SUBSET__SPLIT__RUN.json."""
    statement = Statement(kind, name, path.parent, facts, rest=path.name)
    if kind == "summary" and own_words(whole := stem(path.name)):
        model, _, run = whole.rpartition(".")
        if by_sb_cli := _SB_CLI_NAME.fullmatch(whole):
            model, run = "", by_sb_cli[1]
        elif model[-1:].isdigit() and run[:1].isdigit() and not re.fullmatch(r"\d{4}.*", run):  # as in gpt-4.1
            model, run = "", whole
        statement.evaluation, statement.run, statement.model = whole, run, model if own_words(model) else ""
    return statement
