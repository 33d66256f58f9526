"""What labellers looked for in each run. Most runs' checks are alike, so each kind of check is unpacked just once."""

from collections.abc import Sequence

from atlas_core.scoring.scope import Scope
from atlas_core.store.query_cache import TempTable


def looked_for(scope: Scope, labellers: Sequence[str], taxonomies: Sequence[str], runs: str) -> tuple[TempTable, str]:
    """A table with a `kind` for each check of the runs that pass the test `runs`, and a query of the kinds' codes.

    The query is the view `checked_codes`, by kind instead of by run.
    """
    kinds = scope.temp_table(
        f"""SELECT row_number() OVER ()::INT AS kind, * FROM (
                SELECT labeller, taxonomy, codes, not_applicable, failed, stale, random_sample,
                       len(failed_steps) > 0 AS unanswered, list(run_key) AS run_keys
                FROM stored_checks SEMI JOIN (FROM numbered WHERE {runs}) USING (run_key)
                WHERE labeller IN $labellers AND taxonomy IN $taxonomies GROUP BY ALL)""",
        labellers=labellers,
        taxonomies=taxonomies,
    )
    codes = f"""SELECT kind, labeller, taxonomy, random_sample, code,
                       CASE WHEN stale THEN 'stale' WHEN list_contains(failed, code) OR unanswered THEN 'failed'
                            WHEN list_contains(not_applicable, code) THEN 'not_applicable' ELSE 'checked' END AS status
                FROM (SELECT * EXCLUDE (run_keys), unnest(codes) AS code FROM {kinds})"""
    return scope.temp_table(f"SELECT unnest(run_keys) AS run_key, kind FROM {kinds}"), codes
