"""The SQL behind corrected rates: each task's counts, in all its runs and in those reviewed at random.

`SIGNATURES` and `CORRUPT` each define `observed`, with a row for each run and code. It counts the run's `items` (the
run itself, or its steps), those that the labeller `flagged`, those that the reference `reviewed`, and of these the
ones that it `found`. `TASK_COUNTS` sums that by task.
"""

from atlas_core.scoring.scope import KEYS

# Unreviewed tasks with equal counts are returned as one row, with their number in `repeats`.
TASK_COUNTS = f""",
    frame AS (SELECT DISTINCT run_key, true AS in_frame FROM sampling_frames
              WHERE labeller = $reference AND taxonomy IN $sampled_in),
    weighted AS (
        SELECT *, CASE WHEN reviewed > 0 THEN coalesce(
                      1 / chance, avg(1 / chance) FILTER (reviewed > 0) OVER (PARTITION BY {KEYS}, code), 1)
                  ELSE 0 END AS w
        FROM observed LEFT JOIN frame USING (run_key)),
    by_task AS (
        SELECT {KEYS}, code, CASE WHEN sum(reviewed) > 0 THEN task END AS reviewed_task, bool_or(labelled) AS labelled,
               count(*) AS runs, count_if(outcome = 'success') AS successes, sum(items) AS items,
               sum(flagged) AS flagged, count_if(reviewed > 0) AS reviewed_runs, sum(reviewed) AS reviewed,
               count_if(in_frame IS NULL AND reviewed = 0 AND EXISTS (FROM frame)) AS unreached,
               sum(found) AS found, sum(missed) AS missed, sum(false_alarms) AS false_alarms,
               sum(w) AS run_weight, sum(w * (outcome = 'success')::INT) AS success_weight,
               sum(w * reviewed) AS weight, sum(w * w * reviewed) AS squared_weights, sum(w * found) AS weight_found,
               sum(w * (found - missed + false_alarms)) AS weight_flagged
        FROM weighted GROUP BY {KEYS}, code, task)
    SELECT *, count(*) AS repeats FROM by_task GROUP BY ALL ORDER BY ALL"""

# `observed` for the signatures. {among} and {impact} are conditions that the caller fills in.
# A `*_failed_steps` list is NULL where that side has no usable check of the run.
SIGNATURES = f""",
    rollup_codes AS (SELECT *, count(*) OVER (PARTITION BY column_code) AS members
                     FROM (SELECT unnest($category_codes) AS code, unnest($column_codes) AS column_code)),
    counted_runs AS (FROM picked WHERE {{among}}),
    column_checks AS (
        SELECT run_key, labeller, column_code AS code, any_value(chance) AS chance,
               any_value(failed_steps) AS failed_steps, bool_or(NOT list_contains(not_applicable, member)) AS applied,
               bool_and(random_sample) AND count(*) = any_value(members) AS in_sample
        FROM (SELECT *, unnest(answered) AS member FROM valid_checks
              WHERE labeller IN ($labeller, $reference) AND taxonomy = $taxonomy) c
        JOIN rollup_codes r ON r.code = member
        WHERE $by_step OR whole_run GROUP BY ALL),
    findings AS (
        SELECT run_key, column_code AS code, CASE WHEN $by_step THEN step ELSE 0 END AS step,
               bool_or(labeller = $labeller) AS by_labeller, bool_or(labeller = $reference) AS by_reference
        FROM stored_labels JOIN rollup_codes USING (code)
        SEMI JOIN (FROM valid_checks WHERE taxonomy = $taxonomy) c
            ON c.run_key = stored_labels.run_key AND c.labeller = stored_labels.labeller
            AND list_contains(c.answered, code) AND NOT list_contains(c.not_applicable, code)
        WHERE labeller IN ($labeller, $reference) AND taxonomy = $taxonomy AND {{impact}}
          AND fault IS DISTINCT FROM 'task' GROUP BY ALL),
    cells AS (
        SELECT *, bool_or(labeller_failed_steps IS NOT NULL) OVER (PARTITION BY {KEYS}, code) AS labelled
        FROM counted_runs CROSS JOIN (SELECT DISTINCT column_code AS code FROM rollup_codes)
        LEFT JOIN (SELECT run_key, code, failed_steps AS labeller_failed_steps FROM column_checks
                   WHERE labeller = $labeller AND (applied OR NOT $where_applicable)) USING (run_key, code)
        LEFT JOIN (SELECT run_key, code, chance, failed_steps AS reference_failed_steps FROM column_checks
                   WHERE labeller = $reference AND in_sample) USING (run_key, code)
        QUALIFY labeller_failed_steps IS NOT NULL OR NOT labelled),
    run_items AS (SELECT run_key, number AS step FROM stored_steps WHERE $by_step
                  UNION ALL SELECT run_key, 0 FROM counted_runs WHERE NOT $by_step),
    observed AS (
        SELECT {KEYS}, task, run_key, outcome, code, chance, labelled, count(*) AS items,
               count_if(is_flagged) AS flagged, count_if(is_reviewed) AS reviewed,
               count_if(is_reviewed AND is_found) AS found,
               count_if(is_reviewed AND is_found AND NOT is_flagged) AS missed,
               count_if(is_reviewed AND is_flagged AND NOT is_found) AS false_alarms
        FROM (SELECT *, labelled AND by_labeller IS TRUE AS is_flagged, by_reference IS TRUE AS is_found,
                     list_contains(reference_failed_steps, step) IS FALSE AS is_reviewed
              FROM cells JOIN run_items USING (run_key) LEFT JOIN findings USING (run_key, code, step)
              WHERE list_contains(labeller_failed_steps, step) IS NOT TRUE)
        GROUP BY ALL)"""

# `observed` for corrupt successes; it follows `gated_tables` and `sampled_factors`. The gate's flag is only a
# predictor here, so a success that the gate did not check counts as not flagged.
CORRUPT = f""",
    reviews_by_run AS (SELECT run_key, max(chance) AS chance, bool_or(violated) AS y FROM sampled_factors
                 WHERE metric IN $needed GROUP BY run_key HAVING count(DISTINCT metric) = len($needed)),
    observed AS (
        SELECT {KEYS}, task, run_key, outcome, 'corrupt' AS code, chance, checked AS labelled, 1 AS items,
               (corrupt IS TRUE)::INT AS flagged, (y IS NOT NULL)::INT AS reviewed, (y IS TRUE)::INT AS found,
               (y IS TRUE AND corrupt IS NOT TRUE)::INT AS missed, (y IS FALSE AND corrupt IS TRUE)::INT AS false_alarms
        FROM gated JOIN system_names USING (system_no) LEFT JOIN reviews_by_run USING (run_key) WHERE passed = 1)"""
