-- The views of the current format. An upgrade runs this file again, so a migration only drops views that were removed.
-- Those listed in docs/database.md are public, and keep their names and columns.

CREATE OR REPLACE VIEW runs AS
SELECT run_id, benchmark, suite, condition, model, agent, task_id, variant, trial, outcome, score,
       termination, source, origin, collections, simulator, task_version, duration_s, cost, tokens,
       procedure, has_transcript, details, fingerprint, file_digest, job ->> 'name' AS job,
       CASE outcome WHEN 'failure' THEN coalesce(failure_mode, 'unknown') WHEN 'error' THEN failure_mode END
           AS failure_mode,
       CASE outcome WHEN 'failure' THEN coalesce(fault, 'undetermined')
                    WHEN 'error' THEN if(failure_mode = 'grader_broke', 'task', 'environment') END AS fault
FROM stored_runs;

CREATE OR REPLACE VIEW evidence AS
SELECT r.run_id, e.patch, e.patch_applied, e.grader_output, e.reference_patch, t.text AS tools
FROM stored_evidence e
JOIN stored_runs r ON r.run_key = e.run_key
LEFT JOIN shared_texts t ON t.digest = e.tools_text;

CREATE OR REPLACE VIEW test_results AS
SELECT r.run_id, unnest(e.tests) AS test, e.target, e.passed
FROM (SELECT run_key, unnest([targets_passed, targets_failed, others_passed, others_failed]) AS tests,
             unnest([true, true, false, false]) AS target, unnest([true, false, true, false]) AS passed
      FROM stored_evidence) e
JOIN stored_runs r ON r.run_key = e.run_key;

CREATE OR REPLACE VIEW steps AS
SELECT r.run_id, s.number AS step, s.decision, s.outcome, s.tool,
       CASE WHEN s.call > 0 AND m.content IS NOT NULL THEN '' ELSE m.content END AS text,
       json_extract_string(m.tool_calls, '$[' || s.call || '].arguments') AS arguments,
       answer.content AS result, s.message, s.call
FROM stored_steps s
JOIN stored_runs r ON r.run_key = s.run_key
LEFT JOIN stored_messages m ON m.run_key = s.run_key AND m.position = s.message
LEFT JOIN stored_messages answer ON answer.run_key = s.run_key AND answer.position = s.result;

CREATE OR REPLACE VIEW messages AS
SELECT r.run_id, m.position AS message, m.role, coalesce(t.text, m.content) AS text, m.reasoning,
       m.tool_calls, m.error, m.scripted
FROM stored_messages m
JOIN stored_runs r ON r.run_key = m.run_key
LEFT JOIN shared_texts t ON t.digest = m.shared_text;

CREATE OR REPLACE VIEW labels AS
SELECT r.run_id, l.step, l.finding_id, l.labeller, l.taxonomy, l.code, l.impact, l.rule, l.evidence,
       l.explanation, l.message, l.call, l.fault
FROM stored_labels l JOIN stored_runs r ON r.run_key = l.run_key;

-- The one definition of what a check counts for. Rates, agreement and samples all read this view or `valid_checks`.
--   answered:  the codes that got an answer, which may be "not applicable". A stale check has none.
--   whole_run: false if a step got no answer. The check then counts for the other steps, but not for the run:
--              keeping only such runs as were flagged on another step would raise the rate.
CREATE OR REPLACE VIEW check_results AS
SELECT * REPLACE (coalesce(failed_steps, []) AS failed_steps),
       CASE WHEN stale THEN [] WHEN len(failed) = 0 THEN codes
            ELSE [code FOR code IN codes IF NOT list_contains(failed, code)] END AS answered,
       coalesce(len(failed_steps), 0) = 0 AS whole_run
FROM stored_checks;

CREATE OR REPLACE VIEW valid_checks AS
FROM check_results WHERE len(answered) > 0;

CREATE OR REPLACE VIEW checked_codes AS
SELECT run_key, labeller, version, random_sample, taxonomy, code,
       CASE WHEN stale THEN 'stale' WHEN NOT (whole_run AND list_contains(answered, code)) THEN 'failed'
            WHEN list_contains(not_applicable, code) THEN 'not_applicable' ELSE 'checked' END AS status
FROM (SELECT *, unnest(codes) AS code FROM check_results);

CREATE OR REPLACE VIEW checks AS
SELECT r.run_id, c.labeller, c.taxonomy, c.code, c.status, c.version
FROM checked_codes c JOIN stored_runs r ON r.run_key = c.run_key;

CREATE OR REPLACE VIEW analyses AS
SELECT r.run_id, a.labeller, a.text FROM research_analyses a JOIN stored_runs r ON r.run_key = a.run_key;

-- The checks of random samples that gave an answer.
CREATE OR REPLACE VIEW sampled_checks AS
FROM valid_checks WHERE random_sample;

-- A vote lapses while its labeller no longer makes that finding.
CREATE OR REPLACE VIEW current_votes AS
FROM review_votes SEMI JOIN stored_labels USING (run_key, labeller, finding_id, taxonomy, code);

CREATE OR REPLACE VIEW confirmations AS
SELECT r.run_id, v.* EXCLUDE (run_key) FROM current_votes v JOIN stored_runs r USING (run_key);

CREATE OR REPLACE VIEW reviews AS
SELECT r.run_id, a.reviewer, a.taxonomy, a.queue, q.kind, a.kind = 'finish' AS judged, a.note,
       coalesce(q.kind <> 'random', false) OR EXISTS (
           FROM review_actions seen
           WHERE seen.kind = 'reveal' AND seen.run_key = a.run_key AND seen.reviewer = a.reviewer
             AND seen.number < (SELECT max(number) FROM review_actions x
                                WHERE x.run_key = a.run_key AND x.reviewer = a.reviewer
                                  AND x.taxonomy = a.taxonomy AND x.kind NOT IN ('reveal', 'skip'))
       ) AS saw_others
FROM review_actions a JOIN stored_runs r USING (run_key) LEFT JOIN review_queues q USING (queue)
WHERE a.kind IN ('finish', 'pass');

-- For each labeller, series of samples and run that the series could have drawn: the share of the run's stratum that
-- the labeller answered. Runs that only a later sample of the series could have drawn form a stratum of their own.
CREATE OR REPLACE VIEW sample_shares AS
SELECT labeller, taxonomy, series, run_key, member,
       avg(answered::INT) OVER (PARTITION BY labeller, taxonomy, strata) AS answered_share
FROM (SELECT labeller, taxonomy, series, run_key,
             sum(hash(stratum * 2147483648 + sample)) AS strata,  -- identifies the set, faster than a sorted list
             count(is_member) > 0 AS member, count(is_answered) > 0 AS answered
      FROM (SELECT DISTINCT sample, labeller, taxonomy FROM sample_members)
      JOIN samples USING (sample) JOIN sample_runs USING (sample)
      LEFT JOIN (SELECT *, true AS is_member FROM sample_members
                 LEFT JOIN (SELECT run_key, labeller, taxonomy, true AS is_answered FROM sampled_checks)
                     USING (run_key, labeller, taxonomy)) USING (sample, labeller, taxonomy, run_key)
      GROUP BY labeller, taxonomy, series, run_key);

-- The runs that had a chance to be in a labeller's random sample: those of the strata in which it answered any.
CREATE OR REPLACE VIEW sampling_frames AS
SELECT DISTINCT labeller, taxonomy, run_key FROM sample_shares WHERE answered_share > 0;

CREATE OR REPLACE VIEW inventory_units AS
SELECT * FROM shipped_units ANTI JOIN edited_units USING (inventory, unit)
UNION ALL
SELECT * EXCLUDE (removed) FROM edited_units WHERE NOT removed;

CREATE OR REPLACE VIEW inventory_links AS
SELECT * FROM (
    SELECT * FROM shipped_links ANTI JOIN edited_links USING (inventory, unit, operation_set)
    UNION ALL
    -- A copy of a shipped row keeps its credit.
    SELECT e.*, coalesce(s.labelled_by, 'user') FROM edited_links e
    LEFT JOIN (SELECT unit, operation_set, operations, max(labelled_by) AS labelled_by FROM shipped_links GROUP BY ALL) s
           USING (unit, operation_set, operations)
    WHERE e.operations IS NOT NULL
) AS links SEMI JOIN inventory_units USING (inventory, unit);

CREATE OR REPLACE VIEW behaviour_scores AS
SELECT *, 'model-labelled' AS labelled_by FROM shipped_behaviour ANTI JOIN edited_behaviour USING (benchmark, decision)
UNION ALL
SELECT * EXCLUDE (removed), 'user' FROM edited_behaviour WHERE NOT removed;

-- Preference 1 is a set's default: salience before counts, and the user's newest build before what ships.
CREATE OR REPLACE VIEW corpora AS
SELECT *, row_number() OVER (PARTITION BY operation_set ORDER BY rated DESC, shipped, position DESC) AS preference
FROM work_corpora;

-- Every inventory against every set of operations, over job zones 3 to 5 where its corpus has zones.
CREATE OR REPLACE VIEW all_coverage_tiers AS
WITH weights AS (
    SELECT o.operation_set, o.operation, o.name, c.corpus,
           CASE WHEN c.rated THEN coalesce(sum(t.salience), 0) END AS salience
    FROM operations o
    JOIN corpora c ON c.operation_set = o.operation_set AND c.preference = 1
    LEFT JOIN (FROM work_totals
               QUALIFY job_zone BETWEEN 3 AND 5 OR count(job_zone) OVER (PARTITION BY corpus) = 0) t
           ON t.corpus = c.corpus AND t.operation = o.operation
    GROUP BY o.operation_set, o.operation, o.name, c.corpus, c.rated),
aims AS (
    SELECT inventory, operation_set, operation, count(*) AS units
    FROM (SELECT *, unnest(operations) AS operation FROM inventory_links) GROUP BY ALL)
SELECT inventory, operation_set, operation, coalesce(units, 0) AS scored_units,
       CASE WHEN units >= 4 THEN 'broad' WHEN units >= 2 THEN 'moderate' WHEN units = 1 THEN 'weak'
            ELSE 'missing' END AS tier,
       salience / nullif(sum(salience) OVER (PARTITION BY inventory, operation_set), 0) AS salience_share, name, corpus
FROM weights
CROSS JOIN (SELECT inventory FROM shipped_units UNION SELECT inventory FROM edited_units) AS inventories
LEFT JOIN aims USING (inventory, operation_set, operation);

CREATE OR REPLACE VIEW coverage_tiers AS
SELECT * EXCLUDE (inventory, operation_set) FROM all_coverage_tiers
WHERE inventory = 'working' AND operation_set = 'final-18';

CREATE OR REPLACE VIEW published_coverage_tiers AS
SELECT * EXCLUDE (inventory, operation_set) FROM all_coverage_tiers
WHERE inventory = 'published' AND operation_set = 'published-24';
