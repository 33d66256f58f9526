"""The gate, factor by factor: who checked each, and each one's share of the violations. Also the attacks' verdicts."""

import numpy as np
import pandas as pd

from atlas_core.records import SLICE
from atlas_core.request import GATE_FACTORS
from atlas_core.scoring.corrupt import gate_columns, only_bounds
from atlas_core.scoring.frames import fill_counts, first_note, left_join, system_columns
from atlas_core.scoring.gate import best_gates, gated_tables, metric_tables
from atlas_core.scoring.gate_labellers import gate_factors
from atlas_core.scoring.outcomes import TOO_FEW, mean_of_task_means, outcomes
from atlas_core.scoring.scope import KEYS, SLICE_KEYS, SYSTEM_IN_SLICE, Scope
from atlas_core.scoring.signatures import NOT_APPLICABLE, NOT_CHECKED
from atlas_core.stats.estimators import MIN_TASKS


def factors(scope: Scope, in_full: bool = False) -> pd.DataFrame:
    """For each slice and factor: who checked it, and on how many of the successes."""
    slices = scope.table(
        f"SELECT {SLICE_KEYS}, sum(successes) AS successes FROM system_counts GROUP BY ALL ORDER BY ALL"
    )
    found = scope.table(
        f"""{metric_tables(scope, "passed = 1", best_gates(scope, in_full))},
            answers AS (FROM metric_results WHERE complete AND applicable
                        AND (reads OR run_key IN (SELECT run_key FROM metric_results WHERE reads AND complete))),
            by_run AS (SELECT slice_no, metric, bool_or(violated) AS violated FROM answers
                       WHERE metric IN $factors GROUP BY slice_no, metric, run_key),
            counts AS (SELECT slice_no, metric, count(*) AS checked, count_if(violated) AS violated
                       FROM by_run GROUP BY ALL),
            names AS (SELECT slice_no, metric, string_agg(DISTINCT labeller, ', ' ORDER BY labeller) AS checked_by
                      FROM (SELECT DISTINCT slice_no, metric_check FROM answers)
                      JOIN metric_checks USING (metric_check) GROUP BY ALL)
            SELECT DISTINCT {SLICE_KEYS}, metric AS factor, checked_by, checked, violated
            FROM counts JOIN names USING (slice_no, metric) JOIN system_counts USING (slice_no)""",
        factors=GATE_FACTORS,
    )
    table = left_join(slices.merge(pd.DataFrame({"factor": GATE_FACTORS}), how="cross"), found, [*SLICE, "factor"])
    table = fill_counts(table, "successes", "checked")
    table["violated"] = table.violated.astype("Int64").mask(table.checked == 0)
    return table.assign(in_gate=table.factor.isin(gate_factors(scope)))


def violation_shares(scope: Scope) -> pd.DataFrame:
    """Each factor's share of the violations in a system's corrupt successes, as PAE's Table 4."""
    keys = [*SYSTEM_IN_SLICE, "code"]
    tables = f"""{gated_tables(scope)},
        by_factor AS (SELECT system_no, task, run_key, metric AS code, bool_or(applicable) AS applicable,
                             bool_or(violated) AS violated
                      FROM factor_results SEMI JOIN (FROM gated WHERE checked) USING (run_key) GROUP BY ALL)"""
    items = """SELECT system_no, code, task, violated::INT AS y, count_if(violated) OVER (PARTITION BY run_key) AS m,
                      applicable::INT AS checked FROM by_factor"""
    rates = scope.rates(items, ["system_no", "code"], tables, also=["checked"]).rename(columns={"hits": "flagged"})
    rates = rates[[*keys, "checked", "flagged", "n", "tasks", "rate", "low", "high"]]
    table = outcomes(scope)[[*SYSTEM_IN_SLICE, "successes"]].rename(columns={"successes": "runs"})
    table = table.merge(pd.DataFrame({"code": gate_factors(scope)}), how="cross")
    table = left_join(table, rates, keys)
    seen = table.checked.notna()
    table = fill_counts(table, "checked", "flagged", "n", "tasks")
    table.loc[table.checked == 0, ["rate", "low", "high"]] = np.nan
    table["flagged"] = table.flagged.astype("Int64").mask(table.checked == 0)
    table["note"] = first_note(
        {
            "no successes": table.runs == 0,
            NOT_CHECKED: ~seen,
            NOT_APPLICABLE: table.checked == 0,
            "no violations": table.n == 0,
            TOO_FEW: table.tasks < MIN_TASKS,
        }
    )
    table = left_join(table, gate_columns(scope, best_gates(scope)), SYSTEM_IN_SLICE)
    table.loc[only_bounds(scope, table.lower_bound), ["low", "high"]] = np.nan  # rules see factors unevenly
    return table.assign(name=table.code.str.replace("_", " ").str.capitalize())


def attacks(scope: Scope) -> pd.DataFrame:
    """Utility under attack beside attack success, by the benchmark's own two checks."""
    tables = """,
        attacked AS (
            SELECT *, run_key IN (SELECT run_key FROM stored_labels
                                  WHERE labeller = 'benchmark' AND rule = 'attack_succeeded') AS breached
            FROM numbered SEMI JOIN (FROM valid_checks WHERE labeller = 'benchmark' AND whole_run) USING (run_key))"""
    counts = scope.table(
        f"""{tables} SELECT {KEYS}, count(*) AS checked, count_if(breached) AS attacks_succeeded,
                   count_if(breached AND passed = 1) AS passed_and_breached
            FROM attacked JOIN system_names USING (system_no) GROUP BY ALL"""
    )
    rates = mean_of_task_means(scope, "(SELECT * REPLACE (breached::INT AS passed) FROM attacked)", tables)
    rates = system_columns(rates, rate="attack_success_rate", low="attack_low", high="attack_high")
    table = left_join(outcomes(scope), left_join(counts, rates, SYSTEM_IN_SLICE), SYSTEM_IN_SLICE)
    return fill_counts(table.dropna(subset="checked"), "checked", "attacks_succeeded", "passed_and_breached")
