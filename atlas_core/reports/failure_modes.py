"""The reports of how runs failed, of every system or of two on their shared tasks, and of whose fault that is."""

from dataclasses import replace

import pandas as pd

from atlas_core.failure_modes import FAILURE_MODES
from atlas_core.figures.failure_modes import draw_failure_modes
from atlas_core.records import SLICE
from atlas_core.reports.base import Report, Result
from atlas_core.reports.captions import INTERVALS, errored_run_notes, runs_result
from atlas_core.reports.options import SYSTEMS
from atlas_core.scoring import basis
from atlas_core.scoring.compared_sides import SIDES, Pairing, chosen_sides, paired
from atlas_core.scoring.failure_modes import broken_graders, failure_modes
from atlas_core.scoring.faults import faults
from atlas_core.scoring.frames import left_join
from atlas_core.scoring.outcomes import outcomes
from atlas_core.scoring.scope import SYSTEM_IN_SLICE, Scope

ONE_MODE = "Each failed run has exactly one mode, read from the grader's own evidence."
_FAULTS = (
    "A failure is the agent's where a finding explains it, the task's where its answer key demands what the policy "
    "forbids, and the simulated user's or the environment's where that ended the run."
)


def mode_definitions(modes: pd.DataFrame) -> str:
    """For a caption: the definition of each mode that the rows of `failure_modes` show."""
    shown = [mode for code, mode in FAILURE_MODES.items() if code in set(modes["mode"][modes.runs > 0])]
    return " ".join(f"{mode.name}: {mode.definition[0].lower()}{mode.definition[1:]}" for mode in shown)


def _beside_success(scope: Scope) -> pd.DataFrame:
    success = outcomes(scope).rename(columns={name: f"success_{name}" for name in ("low", "high", "tasks")})
    columns = ["scored", "successes", "success_rate", "success_low", "success_high", "success_tasks", "source_rate"]
    success = left_join(success[[*SYSTEM_IN_SLICE, *columns]], broken_graders(scope), SYSTEM_IN_SLICE)
    return left_join(failure_modes(scope), success, SYSTEM_IN_SLICE)


def _of_sides(pairing: Pairing) -> pd.DataFrame:
    """`shown_as` names a side as the comparison does. A source's rate is of all its tasks, so it is left out."""
    sides = []
    for side in SIDES:
        rows = _beside_success(pairing.one_side(side)).assign(side=side, source_rate=float("nan"))
        sides.append(rows.merge(pairing.names(side), on=[*SLICE, "system"]))
    return pd.concat(sides).sort_values("pair", kind="stable", ignore_index=True).drop(columns="pair")


def _result(scope: Scope, data: pd.DataFrame, subtitle: str) -> Result:
    method = f"{mode_definitions(data)} Success is the mean over tasks of each task's success rate. {INTERVALS}"
    title = "How the runs failed"
    return runs_result(scope, data, title, subtitle, method.strip(), errored_run_notes(scope), basis.SCORED)


def _failure_modes(scope: Scope) -> Result:
    if not (any((scope.request.baseline, scope.request.candidate)) and (sides := chosen_sides(scope))):
        return _result(scope, _beside_success(scope), ONE_MODE)
    with paired(scope, *sides) as pairing:
        result = _result(pairing.scope, _of_sides(pairing), f"On the tasks that both ran. {ONE_MODE}")
    return replace(result, symbols={}) if result.data.duplicated([*SYSTEM_IN_SLICE, "mode"]).any() else result


def _faults(scope: Scope) -> Result:
    subtitle = "By the rules. They miss much, so each count but that of the undetermined runs is a lower bound."
    return runs_result(scope, faults(scope), "Whose fault the failures are", subtitle, _FAULTS, (), basis.SCORED)


REPORTS = (
    Report(
        "failure-modes",
        "How each system's failed runs failed, by the grader's evidence.",
        SYSTEMS.plus("baseline", "candidate"),
        _failure_modes,
        draw_failure_modes,
    ),
    Report("faults", "Whose doing each system's failures are.", SYSTEMS, _faults),
)
