"""SWE-bench's evaluation reports as results tables.

The harness (swebench/harness/reporting.py) writes a summary, MODEL.RUN.json, and for each instance
logs/run_evaluation/RUN/MODEL/INSTANCE/report.json. In both, a `/` in the model's name is `__`.
"""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from atlas_core.errors import InputError
from atlas_core.files.tables import complete_json, records_grid
from atlas_core.importers.base import Loose, checked
from atlas_core.importers.table_file import TableFile
from atlas_core.ingest.tables.mapping import Table, map_columns
from atlas_core.ingest.tables.options import Options
from atlas_core.text import counted

_NO_MODEL = {"report", "results", "result", "output", "eval", "evaluation", "summary", "swebench", "swe-bench"}
_FIX = "Run the evaluation again, or restore the file"


class _Summary(Loose):
    resolved_ids: list[str]
    unresolved_ids: list[str]
    empty_patch_ids: tuple[str, ...] = ()
    error_ids: tuple[str, ...] = ()
    incomplete_ids: tuple[str, ...] = ()


class _Instance(Loose):
    resolved: bool


def _summary(value: object, path: PurePath, notes: list[str]) -> list[dict[str, Any]]:
    report = checked(value, _Summary, "the SWE-bench report", _FIX)
    outcomes = dict.fromkeys(report.error_ids, "error")
    outcomes |= dict.fromkeys((*report.unresolved_ids, *report.empty_patch_ids), "failure")
    outcomes |= dict.fromkeys(report.resolved_ids, "success")
    if errors := list(outcomes.values()).count("error"):
        notes.append(
            f"{counted(errors, 'instance')} could not be evaluated, which includes patches that did not apply; "
            "--errors-as-failures makes a report count them as SWE-bench does"
        )
    if report.incomplete_ids:
        notes.append(f"{counted(len(report.incomplete_ids), 'instance')} had no prediction, and so no run")
    model, _, run = re.sub(r"(?i)\.json(\.gz)?$", "", path.name).rpartition(".")
    names = {"run_id": run, "model": model} if model and model.lower() not in _NO_MODEL else {}
    return [names | {"task_id": task, "success": outcome} for task, outcome in sorted(outcomes.items())]


def _instances(value: object, path: PurePath) -> list[dict[str, Any]]:
    reports = checked(value, dict[str, _Instance], "the SWE-bench report", _FIX)
    in_harness_layout = len(path.parts) >= 5 and path.parts[-5] == "run_evaluation"
    names = {"run_id": path.parts[-4], "model": path.parts[-3]} if in_harness_layout else {}
    return [names | {"task_id": task, "success": report.resolved} for task, report in reports.items()]


def report_rows(file: TableFile, encoding: str | None) -> tuple[str, list[dict[str, Any]], list[str]]:
    """The name of the report's evaluation, its rows, and notes. Reports of one name are imported as one table."""
    path, notes = PurePath(file.name), list[str]()
    value = complete_json(file.name, file.content, encoding).value
    if not isinstance(value, dict):
        raise InputError(f"it is not one SWE-bench report. {_FIX}")
    if "total_instances" in value or "resolved_ids" in value:
        return file.name, _summary(value, path, notes), notes
    return str(path.parent.parent) if path.parent.name in value else file.name, _instances(value, path), notes


def report_table(name: str, rows: Sequence[dict[str, Any]], notes: Sequence[str], options: Options) -> Table:
    rows = [row | {"model": row["model"].replace("__", "/")} if "model" in row else row for row in rows]
    if not rows:
        raise InputError("the SWE-bench report lists no evaluated instance. Check that the evaluation ran")
    table = map_columns(name, records_grid(rows).rows(), options)
    table.notes += notes
    table.benchmark = "swe-bench"
    return table
