-- Format 2 to format 3. Released: do not edit.
-- The tables and views of format 2 can be read here; views.sql runs afterwards.

-- Texts that differed only by a ".0" could be stored under one key, and their runs could then not be read.
-- Which run had which text was not recorded, so all get the first.
DELETE FROM shared_texts WHERE rowid NOT IN (SELECT min(rowid) FROM shared_texts GROUP BY digest);

-- Fields of a run that were kept in its details. run_fields.py fills them.
ALTER TABLE stored_runs ADD COLUMN unique_id BOOLEAN DEFAULT false;
ALTER TABLE stored_runs ADD COLUMN threshold DOUBLE;
ALTER TABLE stored_runs ADD COLUMN outcome_from VARCHAR;
ALTER TABLE stored_runs ADD COLUMN table_row VARCHAR;
ALTER TABLE stored_runs ADD COLUMN coding BOOLEAN DEFAULT false;
ALTER TABLE stored_runs ADD COLUMN calls_recorded BOOLEAN DEFAULT true;
ALTER TABLE stored_runs ADD COLUMN attack_succeeded BOOLEAN;
ALTER TABLE stored_runs ADD COLUMN grading VARCHAR;
ALTER TABLE stored_runs ADD COLUMN research VARCHAR;

-- input_files.py fills it, after the migration.
CREATE TABLE input_files (digest VARCHAR NOT NULL, replaced BOOLEAN NOT NULL);

CREATE TABLE imports (import_id BIGINT NOT NULL, files VARCHAR NOT NULL);
CREATE TABLE import_changes (
    import_id BIGINT NOT NULL, step INTEGER NOT NULL, table_name VARCHAR NOT NULL, unit VARCHAR NOT NULL,
    before VARCHAR[] NOT NULL, after VARCHAR[] NOT NULL);

-- store/original_secrets.py fills it, after the migration.
CREATE TABLE original_secrets (run_key BIGINT NOT NULL, secrets BLOB NOT NULL);

-- Review queues and judges move their sampling frames into one record. Random checks that had no frame get one from
-- store/imported_samples.py, after the migration.
CREATE TABLE samples (
    sample INTEGER NOT NULL, series VARCHAR NOT NULL, design VARCHAR NOT NULL, drawn BIGINT, chance DOUBLE);
CREATE TABLE sample_runs (sample INTEGER NOT NULL, position BIGINT, run_key BIGINT NOT NULL, stratum BIGINT NOT NULL);
CREATE TABLE sample_members (
    sample INTEGER NOT NULL, labeller VARCHAR NOT NULL, taxonomy VARCHAR NOT NULL, run_key BIGINT NOT NULL);

INSERT INTO samples SELECT queue, 'queue ' || design, design, NULL, NULL FROM review_queues;
INSERT INTO sample_runs SELECT queue, position, run_key, stratum FROM review_items;
INSERT INTO sample_members
SELECT DISTINCT queue, reviewer, a.taxonomy, run_key FROM review_actions a JOIN review_queues q USING (queue)
WHERE a.kind = 'finish' AND q.kind = 'random'
  AND (run_key, reviewer, a.taxonomy) IN (SELECT run_key, labeller, taxonomy FROM stored_checks WHERE random_sample);

CREATE TEMP TABLE numbered_frames AS
SELECT *, dense_rank() OVER (ORDER BY labeller, taxonomy) + (SELECT coalesce(max(queue), 0) FROM review_queues) AS sample
FROM judge_frames;
INSERT INTO samples SELECT DISTINCT sample, 'judge', '', NULL, NULL FROM numbered_frames;
INSERT INTO sample_runs SELECT sample, NULL, run_key, stratum FROM numbered_frames;
-- Which of them were drawn was not recorded, and some may still be waiting in a Batch file.
INSERT INTO sample_members SELECT sample, labeller, taxonomy, run_key FROM numbered_frames;
DROP TABLE numbered_frames;

CREATE TEMP TABLE old_queues AS FROM review_queues;
DROP TABLE review_queues;
CREATE TABLE review_queues (
    queue INTEGER NOT NULL, kind VARCHAR NOT NULL, title VARCHAR NOT NULL, taxonomy VARCHAR NOT NULL,
    size BIGINT NOT NULL, sample INTEGER NOT NULL);
INSERT INTO review_queues SELECT queue, kind, title, taxonomy, size, queue FROM old_queues;
DROP TABLE old_queues;
CREATE TABLE applied_actions (action_id VARCHAR NOT NULL);
DROP VIEW sampling_frames;
DROP VIEW standing_votes;
DROP TABLE review_items;
DROP TABLE judge_frames;
