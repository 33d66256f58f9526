"""Tries a procedure file on stored runs, and stores nothing."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.ingest.procedure_checks import check_names, checked_procedure, fitting_keys, views
from atlas_core.ingest.uploads import load_file
from atlas_core.ingest.workspace import Workspace
from atlas_core.labellers.clauses.verdicts import judge
from atlas_core.labellers.rules import exceeded_limit, skipped_check, unconfirmed_write
from atlas_core.text import counted

_SUSPECT = 5  # a clause that this many calls broke, and none kept, is probably miswritten
_TOOL_RULES = (unconfirmed_write.RULE, skipped_check.RULE, exceeded_limit.RULE)  # `confirm`, `after` and `at_most`
_COUNTS = ["runs", "calls", "decided", "not_checked", "breaches"]
_HITS = ["clause", "run_id", "task_id", "outcome", "step", "impact", "fault", "evidence"]


@dataclass(frozen=True)
class ProcedureTrial:
    runs: int
    clauses: pd.DataFrame  # the runs whose policy has each, and the calls that it was about
    hits: pd.DataFrame
    unconfirmed: list[str]  # the names that these runs neither show nor contradict

    @property
    def doubts(self) -> list[str]:
        """A sentence or two on each clause that may not do what its writer meant."""
        lines = []
        for row in self.clauses.itertuples():
            if row.not_checked:
                calls = counted(row.not_checked, "call")
                lines.append(f"{row.clause} was not checked on {calls}. The usual cause: {row.why_not_checked}.")
            if not row.calls:
                lines.append(f"{row.clause} met no call, so it is untried. Check its `tools`, `when` and `in_policy`.")
            if row.breaches == row.decided >= _SUSPECT:
                lines.append(
                    f"{row.clause} was broken by every call that it decided. Check that its `require` says what is "
                    "allowed, and that it compares no number with text."
                )
        return lines


def try_procedure(
    workspace: Workspace, path: Path, content: bytes | None, options: Mapping[str, Any]
) -> ProcedureTrial:
    procedure = load_file(checked_procedure, path, content)
    selected = {key for batch in workspace.key_batches(options) for key in batch}
    keys = [key for key in fitting_keys(workspace, procedure) if key in selected]
    if not keys:
        raise UsageError(
            f"{path} fits no selected run with a transcript. Check its `applies_to` against `atlas report outcomes`."
        )
    unconfirmed = check_names(workspace, procedure, path)
    counts: dict[str, Counter[str]] = {name: Counter() for name in procedure.clauses}
    causes: dict[str, Counter[str]] = defaultdict(Counter)
    hits, runs = [], 0
    for run, view in views(workspace, procedure, keys):
        runs += 1
        findings = {rule.name: list(rule.find(view)) for rule in _TOOL_RULES if rule.applies(view)}
        for name, verdict in judge(view).items():
            findings[name] = verdict.findings
            breaches, unchecked = sum(finding.step is not None for finding in verdict.findings), len(verdict.unchecked)
            decided = verdict.kept + breaches
            counts[name].update(dict(zip(_COUNTS, (1, decided + unchecked, decided, unchecked, breaches), strict=True)))
            causes[name].update(verdict.unchecked)
        hits += [
            (name, run.run_id, run.task_id, run.outcome, f.step and f.step.number, f.impact, f.fault, f.evidence)
            for name, found in findings.items()
            for f in found
        ]
    rows = [
        (name, *(count[column] for column in _COUNTS), next((cause for cause, _ in causes[name].most_common(1)), ""))
        for name, count in counts.items()
    ]
    clauses = pd.DataFrame(rows, columns=["clause", *_COUNTS, "why_not_checked"])
    table = pd.DataFrame(hits, columns=_HITS).astype({"step": "Int64"})
    return ProcedureTrial(runs, clauses, table.sort_values("clause", kind="stable", ignore_index=True), unconfirmed)
