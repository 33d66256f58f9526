-- Format 4 to format 5. Released: do not edit.

ALTER TABLE stored_runs ADD COLUMN fault VARCHAR;
ALTER TABLE stored_labels ADD COLUMN fault VARCHAR DEFAULT 'agent';
ALTER TABLE judge_replies ADD COLUMN extra VARCHAR DEFAULT '{}';
CREATE TABLE latest_grouping (content VARCHAR NOT NULL);

CREATE TABLE background_jobs (
    kind VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    arguments VARCHAR NOT NULL,  -- JSON, with neither endpoint nor key
    summary VARCHAR  -- JSON; null until it has ended
);

-- They hold rows of those tables as they were.
DELETE FROM import_changes;
DELETE FROM imports;
