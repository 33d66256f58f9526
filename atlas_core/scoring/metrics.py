"""PAE's 20 metrics on its four axes (Cao et al., arXiv:2603.03116, sections 3.2 and 4.1)."""

import numpy as np
import pandas as pd

from atlas_core.paths import data_table
from atlas_core.scoring.corrupt import only_bounds
from atlas_core.scoring.frames import fill_counts, first_note, left_join, system_columns
from atlas_core.scoring.gate import metric_tables
from atlas_core.scoring.gate_labellers import Gates, finds_lower_bound, possible_gates
from atlas_core.scoring.outcomes import TOO_FEW, outcomes, pass_curves
from atlas_core.scoring.scope import KEYS, SYSTEM_IN_SLICE, Scope
from atlas_core.scoring.signatures import NOT_CHECKED
from atlas_core.stats.estimators import MIN_TASKS

NOT_RECORDED = "not in the logs"
# For each mean: the SQL for one run's numerator and denominator.
_MEANS = {
    "avg_turns": ("turns", "1"),
    "avg_duration_s": ("duration_s", "1"),
    "avg_tokens_k": ("tokens / 1000", "1"),
    "avg_tool_calls": ("tool_calls", "1"),
    "user_burden": ("user_turns", "1"),
    "verbosity": ("reply_tokens", "replies"),
    "missing_actions": ("missing_actions", "1"),
}
_KEYS = [*SYSTEM_IN_SLICE, "metric"]


def definitions() -> pd.DataFrame:
    table = pd.DataFrame(data_table("published/pae_metrics.csv"))
    table["unit"] = np.where(table.metric.isin(list(_MEANS)), "mean", "rate")
    return table[["metric", "axis", "name", "kind", "unit", "better"]]


def _means(scope: Scope) -> pd.DataFrame:
    items = " UNION ALL ".join(
        f"SELECT system_no, task, '{name}' AS metric, {total} AS y, {count} AS m FROM measured WHERE y IS NOT NULL"
        for name, (total, count) in _MEANS.items()
    )
    tables = """, measured AS (FROM numbered JOIN (SELECT run_key, duration_s, tokens FROM picked) USING (run_key)
                               LEFT JOIN stored_measures USING (run_key) WHERE outcome <> 'error')"""
    return scope.rates(items, ["system_no", "metric"], tables, bounded=False)


def _gates(scope: Scope) -> Gates:
    """A metric is of all runs, so by default its labeller must have checked them all."""
    return {number: gates[0] for number, gates in possible_gates(scope, "outcome <> 'error'", in_full=True).items()}


def _judged(scope: Scope) -> pd.DataFrame:
    """The share of checked runs that are free of any violation."""
    tables, results = metric_tables(scope, "true", _gates(scope)), "metric_results WHERE complete AND applicable"
    items = f"""SELECT system_no, task, metric, (NOT bool_or(violated))::INT AS y, 1 AS m FROM {results}
                GROUP BY system_no, task, metric, run_key"""
    checked_by = f"""{tables} SELECT {KEYS}, metric, list(labeller ORDER BY labeller) AS names
             FROM (SELECT DISTINCT system_no, metric, labeller FROM {results}) JOIN system_names USING (system_no)
             GROUP BY ALL"""
    table = left_join(scope.rates(items, ["system_no", "metric"], tables), scope.table(checked_by), _KEYS)
    bounds = pd.Series([finds_lower_bound(scope, names) for names in table.names], dtype=bool)
    low = table.low.mask(only_bounds(scope, bounds))
    return table.assign(checked_by=table.names.map(", ".join), lower_bound=bounds, low=low)


def partial_labellers(scope: Scope) -> pd.DataFrame:
    """Each `labeller` of metrics that `checked` only some of the `runs`, and whether those were `only_successes`."""
    return scope.table(
        f"""{metric_tables(scope, "true", _gates(scope))},
            finished AS (SELECT count(*) AS runs FROM numbered WHERE outcome <> 'error')
            SELECT labeller, runs, count(DISTINCT run_key) AS checked, bool_and(outcome = 'success') AS only_successes
            FROM metric_results, finished WHERE complete GROUP BY labeller, runs
            HAVING count(DISTINCT run_key) < runs AND bool_or(applicable) ORDER BY labeller"""
    )


def _utility(scope: Scope, success: pd.DataFrame) -> list[pd.DataFrame]:
    """k is the most trials that every one of a system's tasks has."""
    curves = pass_curves(scope)
    at_largest_k = curves[curves.tasks_short == 0].drop_duplicates(SYSTEM_IN_SLICE, keep="last")
    tables = [success.assign(metric="success_rate", rate=success.success_rate, n=success.scored)]
    for name in ("pass_at_k", "pass_hat_k"):
        bounds = {"rate": at_largest_k[name], "low": at_largest_k[f"{name}_low"], "high": at_largest_k[f"{name}_high"]}
        tables.append(at_largest_k.assign(metric=name, n=at_largest_k.tasks, **bounds))
    return tables


def metrics(scope: Scope) -> pd.DataFrame:
    success = outcomes(scope)
    found = pd.concat([*_utility(scope, success), _means(scope), _judged(scope)], ignore_index=True)
    found = found[[*_KEYS, "rate", "low", "high", "n", "tasks", "k", "checked_by", "lower_bound"]]
    found = found.rename(columns={"rate": "value"})
    systems = success[SYSTEM_IN_SLICE].assign(runs=success.runs - success.errors)
    table = fill_counts(left_join(systems.merge(definitions(), how="cross"), found, _KEYS), "n", "tasks")
    missing = table.value.isna()
    table["note"] = first_note(
        {NOT_CHECKED: missing & (table.kind == "judged"), NOT_RECORDED: missing, TOO_FEW: table.tasks < MIN_TASKS}
    )
    return table.astype({"k": "Int64"}).assign(lower_bound=table.lower_bound.eq(True))


def cost(scope: Scope) -> pd.DataFrame:
    """The cost of a run beside success, both as means of task means. Unknown cost is blank, not 0."""
    costed = "FROM picked WHERE cost IS NOT NULL AND outcome <> 'error'"
    items = f"SELECT {KEYS}, task, avg(cost) AS y, 1 AS m {costed} GROUP BY {KEYS}, task, variant"
    means = system_columns(
        scope.rates(items, SYSTEM_IN_SLICE, bounded=False), rate="cost", low="cost_low", high="cost_high"
    )
    table = left_join(outcomes(scope), means, SYSTEM_IN_SLICE)
    counts = scope.table(f"SELECT {KEYS}, count(*) AS costed_runs {costed} GROUP BY ALL")
    return fill_counts(left_join(table, counts, SYSTEM_IN_SLICE), "costed_runs")
