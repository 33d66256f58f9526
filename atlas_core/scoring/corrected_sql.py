"""The SQL behind corrected rates: each task's counts, in all its runs and in those reviewed at random."""

from atlas_core.scoring import references
from atlas_core.scoring.scope import KEYS

# From `observed`, a row for each run and code. Tasks with no review and equal counts leave DuckDB as one row.
TALLIED = f""",
    frame AS (SELECT DISTINCT run_key, true AS framed FROM sampling_frames
              WHERE labeller = $reference AND taxonomy IN $sampled_in),
    weighted AS (
        SELECT *, CASE WHEN reviewed > 0 THEN coalesce(
                      1 / chance, avg(1 / chance) FILTER (reviewed > 0) OVER (PARTITION BY {KEYS}, code), 1)
                  ELSE 0 END AS w
        FROM observed LEFT JOIN frame USING (run_key)),
    by_task AS (
        SELECT {KEYS}, code, CASE WHEN sum(reviewed) > 0 THEN task END AS own_task, bool_or(labelled) AS labelled,
               count(*) AS runs, count_if(outcome = 'success') AS successes, sum(items) AS items,
               sum(flagged) AS flagged, count_if(reviewed > 0) AS reviewed_runs, sum(reviewed) AS reviewed,
               count_if(framed IS NULL AND reviewed = 0 AND EXISTS (FROM frame)) AS unreached,
               sum(found) AS found, sum(missed) AS missed, sum(false_alarms) AS false_alarms,
               sum(w) AS run_weight, sum(w * (outcome = 'success')::INT) AS success_weight,
               sum(w * reviewed) AS weight, sum(w * w * reviewed) AS squared_weights, sum(w * found) AS weight_found,
               sum(w * (found - missed + false_alarms)) AS weight_flagged
        FROM weighted GROUP BY {KEYS}, code, task)
    SELECT *, count(*) AS repeats FROM by_task GROUP BY ALL ORDER BY ALL"""

SIGNATURES = f""",
    rollup_codes AS (SELECT *, count(*) OVER (PARTITION BY shown) AS members
                     FROM (SELECT unnest($members) AS code, unnest($codes) AS shown)),
    counted AS (FROM picked WHERE {{among}}),
    looks AS (
        SELECT run_key, labeller, shown AS code, any_value(chance) AS chance, any_value(skipped) AS skipped,
               bool_or(NOT list_contains(not_applicable, member)) AS applied,
               bool_and(random_sample) AND count(*) = any_value(members) AS drawn
        FROM (SELECT *, unnest(answered) AS member, failed_steps AS skipped FROM valid_checks
              WHERE labeller IN ($labeller, $reference) AND taxonomy = $taxonomy) c
        JOIN rollup_codes r ON r.code = member
        WHERE $by_step OR whole_run GROUP BY ALL),
    marks AS (
        SELECT run_key, shown AS code, CASE WHEN $by_step THEN step ELSE 0 END AS step,
               bool_or(labeller = $labeller) AS by_labeller, bool_or(labeller = $reference) AS by_reference
        FROM stored_labels JOIN rollup_codes USING (code)
        SEMI JOIN (FROM valid_checks WHERE taxonomy = $taxonomy) c
            ON c.run_key = stored_labels.run_key AND c.labeller = stored_labels.labeller
            AND list_contains(c.answered, code) AND NOT list_contains(c.not_applicable, code)
        WHERE labeller IN ($labeller, $reference) AND taxonomy = $taxonomy AND {{impact}} GROUP BY ALL),
    cells AS (
        SELECT *, bool_or(own IS NOT NULL) OVER (PARTITION BY {KEYS}, code) AS labelled
        FROM counted CROSS JOIN (SELECT DISTINCT shown AS code FROM rollup_codes)
        LEFT JOIN (SELECT run_key, code, skipped AS own FROM looks WHERE labeller = $labeller AND applied)
            USING (run_key, code)
        LEFT JOIN (SELECT run_key, code, chance, skipped AS theirs FROM looks WHERE labeller = $reference AND drawn)
            USING (run_key, code)
        QUALIFY own IS NOT NULL OR NOT labelled),
    units AS (SELECT run_key, number AS step FROM stored_steps WHERE $by_step
              UNION ALL SELECT run_key, 0 FROM counted WHERE NOT $by_step),
    observed AS (
        SELECT {KEYS}, task, run_key, outcome, code, chance, labelled, count(*) AS items, count_if(f) AS flagged,
               count_if(seen) AS reviewed, count_if(seen AND y) AS found, count_if(seen AND y AND NOT f) AS missed,
               count_if(seen AND f AND NOT y) AS false_alarms
        FROM (SELECT *, labelled AND by_labeller IS TRUE AS f, by_reference IS TRUE AS y,
                     list_contains(theirs, step) IS FALSE AS seen
              FROM cells JOIN units USING (run_key) LEFT JOIN marks USING (run_key, code, step)
              WHERE list_contains(own, step) IS NOT TRUE)
        GROUP BY ALL)"""

# After the gate's tables. Its flag is only a predictor here, so a success that it did not check simply has none.
CORRUPT = f"""{references.SAMPLED_FACTORS},
    verdicts AS (SELECT run_key, max(chance) AS chance, bool_or(violated) AS y FROM sampled_factors
                 WHERE metric IN $needed GROUP BY run_key HAVING count(DISTINCT metric) = len($needed)),
    observed AS (
        SELECT {KEYS}, task, run_key, outcome, 'corrupt' AS code, chance, checked AS labelled, 1 AS items,
               (corrupt IS TRUE)::INT AS flagged, (y IS NOT NULL)::INT AS reviewed, (y IS TRUE)::INT AS found,
               (y IS TRUE AND corrupt IS NOT TRUE)::INT AS missed, (y IS FALSE AND corrupt IS TRUE)::INT AS false_alarms
        FROM gated JOIN system_names USING (system_no) LEFT JOIN verdicts USING (run_key) WHERE passed = 1)"""
