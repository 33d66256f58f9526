"""How far into a run each category first occurs."""

import pandas as pd

from atlas_core.scoring.cells import cell_tables
from atlas_core.scoring.frames import fill_counts, first_note, left_join
from atlas_core.scoring.lookup import category_columns
from atlas_core.scoring.ordering import in_requested_order
from atlas_core.scoring.outcomes import TOO_FEW, outcomes
from atlas_core.scoring.scope import KEYS, SYSTEM_IN_SLICE, Scope
from atlas_core.scoring.signatures import NOT_APPLICABLE, NOT_CHECKED, signatures
from atlas_core.stats.estimators import MIN_TASKS

NOT_FOUND, NO_STEP = "not found", "no step named"


def _grid(scope: Scope) -> pd.DataFrame:
    """Each system, slice and code, in the signatures' order."""
    request = scope.request
    systems = in_requested_order(signatures(scope), request) if request.order == "similarity" else outcomes(scope)
    names = category_columns(scope)
    return systems[SYSTEM_IN_SLICE].drop_duplicates().merge(names, how="cross")


def timing(scope: Scope) -> pd.DataFrame:
    """One row for each system, slice and code. A position is the first labelled step over the run's steps.

    `n` of the `flagged` runs have one: a label on a whole run says nothing of when. `low` and `high` bound the mean.
    """
    tables, parameters = cell_tables(scope)
    keys = [*SYSTEM_IN_SLICE, "code"]
    counts = scope.table(
        f"""{tables} SELECT * EXCLUDE (system_no) FROM system_names JOIN (
                SELECT system_no, code, count_if(checked) AS checked, count_if(flagged) AS flagged,
                       count_if(inapplicable) AS inapplicable FROM cells WHERE is_category GROUP BY ALL
            ) USING (system_no)""",
        **parameters,
    )
    positions = scope.temp_table(
        f"""{tables},
            first_steps AS (SELECT run_key, column_code AS code, min(step) AS step FROM valid_labels
                       WHERE impact_matches GROUP BY ALL),
            lengths AS (SELECT run_key, max(number) AS steps FROM stored_steps SEMI JOIN first_steps USING (run_key)
                        GROUP BY run_key)
            SELECT system_no, task, code, step, step / steps AS position
            FROM counted_runs JOIN first_steps USING (run_key) JOIN lengths USING (run_key) WHERE step <= steps""",
        **parameters,
    )
    quartiles = scope.table(
        f"""SELECT {KEYS}, code, median(step) AS median_step, quantile_cont(position, 0.25) AS first_quartile,
                   median(position) AS median, quantile_cont(position, 0.75) AS third_quartile
            FROM {positions} JOIN system_names USING (system_no) GROUP BY ALL"""
    )
    items = f"SELECT system_no, code, task, position AS y, 1 AS m FROM {positions}"
    means = scope.rates(items, ["system_no", "code"]).drop(columns="hits").rename(columns={"rate": "mean"})
    table = left_join(left_join(left_join(_grid(scope), counts, keys), quartiles, keys), means, keys)
    table = fill_counts(table, "checked", "flagged", "inapplicable", "n", "tasks")
    unchecked = table.checked == 0
    table["note"] = first_note(
        {
            NOT_APPLICABLE: unchecked & (table.inapplicable > 0),
            NOT_CHECKED: unchecked,
            NOT_FOUND: table.flagged == 0,
            NO_STEP: table.n == 0,
            TOO_FEW: table.tasks < MIN_TASKS,
        }
    )
    return table.assign(flagged=table.flagged.astype("Int64").mask(unchecked)).drop(columns="inapplicable").round(12)
