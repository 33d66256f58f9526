"""Builds the coverage audit's tables from an O*NET or ESCO download."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from atlas_core.coverage import esco, onet
from atlas_core.coverage.assignment import Assignment, own_assignment, shipped_assignment
from atlas_core.coverage.corpus import KNOWLEDGE_WORK_ZONES, NONE, UNLABELLED, Corpus
from atlas_core.coverage.download import open_download
from atlas_core.coverage.hierarchy.discover import Clustering, Hierarchy, discover
from atlas_core.coverage.operations import DEFAULT_OPERATIONS, OperationSet
from atlas_core.coverage.salience import main_operations, split, totals
from atlas_core.coverage.word_guess import guessed_assignment
from atlas_core.errors import InputError, UsageError
from atlas_core.files.sheets import SheetReader
from atlas_core.ingest.progress import Progress
from atlas_core.text import counted


@dataclass(frozen=True)
class Build:
    name: str
    corpus: Corpus
    operations: OperationSet
    assignment: Assignment
    totals: pd.DataFrame
    hierarchy: Hierarchy | None

    def about(self) -> dict[str, Any]:
        """Its row of `work_corpora`."""
        return {
            "corpus": self.name,
            "operation_set": self.operations.name,
            "origin": "computed",
            "item": "task" if self.corpus.kind == "onet" else "skill",
            "rated": self.corpus.kind == "onet",
            "source": self.corpus.source,
            "attribution": self.corpus.attribution,
            "assignment": self.assignment.credit,
            "notes": [*self.corpus.notes, *self.assignment.notes()],
            "hierarchy_method": self.hierarchy.method if self.hierarchy else None,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"work_totals": self.totals}
        if self.hierarchy:
            found = self.hierarchy
            tables |= {"task_clusters": found.clusters, "task_points": found.points, "task_examples": found.examples}
        return tables

    def summary(self) -> str:
        item, weight = self.about()["item"], "salience" if self.about()["rated"] else "tasks"
        sums = self.totals.groupby("operation")[weight].sum()
        lines = [f"Read {counted(self.corpus.tasks.task_id.nunique(), item)}."]
        if weight == "salience":
            lines[0] += f" Their salience is {sums.sum():,.4f}."
        matched = self.assignment.activities.dropna().matched_by.value_counts()
        lines.append("Matched " + " and ".join(f"{count:,} by {how}" for how, count in matched.items()) + ".")
        none, unlabelled = (sums.get(name, 0) / (sums.sum() or 1) for name in (NONE, UNLABELLED))
        lines.append(f"Outside the operations: {none:.1%} labelled none, {unlabelled:.1%} unlabelled.")
        if self.hierarchy:
            clusters = self.hierarchy.clusters
            lines.append(f"Found {len(clusters)} clusters in {clusters.group_id.nunique()} groups.")
        return "\n".join(lines)


def read_corpus(paths: Sequence[Path], reader: SheetReader) -> Corpus:
    download = open_download(paths, (*onet.LAYOUTS, *esco.LAYOUTS), reader)
    if not any(layout.name in download.sheets for layout in esco.LAYOUTS):
        return onet.read_onet(download)
    if onet.TASKS.name in download.sheets:
        raise InputError(f"{download.place} holds both O*NET and ESCO. Build each from its own folder.")
    return esco.read_esco(download)


def _assignment(corpus: Corpus, operations: OperationSet, file: Path | None, reader: SheetReader) -> Assignment:
    if file:
        return own_assignment(corpus, file, operations, reader)
    if operations.name != DEFAULT_OPERATIONS:
        raise UsageError(f"The shipped assignment is to {DEFAULT_OPERATIONS}. Give {operations.name} an --assignment.")
    assignment = shipped_assignment(corpus) if corpus.kind == "onet" else guessed_assignment(corpus)
    if assignment.labels.operation.isna().all():
        raise InputError("No skill has a known English word. Use ESCO's English files, or give an --assignment.")
    return assignment


def build(
    paths: Sequence[Path],
    operations: OperationSet,
    assignment_file: Path | None,
    name: str | None,
    clustering: Clustering | None,
    progress: Progress,
    reader: SheetReader,
) -> Build:
    progress(0, "reading")
    corpus = read_corpus(paths, reader)
    assignment = _assignment(corpus, operations, assignment_file, reader)
    parts = split(corpus.tasks.task_id, assignment.labels)
    hierarchy = None
    if clustering:
        if corpus.kind != "onet":
            raise UsageError("The hierarchy is made from O*NET's task statements. Leave out --hierarchy for ESCO.")
        tasks = corpus.tasks[corpus.tasks.job_zone.isin(KNOWLEDGE_WORK_ZONES)]
        main = main_operations(parts[parts.operation.isin(list(operations.names))])
        hierarchy = discover(tasks.assign(operation=tasks.task_id.map(main)), clustering, progress)
    prefix = "my" if operations.name == DEFAULT_OPERATIONS else operations.name
    return Build(
        name or f"{prefix}-{corpus.kind}", corpus, operations, assignment, totals(corpus.tasks, parts), hierarchy
    )
