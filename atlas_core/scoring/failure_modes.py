"""How each system's failed runs divide among the failure modes."""

import numpy as np
import pandas as pd

from atlas_core.failure_modes import FAILURE_MODES, UNKNOWN_MODE
from atlas_core.records import SLICE
from atlas_core.scoring.frames import fill_counts, first_note, left_join
from atlas_core.scoring.outcomes import TOO_FEW, outcomes
from atlas_core.scoring.scope import KEYS, SYSTEM_IN_SLICE, Scope
from atlas_core.stats.estimators import MIN_TASKS


def _shares(scope: Scope) -> pd.DataFrame:
    """A row for each system with a failure, and each mode that its slice shows."""
    tables = """, failures AS (SELECT slice_no, system_no, task, mode, count(*) AS runs FROM numbered
                               WHERE passed = 0 GROUP BY ALL),
                  modes AS (SELECT DISTINCT slice_no, mode FROM failures)"""
    items = """SELECT system_no, task, modes.mode, if(failures.mode = modes.mode, runs, 0) AS y, runs AS m
               FROM failures JOIN modes USING (slice_no)"""
    rates = scope.rates(items, ["system_no", "mode"], tables)
    return rates.rename(columns={"hits": "runs", "n": "failed", "rate": "share"})


def failure_modes(scope: Scope) -> pd.DataFrame:
    """A row for each system, slice and mode. A system's `runs` add up to its `failed`, and `tasks` counts their tasks.

    A system whose source gives no detail has no share of the other modes, since none was measured.
    """
    shares, systems = _shares(scope), outcomes(scope)[SYSTEM_IN_SLICE]
    grid = systems.merge(shares[[*SLICE, "mode"]].drop_duplicates(), how="left").fillna({"mode": UNKNOWN_MODE})
    grid = grid.assign(system_order=grid.groupby(SYSTEM_IN_SLICE, sort=False).ngroup())
    grid = grid.assign(mode_order=grid["mode"].map(list(FAILURE_MODES).index))
    grid = grid.sort_values(["system_order", "mode_order"])[[*SYSTEM_IN_SLICE, "mode"]]
    table = fill_counts(left_join(grid, shares, [*SYSTEM_IN_SLICE, "mode"]), "runs", "failed", "tasks")
    known = table["mode"] != UNKNOWN_MODE
    no_detail = known & ((table.runs * known).groupby([table[key] for key in SYSTEM_IN_SLICE]).transform("sum") == 0)
    table.loc[no_detail, ["share", "low", "high"]] = np.nan
    table["name"] = table["mode"].map({code: mode.name for code, mode in FAILURE_MODES.items()})
    notes = {"no failures": table.failed == 0, "no detail": no_detail, TOO_FEW: table.tasks < MIN_TASKS}
    table["note"] = first_note(notes)
    return table[[*SYSTEM_IN_SLICE, "mode", "name", "runs", "failed", "share", "low", "high", "tasks", "note"]]


def mode_counts(modes: pd.DataFrame) -> pd.DataFrame:
    """From the rows of `failure_modes`: a row for each system, with `failed`, `failed_tasks` and each `MODE_runs`."""
    wide = modes.pivot(index=[*SYSTEM_IN_SLICE, "failed", "tasks"], columns="mode", values="runs").fillna(0).astype(int)
    wide = wide.rename_axis(index={"tasks": "failed_tasks"})
    return wide[[mode for mode in FAILURE_MODES if mode in wide]].add_suffix("_runs").reset_index()


def broken_graders(scope: Scope) -> pd.DataFrame:
    """Each system and slice with its number of runs whose `grader_broke`."""
    count = "coalesce(sum(runs) FILTER (mode = 'grader_broke'), 0)::BIGINT"
    return scope.table(f"SELECT {KEYS}, {count} AS grader_broke FROM run_counts GROUP BY ALL")
