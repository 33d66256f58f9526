"""Each system's corrupt share, its gated success and pass^k, and the ranking before and after the gate."""

import numpy as np
import pandas as pd

from atlas_core.records import SLICE
from atlas_core.request import BREACHES
from atlas_core.scoring.frames import fill_counts, first_note, left_join, system_columns
from atlas_core.scoring.gate import best_gates, gated_tables
from atlas_core.scoring.gate_labellers import ATTACK_VERDICT, PAE_TAXONOMIES, Gates, finds_lower_bound, gated_by
from atlas_core.scoring.outcomes import in_order_of, mean_of_task_means, outcomes, pass_curves
from atlas_core.scoring.scope import SYSTEM_IN_SLICE, Scope
from atlas_core.scoring.signatures import NOT_CHECKED
from atlas_core.stats.estimators import MIN_TASKS, product_interval

ESTIMATED = "estimated from a random sample"
NOT_RANDOM = "only partly checked, and not at random"
SAMPLE_TOO_SMALL = f"checked on under {MIN_TASKS} tasks"
MAX_OUTSIDE_FRAME = 0.05  # the share of runs that a sample could not have drawn, above which it gives no estimate
RANKED_TOGETHER = [*SLICE, "setup", "labeller"]
_SHARES = [f"{name}_rate" for name in BREACHES]

# These follow `gated_tables`. A sampled success has the weight `w`: the inverse of its chance, scaled to average 1.
# A success is `unreached` if one of the gate's samples could not have drawn it, as when it was imported later.
_WEIGHTED = f""",
    readers AS (SELECT run_key, labeller FROM numbered JOIN gate_members USING (system_no) WHERE reads),
    sample_checks AS (FROM sampled_checks SEMI JOIN readers USING (run_key, labeller)
                      WHERE taxonomy IN {PAE_TAXONOMIES}),
    frames AS (FROM sampling_frames SEMI JOIN readers USING (run_key, labeller) WHERE taxonomy IN {PAE_TAXONOMIES}),
    weighted_successes AS (
        SELECT *, CASE WHEN bool_and(checked) OVER same_system THEN 1 ELSE coalesce(
                      inverse_chance / avg(inverse_chance) FILTER (checked) OVER same_system, 1) END AS w,
               coalesce(in_frames, 0) < coalesce(max(in_frames) OVER same_system, 0) AND NOT checked AS unreached
        FROM gated LEFT JOIN (SELECT run_key, 1 / min(chance) AS inverse_chance FROM sample_checks GROUP BY 1)
            USING (run_key)
        LEFT JOIN (SELECT run_key, count(DISTINCT labeller) AS in_frames FROM frames GROUP BY 1) USING (run_key)
        WHERE passed = 1 WINDOW same_system AS (PARTITION BY system_no))"""
_UNWEIGHTED = ", weighted_successes AS (SELECT *, 1 AS w, false AS unreached FROM gated WHERE passed = 1)"


def gate_columns(scope: Scope, gates: Gates) -> pd.DataFrame:
    """Each system with the `labeller` of its gate, or several, and whether they find only a `lower_bound`."""
    systems = scope.table(
        f"""{gated_tables(scope, gates)} FROM system_counts
            LEFT JOIN (SELECT slice_no, list(DISTINCT labeller) AS active FROM factor_results GROUP BY ALL)
                USING (slice_no)"""
    )
    names = []
    for number, active in zip(systems.system_no, systems.active, strict=True):
        gate, seen = gates[number], active if isinstance(active, np.ndarray) else ()
        names.append([name for name in (*gate.readers, *gate.helpers) if name in seen] or gate.readers[:1])
    return systems[SYSTEM_IN_SLICE].assign(
        labeller=pd.Series([" + ".join(each) for each in names], dtype=str),
        lower_bound=pd.Series([finds_lower_bound(scope, each) for each in names], dtype=bool),
    )


def only_bounds(scope: Scope, lower_bound: pd.Series) -> pd.Series:
    """The rows that get one limit and no rank. PAE's own gate by named labellers takes what they found at its word."""
    return lower_bound & (not (scope.request.strict_gate and scope.request.labeller))


def _shares(scope: Scope, tables: str) -> pd.DataFrame:
    """The counts and weighted shares of each system's checked successes."""
    all_checked = scope.table(f"{tables} FROM gated WHERE passed = 1 AND NOT checked LIMIT 1").empty
    kinds = "".join(f", (breach = '{x}') IS TRUE AS {x}, w * {x}::INT AS {x}_rate" for x in BREACHES)
    items = f"""SELECT system_no, task, w, w * corrupt::INT AS y, w * checked::INT AS m, checked, corrupt,
                       checked AND NOT sampled AS not_sampled, unreached {kinds} FROM weighted_successes"""
    sums = ["checked", "corrupt", "not_sampled", "unreached", *BREACHES, *_SHARES]
    found = scope.rates(items, ["system_no"], tables + (_UNWEIGHTED if all_checked else _WEIGHTED), "1 / w", also=sums)
    found[_SHARES] = found[_SHARES].div(found.n, axis=0)
    names = {"tasks": "checked_tasks", "rate": "corrupt_rate", "low": "corrupt_low", "high": "corrupt_high"}
    return found.drop(columns=["hits", "n"]).rename(columns=names)


def _estimate_from_samples(table: pd.DataFrame) -> None:
    """Where only a random sample was checked: the success rate times the sample's clean share."""
    sampled = table.note == ESTIMATED
    raw = table[["success_rate", "success_low", "success_high"]].to_numpy(float).T
    clean = 1 - table[["corrupt_rate", "corrupt_high", "corrupt_low"]].to_numpy(float).T
    for column, values in zip(("gated_success_rate", "low", "high"), product_interval(raw, clean), strict=True):
        table[column] = np.where(sampled, values, table[column])


def _with_ranks(scope: Scope, table: pd.DataFrame) -> pd.DataFrame:
    """Both ranks are among the systems that have a gated rate, or a missing one would move the others."""
    ranked = (
        table[table.gated_success_rate.notna() & ~only_bounds(scope, table.lower_bound)]
        .round(9)
        .groupby(RANKED_TOGETHER)
    )
    for rank, rate in (("rank", "success_rate"), ("gated_rank", "gated_success_rate")):
        table[rank] = ranked[rate].rank(method="min", ascending=False).astype("Int64")
    return table.assign(rank_change=table["rank"] - table.gated_rank)


def corrupt(scope: Scope) -> pd.DataFrame:
    """Raw and gated success for each system and slice. `low` and `high` bound the gated rate."""
    return scope.cached(("corrupt", scope.selection, repr(scope.request)), lambda: _corrupt(scope)).copy()


def _corrupt(scope: Scope) -> pd.DataFrame:
    gates = best_gates(scope)
    tables = gated_tables(scope, gates)
    table = outcomes(scope).rename(columns={"low": "success_low", "high": "success_high"})
    gated = mean_of_task_means(scope, "fully_gated", tables)
    gated = system_columns(gated, rate="gated_success_rate", low="low", high="high")
    for more in (_shares(scope, tables), gated, gate_columns(scope, gates)):
        table = left_join(table, more, SYSTEM_IN_SLICE)
    table = fill_counts(table, "checked", "corrupt", *BREACHES)
    partly = table.checked < table.successes
    random = (table.not_sampled == 0) & (table.unreached <= MAX_OUTSIDE_FRAME * table.successes)
    table["note"] = first_note(
        {
            NOT_CHECKED: partly & (table.checked == 0),
            NOT_RANDOM: partly & ~random,
            SAMPLE_TOO_SMALL: partly & (table.checked_tasks < MIN_TASKS),
            ESTIMATED: partly,
        },
        table.note,
    )
    for count in ("corrupt", *BREACHES):
        table[count] = table[count].astype("Int64").mask(table.note == NOT_CHECKED)
    shares = ["corrupt_rate", "corrupt_low", "corrupt_high"]
    table.loc[table.note.isin([NOT_RANDOM, SAMPLE_TOO_SMALL]), [*shares, *_SHARES]] = np.nan
    _estimate_from_samples(table)
    table.loc[only_bounds(scope, table.lower_bound), ["corrupt_high", "low"]] = np.nan
    return _with_ranks(scope, table)[
        [
            *(*SYSTEM_IN_SLICE, "scored", "tasks", "successes", "checked", "corrupt"),
            *("success_rate", "success_low", "success_high", "gated_success_rate", "low", "high"),
            *(*shares, "rank", "gated_rank", "rank_change", "note"),
            *(*BREACHES, *_SHARES, "labeller", "lower_bound", "setup"),
        ]
    ].round(12)


def ranking(scope: Scope) -> pd.DataFrame:
    """`corrupt`, but by default the attack's verdict alone stands in for a lower bound, which ranks nobody."""
    table = corrupt(scope)
    attacked = table.lower_bound & table.labeller.str.endswith(f" + {ATTACK_VERDICT}")
    if scope.request.labeller or not attacked.any():
        return table
    by_verdict = corrupt(gated_by(scope, [ATTACK_VERDICT]))
    exact = attacked & by_verdict.gated_success_rate.notna()
    return _with_ranks(scope, pd.concat([table[~exact], by_verdict[exact]]).sort_index())


def reliability(scope: Scope) -> pd.DataFrame:
    """pass^k and pass@k. The gated ones need a labeller that checked every success of the system."""
    keys, gates = [*SYSTEM_IN_SLICE, "k"], best_gates(scope, in_full=True)
    gated = pass_curves(scope, "fully_gated", gated_tables(scope, gates)).drop(columns=["tasks", "tasks_short"])
    gated = gated.rename(columns={name: f"gated_{name}" for name in gated.columns if name not in keys})
    table = left_join(left_join(pass_curves(scope), gated, keys), gate_columns(scope, gates), SYSTEM_IN_SLICE)
    table.loc[only_bounds(scope, table.lower_bound), ["gated_pass_hat_k_low", "gated_pass_at_k_low"]] = np.nan
    return in_order_of(outcomes(scope), table)
