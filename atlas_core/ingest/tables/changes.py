"""What importing a table would do, worked out before anything is written."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

from atlas_core.importers.base import UNKNOWN, system_name, unknown_model
from atlas_core.ingest.tables.mapping import Table
from atlas_core.ingest.tables.matching import RowKey
from atlas_core.records import Labeller, Provenance, Run, TableRow
from atlas_core.store.rows import Row
from atlas_core.taxonomy import Taxonomy
from atlas_core.text import counted

_MAX_LISTED = 10
NO_MATCH, AMBIGUOUS, CONTRADICTS = "matches no run", "ambiguous", "contradicts the stored outcome"


class Problem(NamedTuple):
    line: int | None  # the first line of the run's rows
    problem: str
    run: str
    detail: str


@dataclass
class TableChanges:
    new: list[Run] = field(default_factory=list)
    changed: dict[int, Run] = field(default_factory=dict)  # by run key
    unchanged: int = 0  # runs that were matched and stay as they are
    outcomes: list[Row] = field(default_factory=list)  # to save, so that they outlast a newer copy of the log
    taxonomies: list[Taxonomy] = field(default_factory=list)
    labellers: list[Labeller] = field(default_factory=list)
    matched: set[int] = field(default_factory=set)  # run keys
    collections: set[str] = field(default_factory=set)  # of the runs that were matched
    frame_sizes: dict[tuple[str, str, int], int] = field(default_factory=dict)  # see `imported_samples.FrameSizes`
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)  # the placeholders of those that were masked
    contents: str = ""  # such as "12 labels by 2 labellers"
    only_adds: bool = False  # it changes no stored run, and its new runs have just the names that its rows give

    @property
    def is_empty(self) -> bool:
        return not (self.new or self.changed or self.unchanged)

    def headline(self) -> str:
        counts = {"new, without transcripts": len(self.new), "updated": len(self.changed), "as before": self.unchanged}
        runs = "; ".join(f"{counted(n, 'run')} {words}" for words, n in counts.items() if n)
        return f"{self.contents}: {runs}" if runs else "nothing"

    def problem_lines(self) -> list[str]:
        """The first problems of each kind, and how many there are."""
        lines = []
        for kind, count in Counter(each.problem for each in self.problems).items():
            shown = [each for each in self.problems if each.problem == kind][:_MAX_LISTED]
            lines.append(f"Not applied, {kind}: {count:,}")
            lines += [f"  {f'line {p.line}: ' if p.line else ''}{p.run}: {p.detail}." for p in shown]
            if count > len(shown):
                lines.append(f"  ... and {count - len(shown):,} more; `atlas preview-table` lists all.")
        return lines


def placeholder_run(
    key: RowKey, table: Table, file_digest: str, collection: str | None, run_id: str | None = None
) -> Run:
    """A run for a row that matches no stored run. The caller adds its outcome or labels."""
    names: dict[str, Any] = {name: getattr(key, name) for name in key.stated}
    names.setdefault("benchmark", table.benchmark or UNKNOWN)
    names.setdefault("task_id", key.run_id)
    if "model" not in names:
        names["model"] = unknown_model(PurePath(table.file).name, PurePath(table.file))
    base_id = key.base_id
    return Run(
        **names,
        outcome="unscored",
        run_id=run_id or base_id,
        source=table.file,
        collections=(collection,) if collection else (),
        table_row=TableRow(tuple(key.stated), key.run_id),
        provenance=Provenance(base_id, base_id, file_digest, system_name(names["model"], key.agent or "default")),
    )
