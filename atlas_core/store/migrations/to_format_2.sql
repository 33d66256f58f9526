-- Format 1 to format 2. Released: do not edit.

ALTER TABLE stored_checks ADD COLUMN failed_steps INTEGER[] DEFAULT [];
ALTER TABLE stored_checks ADD COLUMN chance DOUBLE;

-- What each file gave when it was last imported, so that an unchanged one need not be read again.
CREATE TABLE imported_files (
    path VARCHAR NOT NULL,
    entry VARCHAR NOT NULL,  -- JSON
    run_keys BIGINT[] NOT NULL,
    run_states UBIGINT  -- a hash of those runs as the import left them
);

-- Every reply that was paid for, under the digest of its request.
CREATE TABLE judge_replies (
    request VARCHAR NOT NULL,
    run_key BIGINT NOT NULL,
    content VARCHAR NOT NULL,
    tool_calls VARCHAR NOT NULL,  -- JSON
    finish_reason VARCHAR NOT NULL,
    refusal VARCHAR NOT NULL,
    prompt_tokens BIGINT,
    completion_tokens BIGINT
);

-- Requests that left in a Batch file, with all that is needed to go on when their replies come back.
CREATE TABLE judge_requests (
    request VARCHAR NOT NULL,
    run_key BIGINT NOT NULL,
    judge VARCHAR NOT NULL,
    settings VARCHAR NOT NULL,  -- JSON
    chance DOUBLE
);

-- Every run that a judge's random draws could have reached. The runs of a stratum had equal chances.
CREATE TABLE judge_frames (
    run_key BIGINT NOT NULL,
    labeller VARCHAR NOT NULL,
    taxonomy VARCHAR NOT NULL,
    stratum BIGINT NOT NULL
);

-- The checks of random samples that gave an answer.
CREATE VIEW sampled_checks AS
FROM stored_checks WHERE random_sample AND NOT stale AND len(failed) < len(codes);

-- Why a check failed. `request` is null where nothing could be asked.
CREATE TABLE judge_failures (
    run_key BIGINT NOT NULL,
    labeller VARCHAR NOT NULL,
    taxonomy VARCHAR NOT NULL,
    request VARCHAR,
    reason VARCHAR NOT NULL,
    reply VARCHAR NOT NULL
);

-- What a blind judge described and no category fits.
CREATE TABLE judge_unmapped (
    run_key BIGINT NOT NULL,
    labeller VARCHAR NOT NULL,
    taxonomy VARCHAR NOT NULL,
    step INTEGER NOT NULL,
    impact VARCHAR NOT NULL,
    description VARCHAR NOT NULL,
    evidence VARCHAR NOT NULL
);

-- A run with unanswered steps cannot be called clean, so as a whole its check has failed.
CREATE OR REPLACE VIEW checked_codes AS
SELECT run_key, labeller, version, random_sample, taxonomy, code,
       CASE WHEN stale THEN 'stale' WHEN list_contains(failed, code) OR len(failed_steps) > 0 THEN 'failed'
            WHEN list_contains(not_applicable, code) THEN 'not_applicable' ELSE 'checked' END AS status
FROM (SELECT *, unnest(codes) AS code FROM stored_checks);

-- Names that a user corrected, so that later files follow. A pair is a model and agent, or a benchmark and suite.
CREATE TABLE name_aliases (kind VARCHAR NOT NULL, old VARCHAR[] NOT NULL, new VARCHAR[] NOT NULL);

-- Figures that are kept by name, to be made again.
CREATE TABLE saved_figures (name VARCHAR NOT NULL, report VARCHAR NOT NULL, request VARCHAR NOT NULL);  -- JSON

-- Marks follow from the order in which systems came. They are written down before that order is disturbed.
CREATE TABLE system_marks (
    system VARCHAR NOT NULL,
    first_run BIGINT NOT NULL,  -- by which a renamed system is known again
    colour INTEGER NOT NULL,
    shape INTEGER NOT NULL
);

-- Where this machine keeps a run's files. Never exported, so no imported file can name a folder.
CREATE TABLE research_folders (run_key BIGINT NOT NULL, path VARCHAR NOT NULL, seal VARCHAR NOT NULL);

CREATE TABLE research_analyses (run_key BIGINT NOT NULL, labeller VARCHAR NOT NULL, text VARCHAR NOT NULL);

CREATE VIEW analyses AS
SELECT r.run_id, a.labeller, a.text FROM research_analyses a JOIN stored_runs r ON r.run_key = a.run_key;

CREATE TABLE review_queues (
    queue INTEGER NOT NULL,
    kind VARCHAR NOT NULL,  -- random, disagreements or cell
    title VARCHAR NOT NULL,
    taxonomy VARCHAR NOT NULL,
    size BIGINT NOT NULL,  -- the last position to be reviewed
    design VARCHAR NOT NULL  -- a digest of its runs and how they were ordered
);

-- Every run that could have been drawn, in the order of the draw.
CREATE TABLE review_items (
    queue INTEGER NOT NULL,
    position BIGINT NOT NULL,
    run_key BIGINT NOT NULL,
    stratum INTEGER NOT NULL
);

-- What reviewers did, in order. Undoing an action removes its row.
CREATE TABLE review_actions (
    number BIGINT NOT NULL,
    reviewer VARCHAR NOT NULL,
    taxonomy VARCHAR NOT NULL,
    run_key BIGINT NOT NULL,
    queue INTEGER,
    kind VARCHAR NOT NULL,  -- mark, unmark, finish, pass (cannot judge), skip or reveal
    note VARCHAR NOT NULL,
    earlier VARCHAR NOT NULL  -- JSON: what undoing it puts back
);

-- A person's word on one finding. It is neither a label nor a check.
CREATE TABLE review_votes (
    run_key BIGINT NOT NULL,
    reviewer VARCHAR NOT NULL,
    labeller VARCHAR NOT NULL,
    finding_id VARCHAR NOT NULL,
    taxonomy VARCHAR NOT NULL,
    code VARCHAR NOT NULL,
    confirmed BOOLEAN NOT NULL
);

-- A vote lapses while its labeller no longer makes that finding.
CREATE VIEW standing_votes AS
FROM review_votes SEMI JOIN stored_labels USING (run_key, labeller, finding_id, taxonomy, code);

CREATE VIEW confirmations AS
SELECT r.run_id, v.* EXCLUDE (run_key) FROM standing_votes v JOIN stored_runs r USING (run_key);

CREATE VIEW reviews AS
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

-- The runs that had a chance to be in a labeller's random sample: those of the strata that it has reached.
CREATE VIEW sampling_frames AS
SELECT labeller, taxonomy, run_key
FROM (SELECT DISTINCT c.labeller, c.taxonomy, a.queue, i.stratum
      FROM review_actions a JOIN review_queues q USING (queue) JOIN review_items i USING (queue, run_key)
      JOIN sampled_checks c ON (c.run_key, c.labeller, c.taxonomy) = (a.run_key, a.reviewer, a.taxonomy)
      WHERE a.kind = 'finish' AND q.kind = 'random')
JOIN review_items USING (queue, stratum)
UNION
SELECT labeller, taxonomy, run_key FROM judge_frames
SEMI JOIN (FROM judge_frames SEMI JOIN sampled_checks USING (run_key, labeller, taxonomy))
    USING (labeller, taxonomy, stratum);

-- Searches that are kept as labels. The name is also the code of their category.
CREATE TABLE kept_searches (name VARCHAR NOT NULL, position INTEGER NOT NULL, text VARCHAR NOT NULL, places VARCHAR[] NOT NULL);

-- Outcomes that a table gave to a log's run. A log that has grown replaces its run, and gets them back from here.
CREATE TABLE joined_outcomes (
    run_key BIGINT NOT NULL,
    outcome VARCHAR NOT NULL,
    score DOUBLE,
    source VARCHAR NOT NULL,
    own_outcome VARCHAR NOT NULL  -- the log's
);
