"""Reports on success, and the overview that sets it beside the failures."""

import pandas as pd

from atlas_core.figures.overview import draw_outcomes, draw_overview
from atlas_core.reports.base import Report, Result
from atlas_core.reports.captions import INTERVALS, default_procedure_notes, errored_run_notes, runs_result
from atlas_core.reports.failures import column_notes, labels_subtitle, taxonomy_credit
from atlas_core.reports.options import LABELS, SYSTEMS
from atlas_core.scoring import basis
from atlas_core.scoring.frames import left_join
from atlas_core.scoring.outcomes import do_nothing, outcomes
from atlas_core.scoring.scope import SYSTEM_IN_SLICE, Scope
from atlas_core.scoring.selection import slice_sizes, task_sets
from atlas_core.scoring.signatures import signatures
from atlas_core.text import counted

_SUCCESS = (
    "Success is the mean over tasks of each task's success rate (pass^1). Doing nothing passes a task "
    "that expects no change and no particular statement."
)


def _success(scope: Scope) -> pd.DataFrame:
    return left_join(outcomes(scope), do_nothing(scope), SYSTEM_IN_SLICE)


def _outcomes(scope: Scope) -> Result:
    subtitle = "The benchmark's own verdict, as the mean of task means."
    method, notes = f"{_SUCCESS} {INTERVALS}", errored_run_notes(scope)
    return runs_result(scope, _success(scope), "Success rate", subtitle, method, notes, basis.SCORED)


def _overview(scope: Scope) -> Result:
    success = _success(scope).drop(columns=["runs", "note"])
    success = success.rename(columns={name: f"success_{name}" for name in ("low", "high", "tasks")})
    data = left_join(signatures(scope), left_join(success, task_sets(scope), SYSTEM_IN_SLICE), SYSTEM_IN_SLICE)
    checked, runs = (
        slice_sizes(scope, each.condition).runs.sum() for each in (basis.checked(scope), basis.SCORED_OR_FINISHED)
    )
    partly = [f"The heatmap rests on {counted(checked, 'run')} checked."] if 0 < checked < runs else []
    return runs_result(
        scope,
        data,
        "Success, and the failures behind it",
        labels_subtitle(scope),
        f"{_SUCCESS} {taxonomy_credit(scope)} {INTERVALS}",
        partly + column_notes(scope, data) + errored_run_notes(scope) + default_procedure_notes(scope),
        basis.SCORED_OR_FINISHED,
    )


REPORTS = (
    Report(
        "overview",
        "Success beside each system's failure signature.",
        SYSTEMS.plus(*LABELS, "measure"),
        _overview,
        draw_overview,
    ),
    Report("outcomes", "Success rate and errored runs, by system.", SYSTEMS, _outcomes, draw_outcomes),
)
