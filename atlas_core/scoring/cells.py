"""From stored labels and checks to one row for each run and heatmap column.

1. `checks.check_groups` says which categories each run was checked for.
2. `valid_labels` keeps the labels that such a check covers, but not those of an action that the answer key demands.
3. `cells` joins the two: a run is `checked` for a column, and `flagged` if it has a valid label there.

`signatures` then sums the cells to rates, and `figures.signatures` draws them.
"""

from typing import Any

from atlas_core.scoring.checks import check_groups
from atlas_core.scoring.lookup import chosen_labeller, rolled_up, taxonomy_named
from atlas_core.scoring.scope import Scope
from atlas_core.taxonomy import NO_CAUSE

# The SQL condition for each value of --among.
AMONG = {"all": "outcome <> 'error'", "failed": "outcome = 'failure'", "successful": "outcome = 'success'"}
# Each category's `code`, with the `column_code` that it counts under: itself, or its group at --level.
ROLLUP = ", rollup_codes AS (SELECT unnest($category_codes) AS code, unnest($column_codes) AS column_code)"
_NO_CAUSE_COLUMN = -1  # Columns are numbered, since numbers group faster than text. Categories count from 1.


def label_parameters(scope: Scope) -> dict[str, Any]:
    """The values of the $parameters in `ROLLUP` and `cell_tables`."""
    request = scope.request
    rollup = rolled_up(taxonomy_named(scope, request.taxonomy), request.level)
    return {
        "labeller": chosen_labeller(scope).name,
        "taxonomy": request.taxonomy,
        "impacts": request.impact,
        "category_codes": list(rollup.member),
        "column_codes": list(rollup.code),
    }


def in_denominator(scope: Scope) -> str:
    """The SQL condition on `cells` for a rate's runs: all that were checked, so that a row's cells can be compared."""
    return "checked" if scope.request.where_applicable else "(checked OR inapplicable)"


def column_codes(scope: Scope) -> dict[int, str]:
    """The code of each `column_no` in `cells`."""
    categories = dict(enumerate(label_parameters(scope)["column_codes"], start=1))
    return categories | {_NO_CAUSE_COLUMN: NO_CAUSE}


def cell_tables(scope: Scope) -> tuple[str, dict[str, Any]]:
    """SQL that defines `counted_runs`, `valid_labels` and `cells`, and its parameters.

    `cells` has `system_no`, `task`, `run_key`, `code`, `column_no`, `checked`, `flagged`, `inapplicable` and
    `is_category`. The last is false in the column for failed runs that no label explains.
    """
    request, parameters = scope.request, label_parameters(scope)
    checks = check_groups(scope, [parameters["labeller"]], [request.taxonomy], AMONG[request.among])
    label_tables = f"""{ROLLUP},
        counted_runs AS NOT MATERIALIZED (FROM numbered WHERE {AMONG[request.among]}),
        valid_labels AS NOT MATERIALIZED (
            SELECT *, list_position($column_codes, column_code) AS column_no,
                   {"impact IN $impacts" if request.impact else "true"} AS impact_matches
            FROM stored_labels JOIN {checks.runs} USING (run_key)
            JOIN (SELECT check_group, code, column_code FROM {checks.codes} LEFT JOIN rollup_codes USING (code)
                  WHERE checked) USING (check_group, code)
            WHERE labeller = $labeller AND taxonomy = $taxonomy AND fault IS DISTINCT FROM 'task')"""
    findings = scope.temp_table(
        f"""{label_tables}
            SELECT run_key, column_no, bool_or(impact_matches) AS impact_matches,
                   bool_or(impact IS DISTINCT FROM 'benign') AS explains_failure
            FROM valid_labels GROUP BY ALL""",
        **parameters,
    )
    category_cells = f"""
        SELECT system_no, task, run_key, code, column_no, checked, impact_matches IS TRUE AS flagged, inapplicable,
               true AS is_category
        FROM counted_runs JOIN {checks.runs} USING (run_key)
        JOIN (SELECT check_group, column_code AS code, list_position($column_codes, column_code) AS column_no,
                     bool_or(checked) AS checked, bool_and(answered AND NOT checked) AS inapplicable
              FROM {checks.codes} JOIN rollup_codes USING (code) GROUP BY check_group, column_code) USING (check_group)
        LEFT JOIN {findings} USING (run_key, column_no)"""
    # A failure is unexplained only if the labeller answered every category that it set out to check.
    unexplained_cells = f"""
        SELECT system_no, task, run_key, '{NO_CAUSE}' AS code, {_NO_CAUSE_COLUMN} AS column_no,
               all_answered AND outcome <> 'unscored' AS checked,
               checked AND outcome = 'failure'
                   AND run_key NOT IN (SELECT run_key FROM {findings} WHERE explains_failure) AS flagged,
               false AS inapplicable, false AS is_category
        FROM counted_runs JOIN {checks.runs} USING (run_key)
        JOIN (SELECT check_group, bool_and(answered) AS all_answered FROM {checks.codes} GROUP BY ALL)
            USING (check_group)"""
    return f"{label_tables}, cells AS NOT MATERIALIZED ({category_cells} UNION ALL {unexplained_cells})", parameters
