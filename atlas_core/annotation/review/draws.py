"""Which runs a queue holds, and in what order. Each gives `run_key`, `run_id` and `stratum`, first run first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.records import digest
from atlas_core.scoring import browse, divergence
from atlas_core.scoring.lookup import chosen_labeller
from atlas_core.scoring.scope import KEYS, SLICE_KEYS, Scope

STRATA = {
    "system": KEYS,
    "outcome": "outcome",
    "flagged": "run_key IN (SELECT run_key FROM stored_labels WHERE labeller = $labeller AND taxonomy = $taxonomy)",
}
_OUTCOMES = {"all": "outcome <> 'error'", "failed": "outcome = 'failure'", "successful": "outcome = 'success'"}
_ALL = 2**31
# Where some of a system's labelled runs cannot be read, the rest are no fair draw from its rates.
_CANDIDATES = f""", candidates AS (
    WITH among AS NOT MATERIALIZED (FROM picked WHERE {{}}),
         unreadable AS (SELECT DISTINCT {KEYS}, true AS partly FROM (FROM among WHERE NOT has_transcript)
                        SEMI JOIN stored_checks USING (run_key))
    SELECT *, has_transcript AND partly IS NULL AS drawable FROM among LEFT JOIN unreadable USING ({KEYS}))"""


@dataclass(frozen=True)
class Population:
    runs: int  # that can be drawn
    systems: int  # counted once in each slice
    without_transcript: int
    held_back: int  # with a transcript, of a system that lacks others


def _candidates(scope: Scope) -> str:
    return _CANDIDATES.format(_OUTCOMES[scope.request.among])


def population(scope: Scope) -> Population:
    counts = scope.table(
        f"""{_candidates(scope)} SELECT count(*) FILTER (drawable), count(DISTINCT ({KEYS})) FILTER (drawable),
                   count(*) FILTER (NOT has_transcript), count(*) FILTER (has_transcript AND NOT drawable)
            FROM candidates"""
    )
    return Population(*map(int, counts.iloc[0]))


def shuffled(runs: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """An order whose every start is a random sample of each `stratum`, spread over its `task`s.

    A task's trials are placed at even gaps on [0, 1) from a random offset, so each run's place is uniform and a
    second trial tends to come only after every task's first. Strata take turns.
    """
    runs = runs.iloc[rng.permutation(len(runs))]
    tasks = runs.groupby(["stratum", "task"])
    offsets = rng.random(tasks.ngroups)[tasks.ngroup()]
    runs = runs.assign(place=(tasks.cumcount() + offsets) / tasks.task.transform("size")).sort_values("place")
    return runs.assign(turn=runs.groupby("stratum").cumcount()).sort_values(["turn", "place"])


def random_order(scope: Scope, seed: int, strata: Sequence[str]) -> pd.DataFrame:
    if unknown := [name for name in strata if name not in STRATA]:
        raise UsageError(f"A sample cannot be stratified by {unknown[0]!r}. Choose from: {', '.join(STRATA)}.")
    order = ", ".join(sql for name, sql in STRATA.items() if name in strata) or "drawable"
    runs = scope.table(
        f"""{_candidates(scope)} SELECT run_key, run_id, dense_rank() OVER (ORDER BY {order}) AS stratum,
                   dense_rank() OVER (ORDER BY {SLICE_KEYS}, system, task) AS task
            FROM candidates WHERE drawable ORDER BY run_id""",
        labeller=chosen_labeller(scope).name if "flagged" in strata else None,
        taxonomy=scope.request.taxonomy,
    )
    # The population seeds the draw too, which makes any two different queues independent.
    salt = int(digest([seed, list(runs.run_id), runs.stratum.tolist()]), 16)
    return runs if runs.empty else shuffled(runs, np.random.default_rng(salt))


def _readable(scope: Scope, run_ids: pd.Series) -> pd.DataFrame:
    stored = scope.table("SELECT run_key, run_id, 0 AS stratum FROM picked WHERE has_transcript")
    return pd.DataFrame({"run_id": run_ids.unique()}, dtype=str).merge(stored.astype({"run_id": str}))


def disagreement_order(scope: Scope) -> tuple[pd.DataFrame, tuple[str, str]]:
    """The runs with the most differing steps first."""
    for pair in divergence.pairs(scope)[:1]:
        differing = divergence.disagreements(scope, pair, None, _ALL, 0).run_id.value_counts(sort=False)
        return _readable(scope, differing.sort_values(ascending=False, kind="stable").index.to_series()), pair
    raise UsageError(f"No two labellers checked the same runs here in {scope.request.taxonomy}. Widen the filters.")


def cell_order(scope: Scope, narrowing: browse.RunFilter) -> pd.DataFrame:
    return _readable(scope, browse.list_runs(scope, narrowing, _ALL).run_id)


def whole_slices(scope: Scope) -> Scope:
    """A sample must stand for all of a system's runs, whatever switches shape the view."""
    return replace(scope, request=replace(scope.request, pool_suites=False, shared_tasks=False))
