"""The operations that a suite leaves untested, and the smallest suite with the same coverage."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from atlas_core.coverage.inventory import benchmarks
from atlas_core.coverage.tiers import FEWEST_UNITS, shares, tested_share
from atlas_core.store.rows import Row


def ranked_gaps(table: pd.DataFrame) -> pd.DataFrame:
    """Untested operations by share, then those that one unit alone tests."""
    gaps = table[(table.scored_units < FEWEST_UNITS["moderate"]) & (shares(table) > 0)]
    gaps = gaps.sort_values("scored_units", kind="stable")
    gained = shares(table)[gaps.index].where(gaps.tier == "missing", 0.0)
    gaps = gaps.assign(tested_share_after=(tested_share(table) + gained.cumsum()).clip(upper=1))
    gaps.insert(0, "rank", range(1, len(gaps) + 1))
    return gaps


def smallest_suite(table: pd.DataFrame, units: Sequence[Row], keep: str) -> list[str]:
    """The fewest benchmarks that keep every operation tested, or in its tier. Exact, by integer programming."""
    from scipy.optimize import Bounds, LinearConstraint, milp  # slow to load, and nothing else needs it

    names = benchmarks(units)
    tested = table[(table.scored_units > 0) & (shares(table) > 0)]
    if tested.empty:
        return []
    offered = np.zeros((len(tested), len(names)))
    for unit in units:
        offered[tested.operation.isin(unit["operations"] or ()), names.index(unit["benchmark"])] += 1
    needed = tested.tier.map(FEWEST_UNITS).to_numpy() if keep == "tiers" else 1
    # Among suites of one size, prefer earlier names. Together these extras cost less than one benchmark.
    costs = 1 + np.arange(len(names)) / len(names) ** 2
    found = milp(
        costs,
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(offered, needed),
        options={"mip_rel_gap": 0},
    )
    return [name for name, taken in zip(names, found.x, strict=True) if taken > 0.5]
