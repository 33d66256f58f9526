"""Which categories labellers checked each run for. The view `check_results` decides which checks count.

Most runs have identical checks, so checks are grouped, and each group's list of codes is unnested only once.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from atlas_core.scoring.scope import Scope
from atlas_core.store.query_cache import TempTable


@dataclass(frozen=True)
class CheckGroups:
    """Three tables, which join on `check_group`.

    `groups` has a row for each group, with `whole_run`, `answered_codes` and its `run_keys`.
    `runs` has a row for each check: `run_key`, `check_group`.
    `codes` has a row for each group and `code`, with its `labeller`, `taxonomy` and `random_sample`, and:

        answered  the labeller gave an answer for the whole run, which may be "not applicable"
        checked   it answered and the category applied, so the run is in the rate's denominator
    """

    groups: TempTable
    runs: TempTable
    codes: TempTable


def check_counts(scope: Scope) -> pd.DataFrame:
    """The number of `checks` of selected runs, valid or not, by `labeller`, `taxonomy` and `version`; rules first."""
    return scope.table(
        """SELECT labeller, taxonomy, version, count(*) AS checks FROM stored_checks SEMI JOIN picked USING (run_key)
           GROUP BY labeller, taxonomy, version ORDER BY labeller <> 'rules', labeller, taxonomy, version"""
    )


def check_groups(scope: Scope, labellers: Sequence[str], taxonomies: Sequence[str], run_filter: str) -> CheckGroups:
    """The checks of the runs that pass the SQL condition `run_filter`, including failed and stale checks."""
    groups = scope.temp_table(
        f"""SELECT row_number() OVER ()::INT AS check_group, * FROM (
                SELECT labeller, taxonomy, random_sample, codes, first(answered) AS answered_codes, not_applicable,
                       whole_run, list(run_key) AS run_keys
                FROM check_results SEMI JOIN (FROM numbered WHERE {run_filter}) USING (run_key)
                WHERE labeller IN $labellers AND taxonomy IN $taxonomies
                GROUP BY labeller, taxonomy, random_sample, codes, failed, stale, not_applicable, whole_run)""",
        labellers=labellers,
        taxonomies=taxonomies,
    )
    codes = f"""SELECT check_group, labeller, taxonomy, random_sample, code,
                       whole_run AND list_contains(answered_codes, code) AS answered,
                       answered AND NOT list_contains(not_applicable, code) AS checked
                FROM (SELECT * EXCLUDE (run_keys), unnest(codes) AS code FROM {groups})"""
    runs = f"SELECT unnest(run_keys) AS run_key, check_group FROM {groups}"
    return CheckGroups(groups, scope.temp_table(runs), scope.temp_table(codes))
