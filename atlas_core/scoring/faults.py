"""Whose doing each system's failures are."""

import pandas as pd

from atlas_core.failure_modes import FAULT_NAMES
from atlas_core.scoring.frames import fill_counts, left_join
from atlas_core.scoring.outcomes import outcomes
from atlas_core.scoring.scope import KEYS, SYSTEM_IN_SLICE, Scope


def faults(scope: Scope) -> pd.DataFrame:
    """A row for each system, with its `failed` runs and how many of them have each fault."""
    counts = ", ".join(f"count_if(whose_fault = '{fault}') AS {fault}_runs" for fault in FAULT_NAMES)
    found = scope.table(f"SELECT {KEYS}, count(*) AS failed, {counts} FROM picked WHERE passed = 0 GROUP BY ALL")
    table = left_join(outcomes(scope)[SYSTEM_IN_SLICE], found, SYSTEM_IN_SLICE)
    return fill_counts(table, "failed", *(f"{fault}_runs" for fault in FAULT_NAMES))
