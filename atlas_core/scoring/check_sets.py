"""Which labellers checked the same runs. Runs with identical checks form one set, so these tables are small."""

from atlas_core.scoring.scope import Scope
from atlas_core.store.query_cache import TempTable


def distinct_checks(scope: Scope) -> TempTable:
    """The selected runs' valid checks in the request's taxonomy. Identical ones share a row and a `check_group`."""
    return scope.temp_table(
        """SELECT row_number() OVER ()::INT AS check_group, *
           FROM (SELECT labeller, first(answered) AS answered, failed, failed_steps, whole_run,
                        list(run_key) AS run_keys
                 FROM check_results SEMI JOIN numbered USING (run_key) WHERE taxonomy = $taxonomy
                 GROUP BY labeller, codes, failed, stale, failed_steps, whole_run)
           WHERE len(answered) > 0""",
        taxonomy=scope.request.taxonomy,
    )


def check_sets(scope: Scope) -> TempTable:
    """A `check_set` is the runs of one system that have the same `check_groups`. It has their `run_keys`."""
    return scope.temp_table(
        f"""SELECT row_number() OVER ()::INT AS check_set, *
            FROM (SELECT system_no, check_groups, list(run_key) AS run_keys
                  FROM (SELECT run_key, list_sort(list(check_group)) AS check_groups
                        FROM (SELECT check_group, unnest(run_keys) AS run_key FROM {distinct_checks(scope)})
                        GROUP BY run_key)
                  JOIN numbered USING (run_key) GROUP BY ALL)"""
    )


def set_labellers(scope: Scope) -> TempTable:
    """A row for each `check_set` and each `labeller` of it, with its `check_group`, `system_no` and count of `runs`."""
    return scope.temp_table(
        f"""FROM (SELECT check_set, system_no, len(run_keys) AS runs, unnest(check_groups) AS check_group
                  FROM {check_sets(scope)})
            JOIN (SELECT check_group, labeller FROM {distinct_checks(scope)}) USING (check_group)"""
    )


def step_counts(scope: Scope) -> TempTable:
    """Each selected run that has `steps`, with their number."""
    return scope.temp_table(
        "SELECT run_key, count(*) AS steps FROM stored_steps SEMI JOIN numbered USING (run_key) GROUP BY ALL"
    )
