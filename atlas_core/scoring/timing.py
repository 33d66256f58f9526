"""When in a run each failure first comes."""

import numpy as np
import pandas as pd

from atlas_core.scoring.estimators import MIN_TASKS
from atlas_core.scoring.outcomes import TOO_FEW
from atlas_core.scoring.scope import KEYS, SYSTEM_IN_SLICE, Scope, joined, whole_numbers
from atlas_core.scoring.signatures import cell_tables, signatures
from atlas_core.scoring.similarity import in_asked_order
from atlas_core.taxonomy import UNEXPLAINED

NOT_FOUND, NO_STEP = "not found", "no step named"


def timing(scope: Scope) -> pd.DataFrame:
    """One row for each system, slice and code. A position is the first labelled step over the run's steps.

    `n` of the `flagged` runs have one: a label on a whole run says nothing of when. `low` and `high` bound the mean.
    """
    tables, parameters = cell_tables(scope)
    keys = [*SYSTEM_IN_SLICE, "code"]
    tables += f""",
        firsts AS (SELECT run_key, shown AS code, min(step) AS step
                   FROM stored_labels SEMI JOIN (FROM looked WHERE valid) USING (run_key, code)
                   JOIN rollup_codes USING (code)
                   WHERE labeller = $labeller AND taxonomy = $taxonomy
                         {"AND impact IN $impacts" if scope.request.impact else ""} GROUP BY ALL),
        lengths AS (SELECT run_key, max(number) AS steps FROM stored_steps SEMI JOIN firsts USING (run_key)
                    GROUP BY run_key),
        placed AS (SELECT {KEYS}, task, code, step, step / steps AS position
                   FROM counted JOIN firsts USING (run_key) JOIN lengths USING (run_key) WHERE step <= steps)"""
    spread = scope.table(
        f"""{tables} SELECT {KEYS}, code, median(step) AS median_step, quantile_cont(position, 0.25) AS first_quartile,
                   median(position) AS median, quantile_cont(position, 0.75) AS third_quartile
            FROM placed GROUP BY ALL""",
        **parameters,
    )
    items = f"SELECT {KEYS}, code, task, position AS y, 1 AS m FROM placed"
    means = scope.rates(items, keys, tables, **parameters).drop(columns="hits").rename(columns={"rate": "mean"})
    table = in_asked_order(signatures(scope), scope.request)
    table = table[~table.code.isin(list(UNEXPLAINED))][[*keys, "name", "checked", "flagged", "note"]]
    table = whole_numbers(joined(joined(table, spread, keys), means, keys), "n", "tasks")
    note = np.select(
        [table.checked == 0, table.flagged.fillna(0).astype(int) == 0, table.n == 0, table.tasks < MIN_TASKS],
        [table.note, NOT_FOUND, NO_STEP, TOO_FEW],
        "",
    )
    return table.drop(columns="note").assign(note=note).round(12)
