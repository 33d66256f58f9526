"""Labels as a table that imports again without loss, and a sample of runs to label in a spreadsheet."""

import pandas as pd

from atlas_core.records import BUILT_IN_LABELLERS
from atlas_core.scoring.scope import Scope
from atlas_core.store.samples import SYSTEM_COLUMNS, Sample
from atlas_core.taxonomy import NO_LABEL

_RUN = "run_id, benchmark, own_suite AS suite, condition, model, agent, task_id, variant, trial"
_STEP_COUNTS = (
    "counted AS (SELECT run_key, count(*) AS steps FROM stored_steps SEMI JOIN picked USING (run_key) GROUP BY 1)"
)


def label_table(scope: Scope, taxonomy: str | None) -> pd.DataFrame:
    """A row for each label, for each check that found nothing, and for each step that got no answer."""
    asked = scope.request.labeller
    return scope.table(
        f""", {_STEP_COUNTS},
        checked AS (SELECT c.*, list_sort(codes) = list_sort(failed) AS all_failed
                   FROM stored_checks c SEMI JOIN picked USING (run_key)
                   WHERE labeller {"" if asked else "NOT"} IN $labellers AND taxonomy = coalesce($taxonomy, taxonomy)),
        taxonomy_codes AS (SELECT taxonomy, list(code ORDER BY position) AS all_codes FROM categories GROUP BY 1),
        frames AS (SELECT run_key, labeller, taxonomy,
                          count(*) OVER (PARTITION BY labeller, taxonomy, {SYSTEM_COLUMNS}) AS frame_runs
                   FROM sampling_frames JOIN stored_runs USING (run_key) SEMI JOIN picked USING (run_key)),
        answers AS (
            SELECT *, false AS unanswered FROM stored_labels SEMI JOIN checked USING (run_key, labeller, taxonomy)
            UNION ALL BY NAME
            SELECT run_key, labeller, taxonomy, CASE WHEN NOT all_failed THEN '{NO_LABEL}' END AS code,
                   all_failed AS unanswered
            FROM checked ANTI JOIN stored_labels USING (run_key, labeller, taxonomy)
            UNION ALL BY NAME
            SELECT run_key, labeller, taxonomy, unnest(failed_steps) AS step, true AS unanswered FROM checked)
        SELECT {_RUN}, step, labeller, taxonomy, code, impact, explanation AS note, unanswered AS failed, random_sample,
               chance, kind, aware, c.version, evidence, rule, message, call, steps, finding_id, origin,
               CASE WHEN codes <> all_codes THEN array_to_string(codes, ';') END AS looked_for,
               array_to_string(not_applicable, ';') AS not_applicable,
               CASE WHEN NOT unanswered THEN array_to_string(c.failed, ';') END AS failed_codes, stale,
               CASE WHEN random_sample THEN frame_runs END AS frame_runs
        FROM answers JOIN checked c USING (run_key, labeller, taxonomy) JOIN picked USING (run_key)
        JOIN taxonomy_codes USING (taxonomy) JOIN labellers ON name = labeller LEFT JOIN counted USING (run_key)
        LEFT JOIN frames USING (run_key, labeller, taxonomy)
        ORDER BY run_key, labeller, taxonomy, position, step NULLS FIRST""",
        labellers=list(asked or sorted(BUILT_IN_LABELLERS)),
        taxonomy=taxonomy,
    )


def blank_sheet(scope: Scope, sample: Sample, labeller: str) -> pd.DataFrame:
    """In the order drawn, so that the first rows alone are a random sample too. Outcomes are not shown."""
    return scope.table(
        f""", {_STEP_COUNTS}, drawn AS (SELECT unnest($keys) AS run_key, unnest(range(len($keys))) AS position)
        SELECT {_RUN}, NULL::INTEGER AS step, $labeller AS labeller, $taxonomy AS taxonomy, '' AS code, '' AS impact,
               '' AS note, true AS random_sample, $chance::DOUBLE AS chance, 'person' AS kind, steps, origin
        FROM picked JOIN drawn USING (run_key) LEFT JOIN counted USING (run_key) ORDER BY position""",
        keys=sample.drawn,
        labeller=labeller,
        taxonomy=scope.request.taxonomy,
        chance=sample.chance,
    )
