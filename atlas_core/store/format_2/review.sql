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
