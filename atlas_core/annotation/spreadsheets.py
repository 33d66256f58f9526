"""Labels as a table that imports again without loss, and a sample of runs to label in a spreadsheet."""

import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.records import BUILT_IN_LABELLERS
from atlas_core.scoring.scope import Scope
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
        looked AS (SELECT c.*, list_sort(codes) = list_sort(failed) AS broke
                   FROM stored_checks c SEMI JOIN picked USING (run_key)
                   WHERE labeller {"" if asked else "NOT"} IN $labellers AND taxonomy = coalesce($taxonomy, taxonomy)),
        menus AS (SELECT taxonomy, list(code ORDER BY position) AS menu FROM categories GROUP BY 1),
        answers AS (
            SELECT *, false AS silent FROM stored_labels SEMI JOIN looked USING (run_key, labeller, taxonomy)
            UNION ALL BY NAME
            SELECT run_key, labeller, taxonomy, CASE WHEN NOT broke THEN '{NO_LABEL}' END AS code, broke AS silent
            FROM looked ANTI JOIN stored_labels USING (run_key, labeller, taxonomy)
            UNION ALL BY NAME
            SELECT run_key, labeller, taxonomy, unnest(failed_steps) AS step, true AS silent FROM looked)
        SELECT {_RUN}, step, labeller, taxonomy, code, impact, explanation AS note, silent AS failed, random_sample,
               chance, kind, aware, c.version, evidence, rule, message, call, steps, finding_id, origin,
               CASE WHEN codes <> menu THEN array_to_string(codes, ';') END AS looked_for,
               array_to_string(not_applicable, ';') AS not_applicable,
               CASE WHEN NOT silent THEN array_to_string(c.failed, ';') END AS failed_codes, stale
        FROM answers JOIN looked c USING (run_key, labeller, taxonomy) JOIN picked USING (run_key)
        JOIN menus USING (taxonomy) JOIN labellers ON name = labeller LEFT JOIN counted USING (run_key)
        ORDER BY run_key, labeller, taxonomy, position, step NULLS FIRST""",
        labellers=list(asked or sorted(BUILT_IN_LABELLERS)),
        taxonomy=taxonomy,
    )


def blank_sample(scope: Scope, size: int, seed: int, labeller: str) -> pd.DataFrame:
    """In the order drawn, so that the first rows alone are a random sample too. Outcomes are not shown."""
    if size < 1:
        raise UsageError(f"A sample of {size} runs is empty. Ask for 1 or more.")
    if not scope.table("FROM taxonomies WHERE name = $name", name=scope.request.taxonomy).size:
        raise UsageError(f"There is no taxonomy {scope.request.taxonomy!r}. Add it with `atlas taxonomy FILE`.")
    sample = scope.table(
        f""", {_STEP_COUNTS}
        SELECT {_RUN}, NULL::INTEGER AS step, $labeller AS labeller, $taxonomy AS taxonomy, '' AS code, '' AS impact,
               '' AS note, true AS random_sample, least(1, $size / count(*) OVER ()) AS chance, 'person' AS kind,
               steps, origin
        FROM picked LEFT JOIN counted USING (run_key) WHERE has_transcript AND outcome <> 'error'
        ORDER BY md5($seed || ' ' || run_id) LIMIT $size""",
        labeller=labeller,
        taxonomy=scope.request.taxonomy,
        size=size,
        seed=str(seed),
    )
    if sample.empty:
        raise UsageError("No selected run has a transcript to label. `atlas fetch` brings the bundled runs'.")
    return sample
