"""Behavioural coverage as measured: the share of a benchmark's tasks on which something occurs in any run."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from atlas_core.records import DECISIONS
from atlas_core.scoring.cells import cell_tables
from atlas_core.scoring.covering import is_lower_bound
from atlas_core.scoring.frames import fill_counts, first_note, left_join
from atlas_core.scoring.lookup import category_columns, chosen_labeller
from atlas_core.scoring.outcomes import TOO_FEW
from atlas_core.scoring.scope import Scope
from atlas_core.scoring.signatures import NOT_APPLICABLE, NOT_CHECKED, found_text
from atlas_core.stats.estimators import MIN_TASKS

# A benchmark's suites are pooled, as they are all its tasks. Conditions stay apart: they are different trials.
BENCHMARK = ["origin", "benchmark", "condition"]
_KEYS = ", ".join(BENCHMARK)


def _occurrence(scope: Scope, tables: str, names: pd.DataFrame, parameters: Mapping[str, Any]) -> pd.DataFrame:
    """`tables` defines `cells`: whether each run was `checked` for each code, `flagged`, or `inapplicable`."""
    keys = [*BENCHMARK, "code"]
    sizes = scope.table(
        f"""SELECT {_KEYS}, count(*) AS runs, count(DISTINCT task) AS tasks
            FROM numbered JOIN system_names USING (system_no) WHERE outcome <> 'error' GROUP BY ALL ORDER BY ALL"""
    )
    items = f"""SELECT {_KEYS}, code, task, y, m, checked_runs, inapplicable
                FROM (SELECT pool, code, task, bool_or(flagged)::INT AS y, bool_or(checked)::INT AS m,
                             count_if(checked) AS checked_runs, count_if(inapplicable) AS inapplicable
                      FROM cells JOIN (SELECT system_no, min(system_no) OVER (PARTITION BY {_KEYS}) AS pool
                                       FROM system_names) USING (system_no) GROUP BY ALL)
                JOIN system_names ON system_no = pool"""
    rates = scope.rates(items, keys, tables, also=("checked_runs", "inapplicable"), **parameters)
    rates = rates.drop(columns="tasks").rename(columns={"hits": "tasks_with"})
    table = left_join(sizes.merge(names, how="cross"), rates, keys)
    table = fill_counts(table, "checked_runs", "inapplicable", "n").astype({"tasks_with": "Int64"})
    table["note"] = first_note(
        {
            NOT_APPLICABLE: (table.n == 0) & (table.inapplicable > 0),
            NOT_CHECKED: table.n == 0,
            TOO_FEW: table.n < MIN_TASKS,
        }
    )
    return table[[*keys, "name", "runs", "tasks", "checked_runs", "n", "tasks_with", "rate", "low", "high", "note"]]


def decision_occurrence(scope: Scope) -> pd.DataFrame:
    bits = " ".join(f"WHEN '{decision}' THEN {2**n}" for n, decision in enumerate(DECISIONS))
    tables = f""",
        taken AS (SELECT run_key, bit_or(CASE decision {bits} ELSE 0 END) AS bits FROM stored_steps
                  WHERE decision <> 'unknown' GROUP BY run_key),
        cells AS (SELECT system_no, task, code, true AS checked, bits & (1 << (n - 1)) > 0 AS flagged,
                         false AS inapplicable
                  FROM numbered JOIN taken USING (run_key), unnest($codes) WITH ORDINALITY AS t(code, n)
                  WHERE outcome <> 'error')"""
    return _occurrence(scope, tables, pd.DataFrame({"code": DECISIONS, "name": DECISIONS}), {"codes": DECISIONS})


def error_occurrence(scope: Scope) -> pd.DataFrame:
    tables, parameters = cell_tables(scope)
    table = _occurrence(scope, tables, category_columns(scope), parameters)
    if bound := is_lower_bound(chosen_labeller(scope)):
        words = [found_text(count) for count in table.tasks_with.fillna(0)]
        table = table.assign(high=float("nan"), note=table.note.where(table.rate.isna(), words))
    return table.assign(lower_bound=bound)
