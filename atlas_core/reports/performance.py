"""Reports on success, and the overview that sets it beside the failures."""

import pandas as pd

from atlas_core.figures.overview import draw_outcomes, draw_overview
from atlas_core.reports.base import Report, Result
from atlas_core.reports.captions import INTERVALS, errored_run_notes, runs_result
from atlas_core.reports.failure_modes import ONE_MODE, mode_definitions
from atlas_core.reports.failures import cells_method, cells_sentence, pattern_cells_sentence, patterns_result
from atlas_core.reports.labelled import labelled_result
from atlas_core.reports.options import LABELS, RUNS, SYSTEMS
from atlas_core.scoring import basis
from atlas_core.scoring.defaults import from_each, labelled_scopes
from atlas_core.scoring.failure_modes import broken_graders, failure_modes, mode_counts
from atlas_core.scoring.frames import left_join
from atlas_core.scoring.jobs import jobs
from atlas_core.scoring.outcomes import do_nothing, outcomes
from atlas_core.scoring.research_patterns import heatmap_table, shows_patterns
from atlas_core.scoring.scope import SYSTEM_IN_SLICE, Scope
from atlas_core.scoring.selection import slice_sizes, task_sets
from atlas_core.text import counted

_SUCCESS = (
    "Success is the mean over tasks of each task's success rate (pass^1), so with uneven trials it is not the share "
    "of runs that pass. Doing nothing passes a task that expects no change and no particular statement."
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
    modes = failure_modes(scope)
    for more in (task_sets(scope), mode_counts(modes), broken_graders(scope)):
        success = left_join(success, more, SYSTEM_IN_SLICE)
    scopes = labelled_scopes(scope)
    data = left_join(from_each(scopes, heatmap_table), success, SYSTEM_IN_SLICE)
    patterns = shows_patterns(scope.request)
    if patterns and not data.scored.any():
        notes = ["No run was scored, so there is no success rate.", *errored_run_notes(scope, has_success=False)]
        return patterns_result(scope, scopes, data, notes)
    checked, runs = (
        slice_sizes(scope, each.condition).runs.sum() for each in (basis.checked(*scopes), basis.SCORED_OR_FINISHED)
    )
    partly = [f"The heatmap rests on {counted(checked, 'run')} checked."] if 0 < checked < runs else []
    return labelled_result(
        scope,
        scopes,
        data,
        "Success, and the failures behind it",
        pattern_cells_sentence(scope.request, data) if patterns else cells_sentence(scope.request),
        " ".join(filter(None, [ONE_MODE, mode_definitions(modes), _SUCCESS, cells_method(scope), INTERVALS])),
        partly + errored_run_notes(scope),
        basis.SCORED_OR_FINISHED,
    )


def _jobs(scope: Scope) -> Result:
    subtitle = "Each job's share of successes among its scored runs, beside the rate that the job states."
    return runs_result(scope, jobs(scope), "Success by job", subtitle, "", errored_run_notes(scope), basis.SCORED)


REPORTS = (
    Report(
        "overview",
        "Success beside each system's failure modes, then its findings.",
        SYSTEMS.plus(*LABELS, "measure", "where_applicable"),
        _overview,
        draw_overview,
    ),
    Report("outcomes", "Success rate and errored runs, by system.", SYSTEMS, _outcomes, draw_outcomes),
    Report("jobs", "Success by job, which tells the reruns of a system apart.", RUNS, _jobs),
)
