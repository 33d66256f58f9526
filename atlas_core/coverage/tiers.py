"""Coverage tiers, computed from a suite's scored units and the work that it is compared with."""

from collections.abc import Sequence

import pandas as pd

from atlas_core.coverage.inventory import benchmarks
from atlas_core.coverage.work import Work
from atlas_core.store.rows import Row

TIERS = {"broad": "4 or more", "moderate": "2–3", "weak": "1", "missing": "0"}  # scored units
FEWEST_UNITS = {"broad": 4, "moderate": 2, "weak": 1, "missing": 0}  # store/views.sql repeats them for its views


def tier_of(scored_units: int) -> str:
    return next(tier for tier, fewest in FEWEST_UNITS.items() if scored_units >= fewest)


def tiers(work: Work, units: Sequence[Row]) -> pd.DataFrame:
    """One row for each operation, the largest share first. Shares are of the work that has an operation."""
    names = work.operations.names
    sums = work.assigned.groupby("operation")[["tasks", "salience"]].sum().reindex(list(names), fill_value=0.0)
    salience = sums.salience if work.about["rated"] else sums.salience * float("nan")
    units_by_operation = [[unit for unit in units if operation in (unit["operations"] or ())] for operation in names]
    table = pd.DataFrame(
        {
            "origin": work.about["origin"],
            "operation": list(names),
            "name": list(names.values()),
            "scored_units": [len(own) for own in units_by_operation],
            "tier": [tier_of(len(own)) for own in units_by_operation],
            "salience_share": salience / salience.sum(),
            "salience": salience.round(8),
            "tasks": sums.tasks.round(8),
            "task_share": sums.tasks / sums.tasks.sum(),
            "benchmarks": ["; ".join(benchmarks(own)) for own in units_by_operation],
        }
    )
    return table.sort_values(["salience", "tasks"], ascending=False, kind="stable", ignore_index=True)


def shares(table: pd.DataFrame) -> pd.Series:
    """Each operation's share of salience, or of tasks where the corpus has no ratings."""
    return table.task_share if table.salience_share.isna().all() else table.salience_share


def by_tier(table: pd.DataFrame, column: str = "tier") -> pd.DataFrame:
    """The number of operations in each tier, and their share. One with no work in the selection is not counted."""
    table = table[shares(table) > 0]
    totals = shares(table).groupby(table[column]).agg(operations="size", share="sum")
    return totals.reindex(list(TIERS), fill_value=0)


def tested_share(table: pd.DataFrame, column: str = "tier") -> float:
    return float(shares(table)[table[column] != "missing"].sum())


def what_if(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    earlier = before[["operation", "scored_units", "tier"]].add_suffix("_before")
    return after.merge(earlier.rename(columns={"operation_before": "operation"}), on="operation")


def by_family(work: Work, table: pd.DataFrame) -> pd.DataFrame:
    """Each occupation family's work by tier, the least tested first."""
    rows = work.assigned.merge(table[["operation", "tier"]], on="operation")
    weights = rows.pivot_table(work.weight, "family", "tier", "sum").reindex(columns=list(TIERS)).fillna(0)
    parts = weights.div(weights.sum(axis=1), axis=0).dropna().add_suffix("_share").rename_axis(columns=None)
    missing = rows[rows.tier == "missing"].groupby(["family", "operation"], as_index=False)[work.weight].sum()
    gaps = missing.sort_values(work.weight, ascending=False).drop_duplicates("family").set_index("family").operation
    counts = {"tasks": rows, "all_tasks": work.totals}
    parts = parts.assign(**{name: each.groupby("family").tasks.sum().round(8) for name, each in counts.items()})
    parts = parts.join(gaps.rename("largest_gap"))
    return parts.sort_values("missing_share", ascending=False, kind="stable").reset_index()
