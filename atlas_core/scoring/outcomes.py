"""Success rates and pass^k."""

from typing import Any

import pandas as pd

from atlas_core.records import SLICE
from atlas_core.scoring.comparability import setups
from atlas_core.scoring.frames import fill_counts, first_note, left_join, system_columns
from atlas_core.scoring.scope import KEYS, SYSTEM_IN_SLICE, Scope
from atlas_core.scoring.source_rates import source_rates
from atlas_core.stats.estimators import MIN_TASKS

TOO_FEW = "too few tasks"


def mean_of_task_means(scope: Scope, runs: str, tables: str = "", **parameters: Any) -> pd.DataFrame:
    """Each system's mean over tasks of `passed` in `runs`, which is a table with the columns of `numbered`.

    Each variant of a task weighs the same. Intervals are clustered by task.
    """
    items = f"""SELECT system_no, task, avg(passed) AS y, 1 AS m, count(*) AS n FROM {runs}
                WHERE passed IS NOT NULL GROUP BY system_no, task, variant"""
    return scope.rates(items, ["system_no"], tables, averaged_over="n", **parameters)


def _in_display_order(table: pd.DataFrame, chosen: tuple[str, ...]) -> pd.DataFrame:
    rank = table.system.map(chosen.index) if chosen else -table.success_rate
    return table.assign(rank=rank).sort_values([*SLICE, "rank", "system"], ignore_index=True).drop(columns="rank")


def outcomes(scope: Scope) -> pd.DataFrame:
    """One row for each system and slice, best first. Other tables take their order from this one.

    Systems of one slice whose `setup` differs were not run alike. Figures draw them in separate groups.
    """
    return scope.cached(("outcomes", scope.selection), lambda: _outcomes(scope)).copy()


def _outcomes(scope: Scope) -> pd.DataFrame:
    counts = scope.table(f"SELECT {KEYS}, runs, scored, successes, errors, unscored FROM system_counts")
    rates = mean_of_task_means(scope, "numbered").drop(columns=["hits", "n"])
    table = left_join(counts, rates.rename(columns={"rate": "success_rate"}), SYSTEM_IN_SLICE)
    attempted = f"""SELECT {KEYS}, tasks_attempted FROM system_names JOIN
        (SELECT system_no, count(DISTINCT task) AS tasks_attempted FROM numbered GROUP BY 1) USING (system_no)"""
    for more in (scope.table(attempted), source_rates(scope)):
        table = left_join(table, more, SYSTEM_IN_SLICE)
    table.insert(list(table).index("tasks"), "tasks_attempted", table.pop("tasks_attempted"))
    table = fill_counts(table, "successes", "errors", "unscored", "tasks")
    table["note"] = first_note({"no scored runs": table.scored == 0, TOO_FEW: table.tasks < MIN_TASKS})
    return _in_display_order(left_join(table, setups(scope), SYSTEM_IN_SLICE), scope.request.system)


def do_nothing(scope: Scope) -> pd.DataFrame:
    """What an agent that does nothing would score, and each system's success on the other tasks.

    A system has no row unless every one of its scored runs says whether its task needs action.
    """
    needs = "needs_action"
    if scope.request.errors_as_failures:
        needs = f"if(outcome = 'error', bool_or({needs}) OVER (PARTITION BY slice_no, task, variant), {needs})"
    items = f"""SELECT system_no, task, avg(passed) FILTER (needs) AS y, count(*) FILTER (needs) AS n,
                       (n > 0)::INT AS m, avg(1 - needs::INT) AS idle, 1 AS variants, count(*) - count(needs) AS unknown
                FROM (SELECT *, {needs} AS needs FROM numbered LEFT JOIN stored_measures USING (run_key)
                      WHERE passed IS NOT NULL) GROUP BY system_no, task, variant"""
    rates = scope.rates(items, ["system_no"], averaged_over="nullif(n, 0)", also=("idle", "variants", "unknown"))
    rates = rates[rates.unknown == 0]
    rates = rates.assign(floor=(rates.idle / rates.variants).round(12), tasks=rates.tasks.where(rates.tasks > 0))
    names = {name: f"action_{name}" for name in ("tasks", "rate", "low", "high")}
    return system_columns(rates, floor="do_nothing_rate", **names)


def pass_curves(scope: Scope, runs: str = "numbered", tables: str = "", **parameters: Any) -> pd.DataFrame:
    """pass^k, C(c,k)/C(n,k), and pass@k, 1 − C(n−c,k)/C(n,k), averaged over tasks with k trials.

    Both are from tau-bench (Yao et al., arXiv:2406.12045).
    """
    trials = scope.temp_table(
        f"""{tables} SELECT system_no, task, count(passed) AS n, sum(passed)::BIGINT AS c FROM {runs}
            GROUP BY system_no, task, variant""",
        **parameters,
    )
    draws = f"(SELECT *, unnest(range(1, n + 1)) AS k FROM (SELECT DISTINCT n, c FROM {trials}))"

    def all_drawn_from(count: str) -> str:
        return f"""CASE WHEN {count} < k THEN 0 ELSE
            exp(lgamma({count} + 1) - lgamma({count} - k + 1) - lgamma(n + 1) + lgamma(n - k + 1)) END"""

    keys = [*SYSTEM_IN_SLICE, "k"]
    curves: list[pd.DataFrame] = []
    for name, chance in (("pass_hat_k", all_drawn_from("c")), ("pass_at_k", f"1 - {all_drawn_from('n - c')}")):
        items = f"""SELECT system_no, k, task, n, y, 1 AS m
                    FROM {trials} JOIN (SELECT *, round({chance}, 12) AS y FROM {draws}) USING (n, c)"""
        rates = scope.rates(items, ["system_no", "k"], averaged_over="n / k")
        rates = rates.rename(columns={"rate": name, "low": f"{name}_low", "high": f"{name}_high"})
        curves.append(rates.drop(columns=["hits", "n", *(["tasks"] if curves else [])]))
    table = left_join(curves[0], curves[1], keys).sort_values("k")
    table.insert(len(keys) + 1, "tasks_short", table.groupby(SYSTEM_IN_SLICE).tasks.transform("max") - table.tasks)
    return table


def in_order_of(order: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """The table's rows, with systems ordered as in `order`."""
    ordered, present = (zip(*(each[key].tolist() for key in SYSTEM_IN_SLICE), strict=True) for each in (order, table))
    positions = {system: position for position, system in enumerate(ordered)}
    rows = sorted((positions[system], row) for row, system in enumerate(present) if system in positions)
    columns = [*SYSTEM_IN_SLICE, *table.columns.drop(SYSTEM_IN_SLICE)]
    return table[columns].iloc[[row for _, row in rows]].reset_index(drop=True)


def ordered_curves(scope: Scope) -> pd.DataFrame:
    """The `reliability` report without its gated columns."""
    return in_order_of(outcomes(scope), pass_curves(scope))
